// Working through a queue by keyboard. The next picture is loaded before it is needed.
import { compare } from "./comparer.js";
import { find, findAll, make, number, on } from "./dom.js";
import { Hand } from "./hand.js";
import { bind, inTurn } from "./keys.js";
import { API, call } from "./requests.js";
import { save } from "./saving.js";
import { askUnsure, tag } from "./tagging.js";
import { viewAlone } from "./viewer.js";

const LOADED_AHEAD = 3;
const SMALL_SIDE = 96;
const bench = find("#work");
let hand;
let figures = new Map();

const target = ({ images: [{ id, path }] }) => ({ images: { image_ids: [id] }, label: path });

function caption(image, place, item) {
  const badge = (text, tone = "") => make("span", { className: `badge ${tone}` }, text);
  const size = image.sha256 ? `${image.width} × ${image.height}` : "";
  const about = [size, image.split, image.labels.join(", ")].filter(Boolean).join(" · ");
  const parts = [image.path, make("span", { className: "soft" }, about)];
  if (bench.dataset.kind === "groups") {
    const choose = make("button", { value: place }, "Keep only ", make("kbd", {}, place + 1));
    choose.dataset.work = "choose";
    const hidden = item.size - item.images.length;
    const keeper = hidden ? `Keeper of ${number(item.size)}, ${number(hidden)} not shown` : "Keeper";
    const part = place ? image.duplicate.held && badge("Differs", "doubt") : badge(keeper, "stays");
    return [part || "", ...parts, choose];
  }
  const flags = image.flags.map((name) => badge(name.replaceAll("_", " "), "doubt"));
  return [...parts, ...flags, ...image.tags.map((name) => badge(name))];
}

function figure(image, place, item) {
  const src = `${API}/images/${image.id}/picture?v=${image.sha256?.slice(0, 12)}`;
  const className = Math.max(image.width, image.height) < SMALL_SIDE ? "tiny" : "";
  const picture = image.sha256
    ? make("img", { src, alt: image.path, className })
    : make("span", { className: "cause" }, image.error);
  // A spot check is blind: a flag, or even a folder's name, would sway the answer.
  const words = bench.dataset.kind === "spot_check" ? [] : caption(image, place, item);
  const frame = make("span", { className: "picture" }, picture);
  return make("figure", {}, frame, make("figcaption", {}, ...words));
}

function draw() {
  const [item] = hand.items;
  const key = (each) => each.images.map(({ id }) => id).join();
  const built = (each) =>
    figures.get(key(each)) ?? each.images.map((image, place) => figure(image, place, each));
  figures = new Map(hand.items.slice(0, LOADED_AHEAD).map((each) => [key(each), built(each)]));
  bench.replaceChildren(...(item ? figures.get(key(item)) : []));
  bench.hidden = find("#steps").hidden = !item;
  const rest = find("#rest");
  rest.hidden = Boolean(item) || hand.open === null;
  find("h2", rest).textContent = hand.open ? "Nothing is free for now" : "This queue is done";
  const left = `Others hold the last ${number(hand.open ?? 0)}, or you skipped them.`;
  find("p", rest).textContent = hand.open ? left : "";
  find("button", rest).hidden = !hand.open;
}

const undoable = (item) => ({ undone: () => hand.putBack(item) });

function send(item, path, body, text) {
  hand.pass(save(() => call("POST", path, body), { text, ...undoable(item) }));
}

function answer(item, yes) {
  const path = `queues/${bench.dataset.queue}/answers`;
  send(item, path, { image_id: item.id, yes }, `Answered ${yes ? "yes" : "no"}`);
}

function look({ images: [first] }) {
  if (bench.dataset.kind === "groups") return compare(first.id);
  viewAlone(first, () => hand.fetch());
}

const steps = {
  keep: (item) => hand.pass(tag("Keep", target(item), undefined, undoable(item))),
  reject: (item) => hand.pass(tag("Reject", target(item), undefined, undoable(item))),
  yes: (item) => answer(item, true),
  no: (item) => answer(item, false),
  accept: (item) => send(item, "duplicate-acceptances", target(item).images, "Tagged {images} Duplicate"),
  separate(item) {
    const body = { ...target(item).images, whole_group: true };
    send(item, "duplicate-separations", body, "Marked {images} as not duplicates");
  },
  choose(item, place) {
    const image = item.images[place];
    if (image) send(item, "duplicate-keepers", { image_ids: [image.id] }, `Kept only ${image.path}`);
  },
  async unsure(item) {
    // The copy, because deciding the group then settles the question.
    const about = target({ images: item.images.slice(bench.dataset.kind === "groups" ? 1 : 0) });
    const sendNote = await askUnsure(about, undoable(item));
    if (!sendNote) return;
    const saved = sendNote();
    if (hand.items[0]?.id === item.id) hand.pass(saved);
  },
  skip: () => hand.pass(),
  look,
};

function take(name, place) {
  if (name !== "again") return hand.items.length && steps[name](hand.items[0], place);
  hand.skipped.clear();
  return hand.fetch();
}

export function start() {
  hand = new Hand(bench.dataset.queue, draw);
  const keys = findAll("#steps [data-key]").map(({ dataset }) => [dataset.key, () => take(dataset.work)]);
  const places = bench.dataset.kind === "groups" ? [0, 1, 2, 3, 4, 5] : [];
  bind("page", Object.fromEntries([...keys, ...places.map((at) => [at + 1, () => take("choose", at)])]));
  on("click", "[data-work]", (button) => inTurn(() => take(button.dataset.work, button.value)));
  find("#comparer").addEventListener("close", () => hand.fetch());
  hand.fetch();
}

// The large view of one image, over whichever list it was opened from.
import { drawCurrentBoxes } from "./boxes.js";
import { warnNotLoaded } from "./connection.js";
import { BOX_KEYS, IMAGE_KEYS, registerView } from "./deciding.js";
import { open } from "./dialogs.js";
import { find, findAll, make, on } from "./dom.js";
import { bind, enqueue } from "./keys.js";
import { swap } from "./refresh.js";
import { BASE, call, html } from "./requests.js";
import { findItem, itemAfter, itemsAround, listed } from "./listing.js";
import { findAlike } from "./search.js";
import { chooseTag } from "./tagging.js";
import { addressOf, itemTarget } from "./targets.js";
import { notify } from "./toasts.js";
import { coalesced } from "./async.js";
import { Zoom } from "./zoom.js";

const LOADED_AHEAD = [1, 2, -1];
export const dialog = find("#viewer");
const facts = find("#facts");
// Only in a dataset that has boxes.
const boxesButton = find('[data-step="boxes"]', dialog);
const zoom = new Zoom(dialog);
// `place` is where the list stands. `shown` is another image while a nearest one is looked at.
let place, shown;
let loaded = new Map();

/** What the page under the large view does. A grid and a queue put their own here. */
export const hooks = {
  focus(_item) {},
  recall: (item) => () => returnTo(item),
  // With no next image, more keys would all land on this one.
  moveOn: async (_saved, _item) => (await step(1)) ?? (itemsAround(place).length || dialog.close()),
};

const address = (item, kind) => addressOf(item.dataset, kind);

function pictureOf(item) {
  const src = address(item, "picture");
  return loaded.get(src) ?? make("img", { src, alt: item.dataset.path, draggable: false });
}

function loadAround(item) {
  const items = itemsAround(item);
  const wanted = [item, ...LOADED_AHEAD.map((step) => items[items.indexOf(item) + step])];
  const readable = wanted.filter((each) => each?.dataset.version);
  loaded = new Map(readable.map((each) => [address(each, "picture"), pictureOf(each)]));
}

const drawFacts = coalesced(async () => {
  const item = shown;
  const { image, box } = item.dataset;
  for (const layer of findAll(".frame .boxes", dialog)) drawCurrentBoxes(layer);
  const text = await html(`${BASE}/images/${image}/facts${box ? `?box=${box}` : ""}`).catch(warnNotLoaded);
  if (!text || item !== shown) return;
  await swap(facts, text, "innerMorph");
  facts.ariaBusy = "false";
});

function show(item) {
  // A copy of its facts, since the element may be redrawn as another image's.
  shown = { dataset: { ...item.dataset } };
  const { image, box, centre, path, time, version, width = 1, height = 1 } = item.dataset;
  loadAround(item);
  const frame = find(".frame", dialog);
  frame.style.backgroundImage = version ? `url("${address(item, "thumbnail")}")` : "";
  frame.replaceChildren(version ? pictureOf(item) : make("p", {}, "This file cannot be read."));
  frame.toggleAttribute("data-ui-broken", false);
  if (boxesButton && version) {
    const layer = frame.appendChild(make("div", { className: "boxes" }));
    Object.assign(layer.dataset, { boxesOf: image, marked: box ?? "", shape: width / height });
  }
  find("#viewer-path").textContent = time ? `${path} at ${time}` : path;
  history.replaceState(null, "", box ? `#box=${box}` : `#image=${image}`);
  dialog.toggleAttribute("data-ui-box", Boolean(box));
  zoom.show(width, height, centre?.split(",").map(Number));
  facts.ariaBusy = "true";
  drawFacts();
}

export function view(item) {
  place = item;
  open(dialog);
  show(item);
}

/** Go to an image again, in the large view if that is open. Returns the way back. */
export function returnTo(item) {
  if (!dialog.open) return hooks.focus(listed(item));
  const before = place;
  view(listed(item));
  return () => dialog.open && view(before);
}

async function step(places) {
  const onDetour = ["image", "box"].some((name) => shown.dataset[name] !== place.dataset[name]);
  const next = onDetour ? place : await itemAfter(listed(place), places);
  if (next) show((place = next));
  return next;
}

const target = () => ({ ...itemTarget(shown, hooks.recall(shown)), element: find(".frame", dialog) });
const noun = () => (place.dataset.box ? "box" : "image");
const steps = {
  previous: async () => (await step(-1)) ?? notify(`This is the first ${noun()}.`),
  next: async () => (await step(1)) ?? notify(`This is the last ${noun()}.`),
  tag: () => chooseTag(target()),
  alike: () => findAlike([shown]),
  zoom: () => zoom.toggle(),
  boxes: () => boxesButton?.setAttribute("aria-pressed", String(boxesButton.ariaPressed === "false")),
};
const deciding = { within: "#viewer", target, moveOn: (saved) => hooks.moveOn(saved, shown) };
bind("viewer", registerView(deciding, BOX_KEYS), () => Boolean(shown.dataset.box));
bind("viewer", {
  ...zoom.keys,
  ...registerView(deciding, IMAGE_KEYS),
  ArrowLeft: steps.previous,
  ArrowRight: steps.next,
  t: steps.tag,
  m: steps.alike,
  b: steps.boxes,
});
on("click", "#viewer [data-step]", (button) => enqueue(steps[button.dataset.step]));
on("click", ".peek[data-image]", (item) => (dialog.contains(item) ? show(item) : view(item)));
document.addEventListener("refreshed", () => dialog.open && drawFacts());
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  history.replaceState(null, "", location.pathname + location.search);
  hooks.focus(listed(place));
});

/** Show the image or the box that the URL names, or none. */
export async function viewLinked() {
  const [, kind, id] = location.hash.match(/^#(image|box)=(\d+)$/) ?? [];
  if (!id) return dialog.close();
  const inPage = findItem({ image: id, box: kind === "box" && id });
  if (inPage) return view(inPage);
  const box = kind === "box" && (await call("GET", `boxes/${id}`));
  const image = await call("GET", `images/${box ? box.image_id : id}`);
  const [item, { path, sha256, width, height }] = [make("span"), image];
  Object.assign(item.dataset, { image: image.id, path }, sha256 && { version: sha256, width, height });
  if (box) Object.assign(item.dataset, { box: id, label: box.label, centre: [box.left + box.right, box.top + box.bottom].map((sum) => sum / 2) });
  if ((box || image).suggested_label) item.dataset.suggested = "";
  view(item);
}

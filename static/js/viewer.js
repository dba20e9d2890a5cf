// The large view of one image, over whichever list it was opened from.
import { drawBoxes } from "./boxes.js";
import { warnNotLoaded } from "./connection.js";
import { IMAGE_KEYS, registerView } from "./deciding.js";
import { open } from "./dialogs.js";
import { find, make, on } from "./dom.js";
import { bind, enqueue } from "./keys.js";
import { swap } from "./refresh.js";
import { BASE, call, html } from "./requests.js";
import { itemAfter, itemsAround, listed } from "./listing.js";
import { findAlike } from "./search.js";
import { chooseTag } from "./tagging.js";
import { addressOf, imageTarget } from "./targets.js";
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
  const text = await html(`${BASE}/images/${item.dataset.image}/facts`).catch(warnNotLoaded);
  if (!text || item !== shown) return;
  await swap(facts, text, "innerMorph");
  facts.ariaBusy = "false";
});

function show(item) {
  // A copy of its facts, since the element may be redrawn as another image's.
  shown = { dataset: { ...item.dataset } };
  const { image, path, time, version, width = 1, height = 1 } = item.dataset;
  loadAround(item);
  const frame = find(".frame", dialog);
  frame.style.backgroundImage = version ? `url("${address(item, "thumbnail")}")` : "";
  frame.replaceChildren(version ? pictureOf(item) : make("p", {}, "This file cannot be read."));
  frame.toggleAttribute("data-ui-broken", false);
  if (boxesButton && version) {
    const layer = frame.appendChild(make("div", { className: "boxes" }));
    Object.assign(layer.dataset, { boxes: image, shape: width / height });
    drawBoxes(frame);
  }
  find("#viewer-path").textContent = time ? `${path} at ${time}` : path;
  history.replaceState(null, "", `#image=${image}`);
  zoom.show(width, height);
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
  const onDetour = shown.dataset.image !== place.dataset.image;
  const next = onDetour ? place : await itemAfter(listed(place), places);
  if (next) show((place = next));
  return next;
}

const target = () => ({ ...imageTarget(shown, hooks.recall(shown)), element: find(".frame", dialog) });
const steps = {
  previous: async () => (await step(-1)) ?? notify("This is the first image."),
  next: async () => (await step(1)) ?? notify("This is the last image."),
  tag: () => chooseTag(target()),
  alike: () => findAlike([shown]),
  zoom: () => zoom.toggle(),
  boxes: () => boxesButton?.setAttribute("aria-pressed", String(boxesButton.ariaPressed === "false")),
};
bind("viewer", {
  ...zoom.keys,
  ...registerView({ within: "#viewer", target, moveOn: (saved) => hooks.moveOn(saved, shown) }, IMAGE_KEYS),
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

/** Show the image that the URL names, or none. */
export async function viewLinked() {
  const [, id] = location.hash.match(/^#image=(\d+)$/) ?? [];
  if (!id) return dialog.close();
  const inPage = find(`main [data-image="${id}"]`);
  if (inPage) return view(inPage);
  const { path, sha256, width, height, suggested_label } = await call("GET", `images/${id}`);
  const item = make("span");
  Object.assign(item.dataset, { image: id, path }, sha256 && { version: sha256, width, height });
  if (suggested_label) item.dataset.suggested = "";
  view(item);
}

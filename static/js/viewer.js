// The large view of one image, over whichever list it was opened from.
import { drawBoxes } from "./boxes.js";
import { open } from "./dialogs.js";
import { find, make, on } from "./dom.js";
import { bind, inTurn } from "./keys.js";
import { swap } from "./refresh.js";
import { API, BASE, call, html } from "./requests.js";
import { itemAfter, itemsAround, targetOf } from "./sequence.js";
import { chooseTag, markUnsure, tag } from "./tagging.js";
import { tell, warnNotLoaded } from "./toasts.js";
import { coalesced } from "./turns.js";
import { Zoom } from "./zoom.js";

const LOADED_AHEAD = [1, 2, -1];
const dialog = find("#viewer");
const facts = find("#facts");
// Only in a dataset that has boxes.
const boxesButton = find('[data-step="boxes"]', dialog);
const zoom = new Zoom(dialog);
// `place` is where the list stands. `shown` is another image while a nearest one is looked at.
let place, shown, closed;
let loaded = new Map();

const address = ({ dataset: { image, version } }, kind) => `${API}/images/${image}/${kind}?v=${version}`;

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
  if (boxesButton && version) drawBoxes(frame, image);
  find("#viewer-path").textContent = time ? `${path} at ${time}` : path;
  history.replaceState(null, "", `#image=${image}`);
  zoom.show(width, height);
  facts.ariaBusy = "true";
  drawFacts();
}

/** `whenClosed` is handed the item that the person ended on. */
export function view(item, whenClosed) {
  [place, closed] = [item, whenClosed];
  open(dialog);
  show(item);
}

/** An image as the API describes it, which is in no list. */
export function viewAlone({ id, path, sha256, width, height }, whenClosed) {
  const item = make("span");
  Object.assign(item.dataset, { image: id, path }, sha256 && { version: sha256, width, height });
  view(item, whenClosed);
}

async function step(places) {
  const onDetour = shown.dataset.image !== place.dataset.image;
  const next = onDetour ? place : await itemAfter(place, places);
  if (next) show((place = next));
  return next;
}

async function decide(name) {
  tag(name, targetOf(shown));
  await step(1);
}

const steps = {
  previous: async () => (await step(-1)) ?? tell("This is the first image."),
  next: async () => (await step(1)) ?? tell("This is the last image."),
  keep: () => decide("Keep"),
  reject: () => decide("Reject"),
  tag: () => chooseTag(targetOf(shown)),
  zoom: () => zoom.toggle(),
  boxes: () => boxesButton?.setAttribute("aria-pressed", boxesButton.ariaPressed === "false"),
};
bind("viewer", {
  ...zoom.keys,
  ArrowLeft: steps.previous,
  ArrowRight: steps.next,
  k: steps.keep,
  x: steps.reject,
  d: () => decide("Duplicate"),
  u: async () => (await markUnsure(targetOf(shown))) && step(1),
  t: steps.tag,
  b: steps.boxes,
});
on("click", "#viewer [data-step]", (button) => inTurn(steps[button.dataset.step]));
on("click", ".peek[data-image]", (item) => (dialog.contains(item) ? show(item) : view(item)));
document.addEventListener("refreshed", () => dialog.open && drawFacts());
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  history.replaceState(null, "", location.pathname + location.search);
  closed?.(place);
});

/** Show the image that the URL names, or none. */
export async function viewLinked() {
  const [, id] = location.hash.match(/^#image=(\d+)$/) ?? [];
  if (!id) return dialog.close();
  const listed = find(`#listing [data-image="${id}"]`);
  if (listed) return view(listed);
  viewAlone(await call("GET", `images/${id}`));
}

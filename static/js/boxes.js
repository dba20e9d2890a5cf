// An image's annotated boxes, drawn into each layer that names it in data-boxes.
import { warnNotLoaded } from "./connection.js";
import { findAll, make } from "./dom.js";
import { onRender } from "./refresh.js";
import { call } from "./requests.js";

// By image id. A redrawn layer is empty again, and should not have to wait.
const known = new Map();
const percent = (share) => `${100 * share}%`;

function boxOf({ id, label, colour, decisions, left, top, right, bottom }, marked) {
  const box = make("div", { className: "box" }, make("span", {}, label));
  // A negative box has its corners the wrong way round.
  box.style.inset = [Math.min(top, bottom), 1 - Math.max(left, right), 1 - Math.max(top, bottom), Math.min(left, right)].map(percent).join(" ");
  box.style.setProperty("--colour", colour);
  box.classList.toggle("marked", String(id) === marked);
  box.classList.toggle("removed", decisions.includes("removed"));
  return box;
}

function draw(layer, { items }) {
  const { shape, marked } = layer.dataset;
  const picture = make("div", {}, ...items.map((box) => boxOf(box, marked)));
  picture.style.setProperty("--shape", shape);
  layer.replaceChildren(picture);
}

function boxesOf(id) {
  const forget = (error) => (known.delete(id), warnNotLoaded(error));
  if (!known.has(id)) known.set(id, call("GET", `images/${id}/boxes`).catch(forget));
  return known.get(id);
}

async function fill(layer) {
  const id = layer.dataset.boxes;
  const answer = await boxesOf(id);
  if (answer && layer.dataset.boxes === id) draw(layer, answer);
}

/** For the large view, where boxes are decided about. Its layer names the image in data-boxes-of. */
export async function drawCurrentBoxes(layer) {
  const { boxesOf: id, marked } = layer.dataset;
  const answer = await call("GET", `images/${id}/boxes?removed=${Boolean(marked)}`).catch(warnNotLoaded);
  if (answer) draw(layer, answer);
}

export const drawBoxes = (within) => findAll("[data-boxes]:empty", within).forEach(fill);

document.addEventListener("scan-ended", () => known.clear());
onRender(drawBoxes.bind(null, document));

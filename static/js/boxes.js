// An image's annotated boxes, drawn into each layer that names it in data-boxes.
import { warnNotLoaded } from "./connection.js";
import { findAll, make } from "./dom.js";
import { onRender } from "./refresh.js";
import { call } from "./requests.js";

// By image id. A redrawn layer is empty again, and should not have to wait.
const known = new Map();
const percent = (share) => `${100 * share}%`;
// The golden angle sets the hues of similar names far apart.
const hueOf = (label) => [...label].reduce((sum, letter) => sum + letter.codePointAt(0), 0) * 137.5;

function boxOf({ label, left, top, right, bottom }) {
  const box = make("div", { className: "box" }, make("span", {}, label));
  box.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
  box.style.setProperty("--hue", String(hueOf(label) % 360));
  return box;
}

function boxesOf(id) {
  const forget = (error) => (known.delete(id), warnNotLoaded(error));
  if (!known.has(id)) known.set(id, call("GET", `images/${id}/boxes`).catch(forget));
  return known.get(id);
}

async function fill(layer) {
  const { boxes: id, shape } = layer.dataset;
  const answer = await boxesOf(id);
  if (!answer || layer.dataset.boxes !== id) return;
  const picture = make("div", {}, ...answer.items.map(boxOf));
  picture.style.setProperty("--shape", shape);
  layer.replaceChildren(picture);
}

export const drawBoxes = (within) => findAll("[data-boxes]:empty", within).forEach(fill);

document.addEventListener("scan-ended", () => known.clear());
onRender(drawBoxes.bind(null, document));

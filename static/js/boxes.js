// An image's annotated boxes, drawn over its picture in the large view.
import { make } from "./dom.js";
import { call } from "./requests.js";
import { warnNotLoaded } from "./toasts.js";

const percent = (share) => `${100 * share}%`;
// The golden angle sets the hues of similar names far apart.
const hueOf = (label) => [...label].reduce((sum, letter) => sum + letter.codePointAt(0), 0) * 137.5;

function boxOf({ label, left, top, right, bottom }) {
  const box = make("div", { className: "box" }, make("span", {}, label));
  box.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
  box.style.setProperty("--hue", hueOf(label) % 360);
  return box;
}

/** A frame that has gone on to another image meanwhile drops the layer with its other children. */
export async function drawBoxes(frame, imageId) {
  const layer = frame.appendChild(make("div", { className: "boxes" }));
  const answer = await call("GET", `images/${imageId}/boxes`).catch(warnNotLoaded);
  for (const box of answer?.items ?? []) layer.append(boxOf(box));
}

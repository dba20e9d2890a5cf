// A copy against its keeper: side by side, flickering, or as their difference.
import { drawBoxes } from "./boxes.js";
import { warnNotLoaded } from "./connection.js";
import { registerView } from "./deciding.js";
import { open } from "./dialogs.js";
import { find, findAll, on } from "./dom.js";
import { bind, enqueue } from "./keys.js";
import { swap } from "./refresh.js";
import { BASE, call, html } from "./requests.js";
import { groupTarget } from "./targets.js";
import { Zoom } from "./zoom.js";

export const dialog = find("#comparer");
const zoom = new Zoom(dialog);
const shown = () => find(".stage", dialog).dataset;
let wanted;

/** What the page under the comparison does. The duplicates page and a queue put their own here. */
export const hooks = { recall: () => undefined, moveOn: (_saved) => dialog.close() };

/** The warp is in halves of each picture's sides, and the copy is first stretched over the frame. */
function layOverKeeper(copy, ratio) {
  const [[a, b, x], [c, d, y]] = JSON.parse(copy.dataset.warp);
  const matrix = [a, c / ratio, b * ratio, d, 0, 0];
  copy.style.setProperty("--warp", `translate(${50 * x}%, ${50 * y}%) matrix(${matrix})`);
}

export async function compare(imageId) {
  wanted = imageId;
  const text = await html(`${BASE}/images/${imageId}/comparison`);
  if (wanted !== imageId) return;
  // The old pictures must never stand over the new facts, so only the same pair is morphed.
  const samePair = dialog.open && shown().copy === String(imageId);
  await swap(find("#comparison"), text, samePair ? "innerMorph" : "innerHTML");
  open(dialog);
  find("h2", dialog).textContent = shown().title;
  find("header [data-decide]", dialog).hidden = "conflict" in shown();
  drawBoxes(dialog);
  for (const copy of findAll("[data-warp]", dialog)) layOverKeeper(copy, Number(shown().width) / Number(shown().height));
  zoom.show(shown().width, shown().height);
}

function setMode(mode) {
  dialog.dataset.mode = mode;
  for (const button of findAll("button[data-mode]", dialog)) {
    button.ariaPressed = String(button.dataset.mode === mode);
  }
  zoom.show(shown().width, shown().height);
}

const comparison = {
  within: "#comparer",
  target: (button) => groupTarget(find(".stage", dialog), button, hooks.recall()),
  moveOn: (saved, button) => button?.closest(".choices") || hooks.moveOn(saved),
};

const steps = {
  previous: () => compare(shown().previous),
  next: () => compare(shown().following),
  zoom: () => zoom.toggle(),
};

bind("comparer", {
  ...zoom.keys,
  ArrowLeft: steps.previous,
  ArrowRight: steps.next,
  ...registerView(comparison, { a: "accept", n: "separate" }),
  s: () => setMode("side"),
  f: () => setMode("flicker"),
  d: () => setMode("difference"),
});
on("click", "#comparer [data-step]", (button) => enqueue(() => steps[button.dataset.step]()));
on("click", "#comparer button[data-mode]", (button) => setMode(button.dataset.mode));
on("click", "[data-compare]", (button) => enqueue(() => compare(button.dataset.compare)));

document.addEventListener("refreshed", () =>
  enqueue(async () => {
    if (!dialog.open) return;
    const { copy, keeper } = shown();
    const stillGrouped = async (id) => (await call("GET", `images/${id}`)).duplicate && id;
    const member = (await stillGrouped(copy)) ?? (await stillGrouped(keeper));
    if (!member) dialog.close();
    else if (dialog.open) await compare(member).catch(warnNotLoaded);
  }),
);

// The one way to decide, for every page. A view says only what is in sight and what comes next:
//   within              the selector of its data-decide buttons
//   target(button)      what a decision would be about, if anything: see targets.js
//   moveOn(saved, button)
import { isOffline } from "./connection.js";
import { findAll, on } from "./dom.js";
import { enqueue } from "./keys.js";
import { acceptSuggestion, askClass, savingBoxes } from "./labels.js";
import { change, save } from "./saving.js";
import { askUnsure, imagesOf, tag } from "./tagging.js";
import { imageTarget } from "./targets.js";
import { notify } from "./toasts.js";

const views = [];

const sends = (path, text, more) => (target) => () =>
  save(() => change("POST", path, { ...target.images, ...more }, target), { text, target, about: target.label });
const tags = (name) => (target) => () => tag(name, target);
const accepts = sends("duplicate-acceptances", "Tagged {images} Duplicate");
const answers = (yes) => (target) => () => {
  const body = { image_id: target.images.image_ids[0], yes };
  const send = () => change("POST", `queues/${target.queue}/answers`, body, target);
  return save(send, { text: `Answered ${yes ? "yes" : "no"}`, target });
};

// Each gives the function that saves it, or nothing if it is not to be done.
const DECISIONS = {
  keep: tags("Keep"),
  reject: tags("Reject"),
  duplicate: tags("Duplicate"),
  unsure: askUnsure,
  suggested: acceptSuggestion,
  relabel: askClass,
  accept(target) {
    if (!target.isConflict) return accepts({ ...target, label: null });
    return notify("These have different labels or boxes. Choose “Keep only” on the one that is right.");
  },
  only: (target) => sends("duplicate-keepers", `Kept only ${target.label}`)(target),
  apart: sends("duplicate-separations", "Marked {images} as not duplicates"),
  separate: sends("duplicate-separations", "Marked {images} as not duplicates", { whole_group: true }),
  yes: answers(true),
  no: answers(false),
};

const toBoxes = (decision, done) => (target) => savingBoxes(target, { decision }, `${done} {images}`);
const BOX_DECISIONS = {
  keep: toBoxes("keep", "Kept"),
  reject: toBoxes("remove", "Removed"),
  clip: toBoxes("clip", "Clipped"),
  reset: toBoxes("reset", "Restored"),
  suggested: acceptSuggestion,
  relabel: askClass,
  unsure: (target) => imagesOf(target) && askUnsure(imagesOf(target)),
  duplicate: () => notify("X removes a repeated box, and T tags its image."),
};

const isUnseen = ({ element }) =>
  isOffline() && element && findAll("img", element).some((picture) => !picture.naturalWidth);

/** Moves on without waiting for the server. A question, or an undo, brings the target back. */
export async function decide(view, decision, button) {
  const target = view.target(button, decision);
  if (target && isUnseen(target)) return notify("Nothing was decided, as the picture has not arrived yet.");
  const send = target && (await (target.boxes ? BOX_DECISIONS : DECISIONS)[decision]?.(target));
  if (send) await view.moveOn(send(), button);
}

/** Lets the view's buttons decide, and returns the commands for its keys, given as { k: "keep" }. */
export function registerView(view, keys = {}) {
  views.push(view);
  return Object.fromEntries(Object.entries(keys).map(([key, decision]) => [key, () => decide(view, decision)]));
}

export const IMAGE_KEYS = { k: "keep", x: "reject", d: "duplicate", u: "unsure", a: "suggested", l: "relabel" };
export const BOX_KEYS = { c: "clip", r: "reset" };

// An image in a plain list, with buttons of its own.
registerView({
  within: "[data-subject]",
  target: (button) => imageTarget(button.closest("[data-subject]").querySelector("[data-image]")),
  moveOn() {},
});

on("click", "[data-decide]", (button) => {
  const view = views.find(({ within }) => button.closest(within));
  enqueue(() => decide(view, button.dataset.decide, button));
});

// Putting tags on images. A target is { images, label }: a selection as the API takes it, and words.
import { ask, askText, open } from "./dialogs.js";
import { find, findAll, number, on } from "./dom.js";
import { call } from "./requests.js";
import { save } from "./saving.js";

const dialog = find("#tagger");
const VERBS = { Keep: "Kept", Reject: "Rejected" };
const WHOLE = "The whole group";
let pending;

const listed = (name) =>
  findAll("li", dialog).find((item) => item.dataset.name.toLowerCase() === name.toLowerCase());

/** Whether the copies of rejected keepers go too, or null if the person calls it off. */
async function takesGroups({ images, label }) {
  const { other_copies: copies } = await call("POST", "selections", images);
  if (!copies) return false;
  const others = copies === 1 ? "1 other copy" : `${number(copies)} other copies`;
  const text = `Besides ${label}, the dataset has ${others} of the same picture. The best of them would stay.`;
  const choice = await ask("Should the whole group go?", text, ["Only what I chose", WHOLE]);
  return choice ? choice === WHOLE : null;
}

export function tag(name, target, effect = listed(name)?.dataset.effect, more = {}) {
  const rejects = effect === "exclude" && name !== "Duplicate";
  const send = async () => {
    const whole_groups = rejects && (await takesGroups(target));
    if (whole_groups === null) return null;
    return call("POST", "taggings", { ...target.images, tag: name, whole_groups });
  };
  const text = Object.hasOwn(VERBS, name) ? `${VERBS[name]} {images}` : `Tagged {images} ${name}`;
  const about = `${name} for ${target.label}`;
  return save(send, { text, about, one: target.label, anew: "filter" in target.images, ...more });
}

/** Resolves to a function that saves the note, or to null if the person backs out. */
export async function askUnsure({ images, label }, more = {}) {
  const field = { placeholder: "A note for the owner", required: false, maxLength: 2000 };
  const note = await askText(`Unsure about ${label}`, field, "Mark Unsure");
  if (note === null) return null;
  const send = () => call("POST", "taggings", { ...images, tag: "Unsure", note });
  return () => save(send, { text: "Marked {images} Unsure", one: label, ...more });
}

/** Resolves to whether the person went ahead. */
export async function markUnsure(target) {
  const sendNote = await askUnsure(target);
  sendNote?.();
  return Boolean(sendNote);
}

function untag(name, { images }) {
  const send = () => call("POST", "taggings", { ...images, tag: name, remove: true });
  return save(send, { text: `Took ${name} off {images}`, anew: "filter" in images });
}

/** `chosen` runs once the person has picked something. */
export function chooseTag(target, chosen = () => {}) {
  pending = { target, chosen };
  find("h2", dialog).textContent = `Tag ${target.label}`;
  find("form", dialog).reset();
  open(dialog);
}

function finish() {
  dialog.close();
  pending.chosen();
  return pending.target;
}

on("click", "#tagger li button", (button) => {
  (button.value === "add" ? tag : untag)(button.closest("li").dataset.name, finish());
});

on("click", "#tagger-unsure", () => markUnsure(finish()));

on("submit", "#tagger form", async (form, event) => {
  event.preventDefault();
  const { name, effect } = Object.fromEntries(new FormData(form));
  const known = listed(name.trim());
  const target = finish();
  if (known) tag(known.dataset.name, target);
  else if (await save(() => call("POST", "tags", { name, effect }))) tag(name.trim(), target, effect);
});

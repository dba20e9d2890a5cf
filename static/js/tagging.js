// Putting tags on the images of a target.
import { askText, open } from "./dialogs.js";
import { find, findAll, number, on } from "./dom.js";
import { change, save } from "./saving.js";
import { addressOf, askAbout, strip } from "./targets.js";
import { notify } from "./toasts.js";

const dialog = find("#tagger");
const VERBS = { Keep: "Kept", Reject: "Rejected" };
const DOES = { label: "only labels", exclude: "excludes", keep: "keeps" };
const WHOLE = "The whole group";
let pending;

const listed = (name) =>
  findAll("li", dialog).find((item) => item.dataset.name.toLowerCase() === name.toLowerCase());

/** Whether the copies of rejected keepers go too, or null if the person calls it off. */
async function takesGroups(target) {
  const { would_stay: others } = await change("POST", "selections", { ...target.images, rejecting: true });
  if (!others.count) return false;
  const copies = others.count === 1 ? "a copy" : `${number(others.count)} copies`;
  const fate = others.left_out_now ? `${copies} would be in the dataset instead` : `${copies} would still stay`;
  const back = others.count === 1 ? "It is" : `${number(others.left_out_now)} of them are`;
  const text = `If you reject only ${target.label}, ${fate}.${others.left_out_now ? ` ${back} left out now.` : ""}`;
  const pictures = others.images.map(({ id, sha256 }) => addressOf({ image: id, version: sha256 }, "thumbnail"));
  const details = strip(pictures, `Would stay: ${others.images.map(({ path }) => path).join(", ")}`);
  const choice = await askAbout(target, "Reject its copies too?", text, ["Only what I chose", WHOLE], details);
  return choice ? choice === WHOLE : null;
}

export function tag(name, target, effect = listed(name)?.dataset.effect) {
  const rejects = effect === "exclude" && name !== "Duplicate";
  const send = async () => {
    const whole_groups = rejects && (await takesGroups(target));
    if (whole_groups === null) return null;
    return change("POST", "taggings", { ...target.images, tag: name, whole_groups }, target);
  };
  const text = Object.hasOwn(VERBS, name) ? `${VERBS[name]} {images}` : `Tagged {images} ${name}`;
  return save(send, { text, target, about: `${name} for ${target.label}`, anew: "filter" in target.images });
}

/** Resolves to a function that saves the note, or to null if the person backs out. */
export async function askUnsure(target) {
  const field = { placeholder: "A note for the owner", required: false, maxLength: 2000 };
  const note = await askText(`Unsure about ${target.label}`, field, "Mark Unsure");
  if (note === null) return null;
  const send = () => change("POST", "taggings", { ...target.images, tag: "Unsure", note });
  return () => save(send, { text: "Marked {images} Unsure", target });
}

function untag(name, target) {
  const send = () => change("POST", "taggings", { ...target.images, tag: name, remove: true }, target);
  return save(send, { text: `Took ${name} off {images}`, target, anew: "filter" in target.images });
}

/** The name is that of a tag which does something other than what the person picked beside it. */
async function reconcile(known, effect, target) {
  const { name, effect: present, builtIn } = known;
  const alter = `Change it, so it ${DOES[effect]}`;
  const reach = builtIn === undefined ? "Changing it affects every image that has it." : "It cannot be changed.";
  const choices = ["Put it on as it is", ...(builtIn === undefined ? [alter] : [])];
  const choice = await askAbout(target, `There is already a tag ${name}`, `It ${DOES[present]}. ${reach}`, choices);
  if (choice !== alter) return choice && tag(name, target);
  const text = `${name} now ${DOES[effect]}`;
  if (await save(() => change("POST", "tags", { name, effect }), { text })) tag(name, target, effect);
}

/** Tags are for images, so those of a target's boxes get them. */
export const imagesOf = (target) =>
  target.boxes ? (target.ofImages ?? notify("To tag all of their images, filter the gallery.")) : target;

/** `chosen` runs once the person has picked something. */
export function chooseTag(wanted, chosen = () => {}) {
  const target = imagesOf(wanted);
  if (!target) return;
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

on("click", "#tagger-unsure", async () => (await askUnsure(finish()))?.());

on("submit", "#tagger form", async (form, event) => {
  event.preventDefault();
  const [name, effect] = ["name", "effect"].map((field) => find(`[name=${field}]`, form).value);
  const known = listed(name.trim())?.dataset;
  const target = finish();
  if (known?.effect === effect) tag(known.name, target);
  else if (known) reconcile(known, effect, target);
  else if (await save(() => change("POST", "tags", { name, effect, new: true }))) tag(name.trim(), target, effect);
});

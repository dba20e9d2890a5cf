// Giving the images or the boxes of a target another class: the suggested one, or one that the person names.
import { askText } from "./dialogs.js";
import { find, make } from "./dom.js";
import { call } from "./requests.js";
import { change, save } from "./saving.js";
import { notify } from "./toasts.js";

const facts = () => find("#scan-slot").dataset;

/** Gives the function that saves a decision about boxes. */
export function savingBoxes(target, body, text) {
  const send = () => change("POST", "box-decisions", { ...target.boxes, ...body }, target);
  return () => save(send, { text, target, about: target.label, anew: "filter" in target.boxes });
}

function saving(target, body, text) {
  const { suggested, ...rest } = body;
  if (target.boxes) return savingBoxes(target, { ...rest, decision: suggested ? "suggested" : "relabel" }, text);
  const send = () => change("POST", "relabellings", { ...target.images, ...body }, target);
  return () => save(send, { text, target, about: `The label of ${target.label}`, anew: "filter" in target.images });
}

/** Each resolves to a function that saves it, or to nothing if it is not to be done. */
export function acceptSuggestion(target) {
  const { judged } = facts();
  if (!judged || target.isUnflagged) return void notify(`No other class is suggested for this ${target.boxes ? "box" : "image"}.`);
  return saving(target, { suggested: true, seen: Number(judged) }, "Gave {images} the suggested class");
}

/** A class's whole name, or a start that only one has. Anything else is for the server to refuse. */
function completed(typed, names) {
  const starting = names.filter((name) => name.toLowerCase().startsWith(typed.trim().toLowerCase()));
  return starting.length === 1 ? starting[0] : typed;
}

export async function askClass(target) {
  if (!target.boxes && !("classes" in facts())) return void notify("This dataset's images do not have one class each.");
  const [input, options] = [find("#asking input"), make("datalist", { id: "class-names" })];
  // The dialog opens at once, so that the letters that follow land in it.
  const names = call("GET", "class-names").then(({ items }) => {
    options.append(...items.map((value) => make("option", { value })));
    return items;
  }, () => []);
  input.after(options);
  input.setAttribute("list", options.id);
  const field = { placeholder: "A class, or its first letters", required: true, maxLength: 4096 };
  const typed = await askText(`The class of ${target.label}`, field, "Set the class");
  input.removeAttribute("list");
  options.remove();
  if (typed === null) return;
  const label = completed(typed, await names);
  return saving(target, { label }, `Labelled {images} as ${label}`);
}

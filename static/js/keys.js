// The keyboard. Commands run strictly in the order pressed, even when one has to wait for a page.
import { warnNotLoaded } from "./connection.js";
import { topDialog } from "./dialogs.js";
import { TaskQueue } from "./async.js";

const TYPING = "input:not([type=range]), select, textarea";
const OWN_KEYS = { Enter: "a, button, summary", Space: "button, summary" };
// Holding one of these down moves or zooms. Any other key counts once, however long it is held.
const REPEATS = /Arrow|^[-+=]$/;
const commands = new TaskQueue();
const scopes = [];

/** What was pressed before a question came up is dropped: the picture behind it is another. */
export const enqueue = (command) =>
  commands.add(() => topDialog()?.id === "question" || command()).catch(warnNotLoaded);

/** `where` is a dialog's id, "page" or "anywhere". Names are such as "k" or "Shift+ArrowLeft". */
export function bind(where, keys, applies = () => true) {
  scopes.push({ where, keys, applies });
}

function nameOf({ key, shiftKey, ctrlKey, metaKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toLowerCase() : key;
  // A symbol or a digit that needs Shift on some keyboard is still just that symbol.
  const shifted = shiftKey && /^[a-z]/i.test(name);
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

function belongsToControl({ target, key }, name) {
  // The focus leaves a closed dialog only with the next frame.
  if (target.closest("dialog:not([open])")) return false;
  if (target.matches(TYPING)) return true;
  if (target.matches("[type=range]")) return key.startsWith("Arrow");
  return name in OWN_KEYS && target.matches(OWN_KEYS[name]);
}

function commandFor(name) {
  const places = [topDialog()?.id ?? "page", "anywhere"];
  return scopes.find((s) => places.includes(s.where) && s.keys[name] && s.applies())?.keys[name];
}

document.addEventListener("keydown", (event) => {
  if (!event.key || event.altKey || event.defaultPrevented) return;
  const name = nameOf(event);
  if (belongsToControl(event, name)) return;
  const command = commandFor(name);
  // A command still under way may be opening the dialog that this key is meant for.
  const early = commands.waiting && !topDialog() && scopes.some(({ keys }) => keys[name]);
  if (!command && !early) return;
  event.preventDefault();
  if (event.repeat && !REPEATS.test(name)) return;
  enqueue(() => ((early && commandFor(name)) || command)?.());
});

// Asking the person for one line of text.
import { open } from "./dialogs.js";
import { find } from "./dom.js";

/** Resolves to what the person typed, or to null if they back out. */
export function askText(title, field, label) {
  const dialog = find("#asking");
  find("h2", dialog).textContent = title;
  find(".primary", dialog).textContent = label;
  const input = Object.assign(find("input", dialog), field, { value: "", ariaLabel: field.placeholder });
  dialog.returnValue = "";
  open(dialog);
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? input.value : null), { once: true }),
  );
}

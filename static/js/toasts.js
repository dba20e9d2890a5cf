// Notices. A success fades and gives way to the next; a failure stays until it is dismissed.
import { find, findAll, make } from "./dom.js";

const SHOWN_MS = 8000;
export const STALE = "This view is not up to date.";
export const toasts = find("#toasts");

function show(kind, text, action) {
  const toast = make("div", { className: `toast ${kind}` }, make("span", {}, text));
  const button = (label, act) =>
    make("button", { onclick: () => (toast.remove(), act?.()) }, label);
  if (action) toast.append(button(action.label, action.act));
  if (kind === "failure") {
    toast.setAttribute("role", "alert");
    toast.append(button("Dismiss"));
  }
  toasts.append(toast);
  return toast;
}

export function clearSuccess() {
  find(".success", toasts)?.remove();
}

export function notify(text, action) {
  clearSuccess();
  const toast = show("success", text, action);
  setTimeout(() => toast.matches(":hover, :focus-within") || toast.remove(), SHOWN_MS);
}

export function warn(text, action) {
  clearSuccess();
  const same = findAll(".failure span", toasts).some((span) => span.textContent === text);
  if (action || !same) show("failure", text, action);
}

export function clearNotLoaded() {
  for (const toast of findAll(".failure", toasts)) if (toast.textContent.startsWith(STALE)) toast.remove();
}

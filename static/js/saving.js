// Changes, sent one at a time in the order they were made, each with its notice and its undo.
import { images, on } from "./dom.js";
import { refresh } from "./refresh.js";
import { call } from "./requests.js";
import { tell, warn } from "./toasts.js";
import { Queue } from "./turns.js";

export const saves = new Queue();
// What this page has done and undone, as { id, text, anew }. The history has all the rest.
const done = [];
const undone = [];
// Signed out, or a disk that is full or missing: the same change can succeed later.
const PASSING = [401, 424];

async function attempt(send, options) {
  try {
    return await send();
  } catch (error) {
    const retry = { label: "Try again", act: () => run(send, options) };
    const about = options.about ? `: ${options.about}` : "";
    const worthRetrying = !error.status || error.status >= 500 || PASSING.includes(error.status);
    if (error.calledOff) tell("Their decision stands.");
    else if (options.failed) options.failed(error);
    else warn(`Not saved${about}. ${error.message}`, worthRetrying && retry);
    return null;
  }
}

async function run(send, options) {
  document.body.classList.add("saving");
  const answer = await saves.add(() => attempt(send, options));
  if (!saves.waiting) document.body.classList.remove("saving");
  if (!options.leaving) refresh(options);
  return answer;
}

/**
 * `send` makes the request, and may return null to call it off. Resolves to its answer, or to
 * null on failure. In `text`, "{images}" becomes the count, or `one` if that is all there was.
 * `anew` starts the listing again, `failed` shows an error in place of a notice about `about`,
 * and with `leaving` the page is not refreshed. `undone` runs if the change is taken back.
 */
export function save(send, { text, ...options } = {}) {
  return run(async () => {
    const answer = await send();
    if (answer && text) announce(answer, text, options);
    return answer;
  }, options);
}

function announce({ action_id: id, image_count: count = 0 }, text, { anew, one, undone: whenUndone }) {
  if (id === null) return tell("Nothing had to change.");
  if (id === undefined) return tell(text);
  const touched = (count === 1 && one) || images(count);
  const entry = { id, text: text.replace("{images}", () => touched), anew, whenUndone };
  done.push(entry);
  undone.length = 0;
  tell(entry.text, { label: "Undo", act: () => undo(entry) });
}

function reverse(from, to, chosen, words) {
  const options = { about: words.verb };
  return run(async () => {
    // Picked only now, so that it is the latest even when saves were still under way.
    const entry = chosen ?? from.at(-1);
    if (!from.includes(entry)) return tell(`Nothing to ${words.verb} here. History has every action.`);
    const { action_id: id } = await call("POST", `actions/${entry.id}/undo`);
    from.splice(from.indexOf(entry), 1);
    to.push(Object.assign(entry, { id }));
    options.anew = entry.anew;
    if (to === undone) entry.whenUndone?.();
    tell(`${words.past}: ${entry.text}`, { label: words.back, act: () => words.goBack(entry) });
  }, options);
}

export const undo = (entry) =>
  reverse(done, undone, entry, { verb: "undo", past: "Undone", back: "Redo", goBack: redo });
export const redo = (entry) =>
  reverse(undone, done, entry, { verb: "redo", past: "Redone", back: "Undo", goBack: undo });

// A download or another page must hold every decision made before the click.
on("click", "a[href]:not([data-view])", (link, event) => {
  if (!saves.waiting || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  saves.add(() => setTimeout(() => link.click()));
});
addEventListener("beforeunload", (event) => saves.waiting && event.preventDefault());

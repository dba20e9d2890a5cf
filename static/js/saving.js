// Changes, sent one at a time in the order they were made, each with its notice and its undo.
import { countUnsaved, untilConnected } from "./connection.js";
import { boxes, images, on } from "./dom.js";
import { refresh } from "./refresh.js";
import { call } from "./requests.js";
import { askAbout } from "./targets.js";
import { notify, warn } from "./toasts.js";
import { TaskQueue } from "./async.js";

const OVERRULE = "Overrule them";
export const saves = new TaskQueue();
// What this page has done and undone, as { id, text, anew, target }. The history has all the rest.
// An entry is here from the key press on, and gets its id when the server has answered.
const done = [];
const undone = [];
// No answer, signed out, or a disk that is full or missing: the same change can succeed later.
const TRANSIENT = [0, 401, 424];
let isLeaving = false;

/** A request that waits out a lost connection, and asks before it overturns someone's decision. */
export async function change(method, path, body, target) {
  try {
    return await untilConnected(() => call(method, path, body));
  } catch (error) {
    if (!error.overrule) throw error;
    const choice = await askAbout(target, "Someone has decided otherwise", error.message, ["Leave it", OVERRULE]);
    if (choice !== OVERRULE) throw Object.assign(error, { cancelled: true });
    const [route, query] = path.split("?");
    const asked = new URLSearchParams(query);
    asked.set("overrule", error.overrule);
    return change(method, `${route}?${asked}`, body, target);
  }
}

function report(error, { about = null, failed = null }, again) {
  const worthRetrying = error.status >= 500 || TRANSIENT.includes(error.status);
  const retry = worthRetrying && { label: "Try again", act: again };
  if (error.cancelled) notify("Their decision stands.");
  else if (failed) failed(error);
  else warn(`Not saved${about ? `: ${about}` : ""}. ${error.message}`, retry);
  return null;
}

async function run(send, options, again) {
  document.body.classList.add("saving");
  countUnsaved(1);
  const answer = await saves.add(() => send().catch((error) => report(error, options, again)));
  countUnsaved(-1);
  if (!saves.waiting) document.body.classList.remove("saving");
  if (!options.leaving) refresh(options);
  return answer;
}

function remove(entry, list) {
  if (list.includes(entry)) list.splice(list.indexOf(entry), 1);
}

/**
 * `send` makes the request, and may return null to call it off. Resolves to its answer, or to
 * null on failure. In `text`, "{images}" becomes the count, or the label of a single `target`.
 * `anew` starts the listing again, `failed` shows an error in place of a notice about `about`,
 * and with `leaving` the page is not refreshed, as another is about to open.
 */
export async function save(send, options = {}) {
  if (options.leaving && isLeaving) return null;
  isLeaving ||= Boolean(options.leaving);
  const entry = { id: null, ...options };
  if (options.text) {
    done.push(entry);
    undone.length = 0;
  }
  const announced = async () => {
    const answer = await send();
    if (answer && options.text) announce(answer, entry);
    return answer;
  };
  const answer = await run(announced, options, () => save(send, options));
  if (!entry.id) for (const list of [done, undone]) remove(entry, list);
  if (options.leaving && !answer) isLeaving = false;
  return answer;
}
addEventListener("pageshow", () => (isLeaving = false));

function announce({ action_id: id, image_count = 0, box_count, caution }, entry) {
  if (id === null) return notify("Nothing had to change.");
  if (id === undefined) return notify(entry.text);
  const [count, counted] = box_count ? [box_count, boxes] : [image_count, images];
  const touched = (count === 1 && entry.target?.label) || counted(count);
  Object.assign(entry, { id, text: entry.text.replace("{images}", () => touched) });
  notify(caution ?? entry.text, { label: "Undo", act: () => undo(entry) });
}

/** The entry changes lists at once, so that the next key finds the one before it whatever happens. */
async function reverse(from, to, entry, words) {
  if (!from.includes(entry)) return notify(`Nothing to ${words.verb} here. History has every action.`);
  remove(entry, from);
  to.push(entry);
  const send = async () => {
    if (!entry.id) return null;
    const answer = await change("POST", `actions/${entry.id}/undo`, undefined, entry.target);
    entry.id = answer.action_id;
    notify(answer.caution ?? `${words.past}: ${entry.text}`, { label: words.back, act: () => words.goBack(entry) });
    return answer;
  };
  const failed = (error) => {
    if (error.status === 409) notify(`Already ${words.past.toLowerCase()} elsewhere: ${entry.text}`);
    else report(error, { about: words.verb }, () => (from.push(entry), reverse(from, to, entry, words)));
  };
  run(send, { anew: entry.anew, failed }).then((answer) => answer || remove(entry, to));
  if (to === undone) await entry.target?.recall?.();
}

/** These resolve once the image is shown again, and do not wait for the server. */
export const undo = (entry = done.at(-1)) =>
  reverse(done, undone, entry, { verb: "undo", past: "Undone", back: "Redo", goBack: redo });
export const redo = (entry = undone.at(-1)) =>
  reverse(undone, done, entry, { verb: "redo", past: "Redone", back: "Undo", goBack: undo });

// A download or another page must hold every decision made before the click.
on("click", "a[href]:not([data-view], [target])", (link, event) => {
  if (!saves.waiting || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  saves.add(() => setTimeout(() => link.click()));
});
addEventListener("beforeunload", (event) => saves.waiting && event.preventDefault());

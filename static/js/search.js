// Ranking the gallery by likeness: to some of its images, to a phrase, or to a file.
import { find, on } from "./dom.js";
import { bind } from "./keys.js";
import { onRender, visit } from "./refresh.js";
import { BASE, call } from "./requests.js";
import { saves } from "./saving.js";
import { notify, warn } from "./toasts.js";

// The server takes no more.
const MOST_EXAMPLES = 100;
const PHRASE = "phrase:";

/** Over the whole dataset, since what is like an image seldom shares the filter that found it. */
export function findAlike(items) {
  const ids = items.filter((item) => item.dataset.version).map((item) => item.dataset.image);
  if (!find('[data-step="alike"]')) return notify("A search needs embeddings, and the last scan made none.");
  if (!ids.length) return notify("A file that cannot be read is like no other.");
  const url = `${BASE}/gallery?sort=like:${ids.slice(0, MOST_EXAMPLES)}&descending=true`;
  // The next page must hold every decision made so far.
  saves.add(() => setTimeout(() => location.assign(url)));
}

/** Other filters stay, but not a range of the search before. No `metric` ends the search. */
function rankBy(metric) {
  const query = new URLSearchParams(location.search);
  const before = query.get("sort") ?? "";
  const cut = before.includes(":") && query.getAll("range").find((term) => term.startsWith(`${before}:`));
  if (cut) query.delete("range", cut);
  for (const [name, value] of [["sort", metric], ["descending", "true"]]) query[metric ? "set" : "delete"](name, value);
  return visit(`${location.pathname}?${query}`);
}

async function rankByFile(file) {
  if (!file) return;
  document.body.classList.add("loading");
  try {
    await rankBy((await call("POST", `file-likenesses?${new URLSearchParams({ name: file.name })}`, file)).metric);
  } catch (error) {
    warn(`Cannot search by ${file.name}. ${error.message}`);
  }
  document.body.classList.remove("loading");
}

export function start() {
  const [form, input] = [find("#find"), find("#phrase")];
  let shown;
  onRender(() => {
    const sort = new URLSearchParams(location.search).get("sort") ?? "";
    if (sort !== shown) input.value = sort.startsWith(PHRASE) ? sort.slice(PHRASE.length) : "";
    shown = sort;
  });
  on("submit", "#find", (_, event) => {
    event.preventDefault();
    // So that the next key works on the results.
    input.blur();
    rankBy(input.value.trim() && PHRASE + input.value.trim());
  });
  on("click", "#end-search", () => rankBy(""));
  on("change", "#example-file", (picker) => {
    rankByFile(picker.files[0]);
    picker.value = "";
  });
  bind("page", { f: () => input.select() });
  document.addEventListener("paste", (event) => rankByFile(event.clipboardData.files[0]));
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    // A file manager that is told "move" may delete the original.
    event.dataTransfer.dropEffect = "copy";
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    form.classList.remove("over");
    rankByFile(event.dataTransfer.files[0]);
  });
}

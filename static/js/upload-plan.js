// Where a drop goes, and what it changes there. The person decides before anything is lost.
import { ask } from "./dialogs.js";
import { find, make, number } from "./dom.js";
import { isArchive } from "./upload-files.js";
import { BASE, call } from "./requests.js";
import { described } from "./upload-transfer.js";

// Under the limit for a request, and enough for the directory of a zip of 100,000 files.
const TAIL_BYTES = 15 * 2 ** 20;
const [COMPARED, NAMED] = [5, 4];
const [UPDATE, ANEW, ONLY_ADD, KEEP_BOTH] = ["Update it", "Start a new dataset", "Only add", "Keep both"];
// The first page shows it only in the question.
const resending = find("#resending") ?? find("#resending-template").content.firstElementChild;

const filesIn = (count) => `${number(count)} file${count === 1 ? "" : "s"}`;
const losses = (changes) => [...changes.removed, ...changes.moved.map(({ source }) => source)];
const shared = ({ unchanged, replaced, moved }) => unchanged + replaced.length + moved.length;
// Enter must not remove most of a dataset for a drop that is only a part of it.
const isPart = (changes) => changes !== null && changes.removed.length > shared(changes);

/** Null for an archive whose end does not list its files. */
function changesIn(url, { kind, name, files }, where) {
  if (kind !== "archive") {
    const folder = { name: kind === "folder" ? name : null, files: files.map(described), where };
    return call("POST", `/api/v1${url}/folder-changes`, folder);
  }
  const [{ file, path }] = files;
  const query = new URLSearchParams({ name: path, size: file.size });
  return call("POST", `/api/v1${url}/archive-changes?${query}`, file.slice(-TAIL_BYTES));
}

function listOf(changes) {
  if (!changes) {
    const unseen = "This archive cannot be compared before it is sent. An update replaces the files that differ";
    return make("p", {}, `${unseen}, and removes those that are not in the archive.`);
  }
  const moved = changes.moved.map(({ source, target }) => `${source} → ${target}`);
  const kinds = { removed: changes.removed, moved, replaced: changes.replaced, added: changes.added };
  const items = Object.entries(kinds).filter(([, paths]) => paths.length).map(([kind, paths]) => {
    const more = paths.length > NAMED ? [`and ${number(paths.length - NAMED)} more`] : [];
    const lines = [...paths.slice(0, NAMED), ...more].map((line) => make("small", {}, line));
    const title = make("b", { className: kind === "removed" ? "goes" : "" }, `${filesIn(paths.length)} ${kind}`);
    return make("li", {}, title, ...lines);
  });
  return make("ul", { className: "causes" }, ...items, make("li", {}, make("b", {}, `${filesIn(changes.unchanged)} unchanged`)));
}

/** The server places an archive's files itself, when it unpacks them. */
function planOf(url, drop, changes, removes) {
  const prefix = drop.kind === "archive" ? "" : (changes?.prefix ?? "");
  const order = { in_folder: drop.kind === "folder" };
  order.replaces = removes && (order.in_folder || !changes);
  return {
    url,
    files: drop.files.map(({ file, path }) => ({ file, path: prefix + path })),
    nests: Boolean(changes?.nests),
    removals: removes && changes ? losses(changes) : [],
    order,
    // An archive that was only added before has yet to replace the rest.
    resends: (order.replaces && !order.in_folder) || find("input", resending).checked,
  };
}

async function planForNew(drop, sameNamed) {
  const { id } = await call("POST", "/api/v1/uploads", { name: drop.name });
  const url = `/datasets/${id}`;
  if (sameNamed) await call("PATCH", `/api/v1${url}`, { name: `${drop.name.slice(0, 190)} (${sameNamed + 1})` });
  return { ...planOf(url, drop, null, false), isNew: true };
}

async function planOnFirstPage(drop) {
  const { items } = await call("GET", `/api/v1/uploads?${new URLSearchParams({ name: drop.name })}`);
  let best = null;
  for (const dataset of items.slice(0, COMPARED)) {
    const url = `/datasets/${dataset.id}`;
    const changes = await changesIn(url, drop);
    const isUnfinished = dataset.status === "uploading";
    if (isUnfinished && (!changes?.held || changes.held <= changes.unchanged)) {
      return { ...planOf(url, drop, changes, false), isNew: true };
    }
    const likeness = changes ? shared(changes) : 1;
    if (likeness > (best?.likeness ?? 0)) best = { dataset, url, changes, likeness };
  }
  if (!best) return planForNew(drop, items.length);
  const text = "Updating it keeps your decisions, even for files that moved. This is what would change on the server:";
  const choices = isPart(best.changes) ? [ANEW, UPDATE] : [UPDATE, ANEW];
  const choice = await ask(`${best.dataset.name} is already on the server`, text, choices, listOf(best.changes), resending);
  if (choice === ANEW) return planForNew(drop, items.length);
  return choice ? planOf(best.url, drop, best.changes, true) : null;
}

async function planForAdding(drop, { top, where, isMedia }) {
  const changes = await changesIn(BASE, drop, where);
  const mayLose = () => losses(changes).length > 0 || changes.replaced.some(isArchive);
  const removes = changes ? shared(changes) > 0 && mayLose() : drop.name === top;
  // Another archive's 0001.jpg may well be another picture.
  const isOther = drop.kind === "archive" && drop.name !== top && !changes?.prefix.startsWith(`${drop.name}/`);
  const overwrites = changes?.replaced.some(isMedia);
  const clashes = isOther && overwrites;
  if (!removes && !overwrites) return planOf(BASE, drop, changes, false);
  const choices = !removes ? [UPDATE] : isPart(changes) ? [ONLY_ADD, UPDATE] : [UPDATE, ONLY_ADD];
  if (clashes) choices.unshift(KEEP_BOTH);
  const text =
    (removes ? `"${ONLY_ADD}" removes nothing, so a file that moved will be there twice. ` : "") +
    (clashes ? `"${KEEP_BOTH}" unpacks it into a folder of its own. ` : "") +
    "An update would change this on the server:";
  const choice = await ask(`The dataset differs from ${drop.name}`, text, choices, listOf(changes));
  if (choice !== KEEP_BOTH) return choice ? planOf(BASE, drop, changes, choice === UPDATE) : null;
  const files = drop.files.map(({ file, path }) => ({ file, path: `${drop.name}/${path}` }));
  return planOf(BASE, { ...drop, files }, null, false);
}

/** Null if the person backs out. */
export const planFor = (drop, page) => (BASE ? planForAdding(drop, page) : planOnFirstPage(drop));

// The threshold line. The count follows from a table in the page; the value is saved on release.
import { warnNotLoaded } from "./connection.js";
import { clamp, find, findAll, number, on } from "./dom.js";
import { mark } from "./histogram.js";
import { isOutdated, swap } from "./refresh.js";
import { BASE, call, html } from "./requests.js";
import { save } from "./saving.js";
import { coalesced } from "./async.js";

const LARGE_STEP = 0.01;
const panel = () => find("#threshold");
// The value in hand, from the first move until the page has been drawn with it.
let draft = null;
let isSaved = false;
let keyIsDown = false;

const drawBoundary = coalesced(async () => {
  if (draft === null) return;
  const url = `${BASE}/checks/${panel().dataset.check}/boundary?value=${draft}`;
  const text = await html(url).catch(warnNotLoaded);
  if (text && draft !== null) await swap(find("#boundary"), text, "innerHTML");
});

function paint() {
  const { counts, total, above } = panel().dataset;
  const table = counts.split(",");
  const below = Number(table[Math.round(draft * (table.length - 1))]);
  find("#count").textContent = number(above === undefined ? below : Number(total) - below);
  find("#effect").textContent = "Not saved yet";
  if (above === undefined) mark(panel(), 0, draft);
  else mark(panel(), draft, 1);
  find("#line").value = draft;
  if (document.activeElement !== find("#typed")) find("#typed").value = draft.toFixed(3);
  drawBoundary();
}

function moveTo(value) {
  draft = clamp(Number(value.toFixed(3)), 0, 1);
  isSaved = false;
  paint();
}

/** Null returns to automatic. After a failure the line goes back to what the server holds. */
async function commit(value) {
  const { check, title } = panel().dataset;
  const before = draft;
  const text = `${title} threshold set to ${value?.toFixed(3) ?? "automatic"}`;
  const send = () => call("PUT", `thresholds/${check}`, { value });
  const saved = await save(send, { text, about: `the ${title} threshold` });
  if (draft !== before) return;
  if (saved) {
    isSaved = true;
  } else {
    moveTo(Number(panel().dataset.value));
    find("#effect").textContent = "The change was not saved";
    draft = null;
  }
}

function showSaved() {
  const value = Number(panel().dataset.value);
  find("#line").valueAsNumber = value;
  find("#typed").value = value.toFixed(3);
}

/** Only an owner moves the line. Others see where it is. */
function lock() {
  for (const input of findAll("#line, #typed")) input.disabled = true;
}

export function start() {
  if (document.body.dataset.role !== "owner") {
    lock();
    document.addEventListener("refreshed", lock);
    document.addEventListener("refreshed", showSaved);
    return;
  }
  on("input", "#line, #typed", (input) => input.validity.valid && moveTo(input.valueAsNumber));
  on("change", "#line, #typed", (input) => {
    if (input.reportValidity() && !keyIsDown) commit(input.valueAsNumber);
  });
  // A held arrow key is one move, saved when it is let go.
  on("keydown", "#line, #typed", (input, event) => {
    keyIsDown = event.key.startsWith("Arrow");
    if (!keyIsDown || !event.shiftKey || input.id !== "line") return;
    event.preventDefault();
    moveTo(input.valueAsNumber + (/Right|Up/.test(event.key) ? LARGE_STEP : -LARGE_STEP));
  });
  for (const release of /** @type {const} */ (["keyup", "focusout"])) {
    on(release, "#line, #typed", () => {
      if (keyIsDown && draft !== null) commit(draft);
      keyIsDown = false;
    });
  }
  on("click", "[data-cut]", ({ dataset: { cut } }) => commit(cut ? Number(cut) : null));
  document.addEventListener("refreshed", () => {
    if (isSaved && !isOutdated()) draft = null;
    if (draft === null) showSaved();
    else paint();
  });
}

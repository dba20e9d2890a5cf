// The drop zone: on the first page it makes a dataset, and on a dataset's page it adds to that.
import "./actions.js";
import { find, make, number, on } from "./dom.js";
import { dropped, named, picked } from "./upload-files.js";
import { BASE, call } from "./requests.js";
import { bytesOf, send } from "./upload-transfer.js";
import { planFor } from "./upload-plan.js";

const INVITATION =
  "Drop a folder, a zip or a tar anywhere on this page. Its files are copied to the server.";
// A file costs about as much time as this many bytes.
const FILE_BYTES = 20_000;
const zone = find("#upload");
let upload = null;
let isPlanning = false;

const size = (bytes) =>
  bytes < 1e9 ? `${number(Math.ceil(bytes / 1e6))} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

function draw(error = "") {
  const [status, bar] = [find("#upload-status"), find("progress", zone)];
  Object.assign(find(".problem", zone), { textContent: error, hidden: !error });
  find("#upload-pick").hidden = find("#upload-files").hidden = Boolean(upload);
  find("#upload-cancel").hidden = bar.hidden = !upload;
  find("#upload-retry").hidden = !(upload && error);
  if (!upload) return void (status.textContent = INVITATION);
  const { files, bytes, done } = upload;
  status.textContent =
    `Uploaded ${number(done.files)} of ${number(files.length)} files, ${size(done.bytes)} of ${size(bytes)}.` +
    (done.known ? ` Already there: ${number(done.known)}.` : "") +
    (done.waiting && !error ? " The connection broke. Trying again." : "");
  bar.max = bytes + files.length * FILE_BYTES;
  bar.value = done.bytes + done.files * FILE_BYTES;
}

async function carryOn(job) {
  const { signal } = job.cancelled;
  const done = (job.done = { files: 0, bytes: 0, known: 0, waiting: 0 });
  let drawing = null;
  const advance = (step) => {
    for (const part in done) done[part] += step[part] ?? 0;
    drawing ??= requestAnimationFrame(() => ((drawing = null), draw()));
  };
  try {
    draw();
    await send(job, signal, advance);
    await call("POST", `/api/v1${job.url}/scan`, undefined, signal);
    cancelAnimationFrame(drawing);
    upload = null;
    location.assign(job.url);
  } catch (error) {
    cancelAnimationFrame(drawing);
    if (!signal.aborted) draw(`The upload stopped. ${error.message}`);
  }
}

async function begin(read) {
  const onProgress = (count) => {
    find("#upload-status").textContent = `Looking through the files: ${number(count)} so far.`;
  };
  onProgress(0);
  const rules = await call("GET", `/api/v1${BASE ?? ""}/upload-rules`);
  const passedOver = new Set(rules.passed_over);
  const isPassedOver = (name) => passedOver.has(name) || name.startsWith("._");
  const isMedia = (path) => rules.media.some((end) => path.toLowerCase().endsWith(end));
  const found = await read(isPassedOver, onProgress);
  const wanted = found.filter(({ path }) => !path.split("/").some(isPassedOver));
  if (!wanted.some(({ path }) => BASE || isMedia(path))) {
    return draw("There are no images in that. Choose a folder that holds some.");
  }
  find("#upload-status").textContent = "Comparing with what is on the server.";
  const page = { top: zone.dataset.top, where: find("#upload-where")?.value, isMedia };
  const plan = await planFor(named(wanted), page);
  if (!plan) return draw();
  upload = { ...plan, bytes: bytesOf(plan.files), cancelled: new AbortController() };
  carryOn(upload);
}

async function take(read) {
  if (upload || isPlanning) return;
  isPlanning = true;
  await begin(read).catch((error) => draw(`That cannot be uploaded. ${error.message}`));
  isPlanning = false;
}

/** A dataset that was there before is scanned, since some of its files may have changed by now. */
function cancel() {
  const { cancelled, url, isNew } = upload;
  cancelled.abort();
  upload = null;
  draw();
  const ending = isNew ? call("DELETE", `/api/v1${url}`) : call("POST", `/api/v1${url}/scan`);
  ending.catch((error) => draw(error.message));
}

function start() {
  const folderPicker = find("input", zone);
  const filePicker = make("input", { type: "file", multiple: true, hidden: true });
  find("#upload-pick").after(make("button", { id: "upload-files" }, "Choose files"));
  folderPicker.after(filePicker);
  on("click", "#upload-pick", () => folderPicker.click());
  on("click", "#upload-files", () => filePicker.click());
  on("click", "#upload-retry", () => carryOn(upload));
  on("click", "#upload-cancel", cancel);
  on("change", "#upload input", (picker) => {
    const files = picked(picker.files);
    picker.value = "";
    take(() => files);
  });
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    // A file manager that is told "move" may delete the originals.
    event.dataTransfer.dropEffect = "copy";
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(dropped(event.dataTransfer));
  });
  addEventListener("beforeunload", (event) => upload && event.preventDefault());
  draw();
}

if (zone) start();

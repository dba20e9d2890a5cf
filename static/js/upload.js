// The drop zone: on the first page it makes a dataset, and on a dataset's page it adds to that.
import "./actions.js";
import { find, make, number, on } from "./dom.js";
import { dropped, named, picked } from "./dropped.js";
import { BASE, call } from "./requests.js";
import { bytesOf, send } from "./sending.js";

const INVITATION =
  "Drop a folder, a zip or a tar anywhere on this page. Images, videos and labels are copied to the server.";
// A file costs about as much time as this many bytes.
const FILE_BYTES = 20_000;
const zone = find("#upload");
let upload = null;

const size = (bytes) =>
  bytes < 1e9 ? `${number(Math.ceil(bytes / 1e6))} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

function draw(error = "") {
  const [status, bar] = [find("#upload-status"), find("progress", zone)];
  Object.assign(find(".problem", zone), { textContent: error, hidden: !error });
  find("#upload-pick").hidden = find("#upload-files").hidden = Boolean(upload);
  find("#upload-cancel").hidden = bar.hidden = !upload;
  find("#upload-retry").hidden = !(upload && error);
  if (!upload) return void (status.textContent = INVITATION);
  const { files, bytes, others, done } = upload;
  status.textContent =
    `Uploaded ${number(done.files)} of ${number(files.length)} files, ${size(done.bytes)} of ${size(bytes)}.` +
    (done.known ? ` Already there: ${number(done.known)}.` : "") +
    (others ? ` Passed over: ${number(others)}.` : "") +
    (done.waiting && !error ? " The connection broke. Trying again." : "");
  bar.max = bytes + files.length * FILE_BYTES;
  bar.value = done.bytes + done.files * FILE_BYTES;
}

/** The dataset that these same files went to before, or else a new one. */
async function datasetFor(job) {
  const newest = job.files.reduce((most, { file }) => Math.max(most, file.lastModified), 0);
  const key = `upload ${job.name} ${job.files.length} ${job.bytes} ${newest}`;
  const { items } = await call("GET", "/api/v1/datasets");
  let dataset = items.find(({ path }) => path === localStorage.getItem(key));
  dataset ??= await call("POST", "/api/v1/uploads", { name: job.name });
  localStorage.setItem(key, dataset.path);
  job.isNew = dataset.status === "uploading";
  return `/datasets/${dataset.id}`;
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
    job.url ??= await datasetFor(job);
    await send(job.url, job.files, signal, advance);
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
  if (upload) return;
  const tell = (count) => {
    find("#upload-status").textContent = `Looking through the files: ${number(count)} so far.`;
  };
  tell(0);
  const rules = await call("GET", `/api/v1${BASE ?? ""}/upload-rules`);
  const passedOver = new Set(rules.passed_over);
  const isPassedOver = (name) => passedOver.has(name) || name.startsWith("._");
  const endsIn = (ends, path) => ends.some((end) => path.toLowerCase().endsWith(end));
  const found = await read(isPassedOver, tell);
  const all = found.filter(({ path }) => !path.split("/").some(isPassedOver));
  const useful = [...rules.media, ...rules.texts];
  const wanted = all.filter(({ path }) => endsIn(useful, path));
  if (upload) return;
  if (!wanted.some(({ path }) => BASE || endsIn(rules.media, path))) {
    return draw("There are no images in that. Choose a folder that holds some.");
  }
  const { name, files: inside } = named(wanted);
  const files = BASE && name !== zone.dataset.top ? wanted : inside;
  const others = all.length - files.length;
  const cancelled = new AbortController();
  upload = { name, files, others, bytes: bytesOf(files), url: BASE, cancelled };
  carryOn(upload);
}

const take = (read) => begin(read).catch((error) => draw(`That cannot be read. ${error.message}`));

function cancel() {
  const { cancelled, url, isNew } = upload;
  cancelled.abort();
  upload = null;
  draw();
  if (isNew) call("DELETE", `/api/v1${url}`).catch((error) => draw(error.message));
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

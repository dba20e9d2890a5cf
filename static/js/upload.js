// The first page: uploading a folder in batches, each tried again if the connection drops.
import "./actions.js";
import { find, images, number, on } from "./dom.js";
import { dropped, picked } from "./dropped.js";
import { call } from "./requests.js";

const BATCH_FILES = 64;
const BATCH_BYTES = 64 * 2 ** 20;
const RETRY_AFTER_MS = [500, 2000, 5000];
const zone = find("#upload");
const [status, problem] = [find("#upload-status"), find(".problem", zone)];
const [bar, picker] = [find("progress", zone), find("input", zone)];
const invitation = status.textContent;
const extensions = new Set(zone.dataset.extensions.split(" "));
let upload = null;

const isImage = ({ path }) => extensions.has(path.slice(path.lastIndexOf(".")).toLowerCase());

function draw(error = "") {
  Object.assign(problem, { textContent: error, hidden: !error });
  find("#upload-pick").hidden = Boolean(upload);
  find("#upload-cancel").hidden = bar.hidden = !upload;
  find("#upload-retry").hidden = !(upload && error);
  status.textContent = invitation;
  if (!upload) return;
  const { sent, files, others } = upload;
  const passed = others ? ` Passed over, as not images: ${number(others)}.` : "";
  status.textContent = `Uploaded ${number(sent)} of ${images(files.length)}.${passed}`;
  Object.assign(bar, { max: files.length, value: sent });
}

function nextBatch({ files, sent }) {
  const form = new FormData();
  let bytes = 0;
  for (const { file, path } of files.slice(sent, sent + BATCH_FILES)) {
    if (bytes && bytes + file.size > BATCH_BYTES) break;
    bytes += file.size;
    form.append("files", file, "file");
    form.append("paths", path);
  }
  return form;
}

async function withRetries(send, signal) {
  for (const pause of RETRY_AFTER_MS) {
    try {
      return await send();
    } catch (error) {
      if (signal.aborted || error.status < 500) throw error;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
  return send();
}

async function carryOn(job) {
  const { signal } = job.cancelled;
  try {
    draw();
    job.url ??= `/datasets/${(await call("POST", "/api/v1/uploads", { name: job.name })).id}`;
    while (job.sent < job.files.length) {
      const form = nextBatch(job);
      await withRetries(() => call("POST", `/api/v1${job.url}/files`, form, signal), signal);
      job.sent += form.getAll("paths").length;
      draw();
    }
    await call("POST", `/api/v1${job.url}/scan`, undefined, signal);
    upload = null;
    location.assign(job.url);
  } catch (error) {
    if (!signal.aborted) draw(`The upload stopped. ${error.message}`);
  }
}

function begin({ name, files: all }) {
  if (upload) return;
  const files = all.filter(isImage);
  if (!files.length) return draw("There are no images in that. Choose a folder that holds some.");
  const others = all.length - files.length;
  upload = { name, files, others, sent: 0, cancelled: new AbortController() };
  carryOn(upload);
}

on("click", "#upload-pick", () => picker.click());
on("click", "#upload-retry", () => carryOn(upload));
on("click", "#upload-cancel", () => {
  const { cancelled, url } = upload;
  cancelled.abort();
  upload = null;
  draw();
  if (url) call("DELETE", `/api/v1${url}`).catch((error) => draw(error.message));
});
picker.addEventListener("change", () => {
  begin(picked(picker.files));
  picker.value = "";
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (!upload) status.textContent = "Looking through the folder…";
  dropped(event.dataTransfer).then(begin, (error) => draw(`That cannot be read. ${error.message}`));
});
addEventListener("beforeunload", (event) => upload && event.preventDefault());

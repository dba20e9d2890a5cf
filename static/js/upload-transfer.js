// Sending files to a dataset: small ones many at a time, large ones in chunks, and none twice.
import { isArchive } from "./upload-files.js";
import { call } from "./requests.js";

// The server holds a form's file in memory up to this size, so it is written to disk only once.
const SMALL_BYTES = 2 ** 20;
const [BATCH_FILES, BATCH_BYTES] = [100, 16 * 2 ** 20];
const CHUNK_BYTES = 16 * 2 ** 20;
const OFFERED_AT_ONCE = 2000;
// Of the six connections that a browser makes to a host.
const PARALLEL_REQUESTS = 3;
// Over a minute in all, in which a network or a server can come back.
const RETRY_AFTER_MS = [500, 2000, 5000, 10_000, 20_000, 30_000];

export const described = ({ file, path }) => ({
  path,
  size: file.size,
  modified: Math.max(0, file.lastModified),
});

async function withRetries(send, signal, advance) {
  for (const pause of RETRY_AFTER_MS) {
    try {
      return await send();
    } catch (error) {
      if (signal.aborted || (error.status && error.status < 500)) throw error;
      advance({ waiting: 1 });
      await new Promise((resolve) => setTimeout(resolve, pause));
      advance({ waiting: -1 });
    }
  }
  return send();
}

/** The steps that are left, in lists of which each is taken in order. */
async function plan({ files, order, resends }, request, advance) {
  const lists = [];
  let batch = [];
  const closeBatch = () => {
    if (batch.length) lists.push([formStep(batch)]);
    batch = [];
  };
  for (let start = 0; start < files.length; start += OFFERED_AT_ONCE) {
    const some = files.slice(start, start + OFFERED_AT_ONCE);
    const { offsets } = await request("POST", "file-offsets", { files: some.map(described) });
    some.forEach((each, at) => {
      if (resends) offsets[at] ??= 0;
      if (offsets[at] === null) return advance({ files: 1, bytes: each.file.size, known: 1 });
      // A form would change the line breaks in a name, and takes no order for an archive.
      if (each.file.size > SMALL_BYTES || isArchive(each.path) || /[\r\n]/.test(each.path)) {
        advance({ bytes: offsets[at] });
        return lists.push(chunkSteps(each, offsets[at], order));
      }
      if (batch.push(each) >= BATCH_FILES || bytesOf(batch) >= BATCH_BYTES) closeBatch();
    });
  }
  closeBatch();
  return lists;
}

export const bytesOf = (files) => files.reduce((sum, { file }) => sum + file.size, 0);

function formStep(batch) {
  const body = () => {
    const form = new FormData();
    for (const each of batch) {
      form.append("files", each.file, "file");
      form.append("paths", each.path);
      form.append("modified", String(described(each).modified));
    }
    return form;
  };
  return { method: "POST", path: "files", body, files: batch.length, bytes: bytesOf(batch) };
}

function chunkSteps(each, from, order) {
  const steps = [];
  for (let offset = from; !steps.at(-1)?.files; offset += CHUNK_BYTES) {
    const chunk = each.file.slice(offset, offset + CHUNK_BYTES);
    const path = `files?${new URLSearchParams({ ...described(each), ...order, offset })}`;
    const files = Number(offset + CHUNK_BYTES >= each.file.size);
    steps.push({ method: "PUT", path, body: () => chunk, files, bytes: chunk.size });
  }
  return steps;
}

/** `advance` is told of the files and bytes that have arrived, of files `known` before, and of
 * requests that are `waiting` to be tried again. */
export async function send(job, signal, advance) {
  const request = (method, path, body) =>
    withRetries(() => call(method, `/api/v1${job.url}/${path}`, body, signal), signal, advance);
  // First, so that a scan in between never finds a moved file in both places.
  if (job.nests) await request("POST", "nesting");
  while (job.removals.length) {
    await request("POST", "file-removals", { paths: job.removals.slice(-OFFERED_AT_ONCE) });
    job.removals.splice(-OFFERED_AT_ONCE);
  }
  const lists = (await plan(job, request, advance)).values();
  let failure = null;
  const lane = async () => {
    for (const steps of lists) {
      for (const step of steps) {
        if (failure) return;
        await request(step.method, step.path, step.body());
        advance(step);
      }
    }
  };
  const lanes = Array.from({ length: PARALLEL_REQUESTS }, () => lane().catch((error) => (failure ??= error)));
  await Promise.all(lanes);
  if (failure) throw failure;
}

// The files that were dropped or picked, as [{ file, path }].
const LOOSE_FILES = "Uploaded images";
const ARCHIVE = /\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2|txz)$/i;

export const isArchive = (path) => ARCHIVE.test(path);

const fileOf = async (entry) => ({
  file: await new Promise(entry.file.bind(entry)),
  path: entry.fullPath.slice(1),
});

/** One folder at a time: with all of them at once, the page would stop answering. */
async function* filesUnder(entries, isPassedOver) {
  const wanted = entries.filter(({ name }) => !isPassedOver(name));
  yield await Promise.all(wanted.filter(({ isFile }) => isFile).map(fileOf));
  for (const folder of wanted.filter(({ isDirectory }) => isDirectory)) {
    const reader = folder.createReader();
    // A folder's entries come a hundred at a time.
    for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
      yield* filesUnder(some, isPassedOver);
    }
  }
}

/** The `kind` of a drop, and its name: that of one folder, which is its top, or of one archive. */
export function named(files) {
  const top = `${files[0].path.split("/")[0]}/`;
  if (!files.every(({ path }) => path.startsWith(top))) {
    if (files.length > 1 || !isArchive(files[0].path)) return { kind: "several", name: LOOSE_FILES, files };
    return { kind: "archive", name: files[0].path.replace(ARCHIVE, "") || LOOSE_FILES, files };
  }
  const inside = files.map(({ file, path }) => ({ file, path: path.slice(top.length) }));
  return { kind: "folder", name: top.slice(0, -1), files: inside };
}

export const picked = (files) =>
  [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

/** Takes hold of a drop, which ends with its event, and gives the function that reads it. */
export function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const found = entries.length ? [] : picked(transfer.files);
  return async (isPassedOver, onProgress) => {
    for await (const some of filesUnder(entries, isPassedOver)) {
      found.push(...some);
      onProgress(found.length);
    }
    return found;
  };
}

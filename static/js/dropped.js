// The files that were dropped or picked, as { name, files: [{ file, path }] }.
const LOOSE_FILES = "Uploaded images";

async function* filesUnder(entry) {
  if (entry.isFile) {
    yield { file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) };
    return;
  }
  const reader = entry.createReader();
  // A folder's entries come a hundred at a time.
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const child of some) yield* filesUnder(child);
  }
}

/** One folder gives the dataset its name, and is its top. */
function named(files) {
  const top = `${files[0]?.path.split("/")[0]}/`;
  if (!files.length || !files.every(({ path }) => path.startsWith(top))) {
    return { name: LOOSE_FILES, files };
  }
  const inside = files.map(({ file, path }) => ({ file, path: path.slice(top.length) }));
  return { name: top.slice(0, -1), files: inside };
}

export const picked = (files) =>
  named([...files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return picked(transfer.files);
  const files = [];
  for (const entry of entries) for await (const each of filesUnder(entry)) files.push(each);
  return named(files);
}

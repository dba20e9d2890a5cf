// Which tiles are selected: some by id, or all that the filter matches, however many that is.
import { askText } from "./dialogs.js";
import { boxes, find, findAll, images, number, on } from "./dom.js";
import { BASE, call } from "./requests.js";
import { save, saves } from "./saving.js";

const isOwner = document.body.dataset.role === "owner";
// By the id of the tile's image or box, the id of its image.
const chosen = new Map();
// Once everything is selected: the server's count, and its token for exactly those images.
let everything = null;
// The tiles that were then taken out of it again.
const excepted = new Set();

export const filter = () => JSON.parse(find("#listing").dataset.filter ?? "null");
const areBoxes = () => "ofBoxes" in find("#listing").dataset;
const idOf = (tile) => Number(tile.dataset.box ?? tile.dataset.image);
const matching = () => findAll(".tile:not(.lapsed)");

export const count = () => (everything ? (everything.box_count ?? everything.image_count) - excepted.size : chosen.size);
export const has = (tile) =>
  everything ? !tile.matches(".lapsed") && !excepted.has(idOf(tile)) : chosen.has(idOf(tile));

export function paint() {
  for (const tile of findAll(".tile")) {
    const selected = String(has(tile));
    if (tile.ariaSelected !== selected) tile.ariaSelected = selected;
  }
  find("#selection").hidden = !count();
  const words = everything && !excepted.size ? `All ${number(count())} that match` : `${number(count())} selected`;
  find("#selected").textContent = words;
  const total = Number(find("#total")?.dataset.total ?? 0);
  const offer = { hidden: !isOwner || count() >= total, textContent: `Select all ${number(total)}` };
  Object.assign(find("#select-rest"), offer);
  for (const button of findAll("[data-in-group]")) button.hidden = !filter()?.group || Boolean(everything);
}

export function set(tiles, selected) {
  for (const tile of tiles) {
    if (!everything) chosen[selected ? "set" : "delete"](idOf(tile), Number(tile.dataset.image));
    else if (!tile.matches(".lapsed")) excepted[selected ? "delete" : "add"](idOf(tile));
  }
  if (count()) paint();
  else clear();
}

export function clear() {
  chosen.clear();
  excepted.clear();
  everything = null;
  paint();
}

export async function selectAll() {
  // Only an owner acts on a filter. Others select what they have been shown.
  if (!filter() || !isOwner) return set(matching(), true);
  everything = await saves.add(() => call("POST", areBoxes() ? "box-selections" : "selections", { filter: filter() }));
  chosen.clear();
  excepted.clear();
  paint();
}

export function target() {
  const which = everything
    ? { filter: filter(), match: everything.match, except_ids: [...excepted] }
    : { [areBoxes() ? "box_ids" : "image_ids"]: [...chosen.keys()] };
  const pictures = findAll(".tile[aria-selected=true] img[src]").map((image) => image.src);
  if (!areBoxes()) return { images: which, label: images(count()), pictures };
  const image_ids = [...new Set(chosen.values())];
  const ofImages = everything ? null : { images: { image_ids }, label: images(image_ids.length), pictures };
  return { boxes: which, label: boxes(count()), pictures, ofImages };
}

on("click", "#queue-these", async () => {
  const { images, label } = target();
  const view = new URLSearchParams(location.search);
  const order = { sort: view.get("sort") ?? undefined, descending: view.get("descending") === "true" };
  const name = await askText(`A queue of ${label}`, { placeholder: "Its name", required: true, maxLength: 200 }, "Make queue");
  const queue = name && (await save(() => call("POST", "queues", { ...images, ...order, name }), { leaving: true }));
  if (queue) location.assign(`${BASE}/queues/${queue.id}`);
});

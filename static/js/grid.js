// The grid of tiles: their size, the one in focus, selecting, and deciding.
import { BOX_KEYS, IMAGE_KEYS, registerView } from "./deciding.js";
import { clamp, find, findAll, on } from "./dom.js";
import { bind, enqueue } from "./keys.js";
import { onRender } from "./refresh.js";
import { findAlike } from "./search.js";
import * as selection from "./selection.js";
import { itemAfter, itemsAround } from "./listing.js";
import { chooseTag } from "./tagging.js";
import { itemTarget } from "./targets.js";
import { hooks, returnTo, view } from "./viewer.js";

// Each divides a sheet of 120, so sheets join without a gap and can be laid out on their own.
const COLUMNS = [2, 3, 4, 5, 6, 8, 10, 12, 15, 20];
const USUAL_TILE_PX = 180;
const main = find("main");
let listing, current, anchor, columns;

function layOut() {
  const wanted = main.clientWidth / Number(localStorage.getItem("tile") ?? USUAL_TILE_PX);
  columns = COLUMNS.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
  main.style.setProperty("--columns", columns);
  main.style.setProperty("--tile", `${main.clientWidth / columns}px`);
  main.toggleAttribute("data-ui-dense", main.clientWidth / columns < 110);
}

function resize(steps) {
  const next = COLUMNS[clamp(COLUMNS.indexOf(columns) + steps, 0, COLUMNS.length - 1)];
  localStorage.setItem("tile", String(main.clientWidth / next));
  layOut();
  if (document.activeElement === current) current.scrollIntoView({ block: "nearest" });
}

/** The choice lasts for the tab, and for tiles of images only: a crop without its box can mislead. */
function showOutlines(shown) {
  main.toggleAttribute("data-ui-plain", !shown);
  if (!find("[data-of-boxes]")) sessionStorage.setItem("outlines", String(shown));
}

function makeCurrent(tile) {
  if (current) current.tabIndex = -1;
  current = tile;
  if (tile) tile.tabIndex = 0;
}

function focus(tile) {
  makeCurrent(tile);
  tile.focus({ preventScroll: true });
  tile.scrollIntoView({ block: "nearest" });
}

const isEntered = () => document.activeElement === current;

async function tileInRow(direction) {
  if (!listing.matches(".scenes")) return itemAfter(current, direction * columns);
  const scene = await itemAfter(current.closest(".scene"), direction, ".scene");
  return scene && find(".tile", scene);
}

async function move(next, selecting) {
  const from = current;
  focus((isEntered() && (await next())) || current);
  if (selecting) selection.set(between(from, current), true);
}

function between(first, last) {
  const tiles = itemsAround(last);
  const ends = [tiles.indexOf(first), tiles.indexOf(last)].sort((a, b) => a - b);
  return tiles.slice(Math.max(ends[0], 0), ends[1] + 1);
}

function toggle(tile) {
  anchor = tile;
  selection.set([tile], !selection.has(tile));
}

/** Returns the way back. */
function focusAgain(tile) {
  const before = current;
  if (tile.matches(".tile") && tile.isConnected) focus(tile);
  return () => before?.isConnected && focus(before);
}

function chosen() {
  const tile = selection.count() ? (find(".tile[aria-selected=true]") ?? current) : current;
  const recall = () => returnTo(tile);
  return selection.count() ? { ...selection.target(), recall } : itemTarget(tile, recall);
}

// On the selection, or else on the tile in focus, and then on to the next.
const grid = {
  within: "#selection",
  target: () => (selection.count() || isEntered() ? chosen() : focus(current)),
  moveOn: () => (selection.count() ? selection.clear() : move(() => itemAfter(current, 1))),
};

const chooseOther = () => chooseTag(chosen(), selection.clear);

const commands = {
  "select-all": selection.selectAll,
  "select-none": selection.clear,
  smaller: () => resize(1),
  larger: () => resize(-1),
  outlines: () => showOutlines(main.hasAttribute("data-ui-plain")),
  tag: chooseOther,
  alike: () => findAlike(selection.count() ? findAll(".tile[aria-selected=true]") : [current]),
};
const moves = {
  ArrowLeft: () => itemAfter(current, -1),
  ArrowRight: () => itemAfter(current, 1),
  ArrowUp: () => tileInRow(-1),
  ArrowDown: () => tileInRow(1),
};
const keys = {
  Space: () => (isEntered() ? toggle(current) : focus(current)),
  Enter: () => view(current),
  Escape: selection.clear,
  "Ctrl+a": selection.selectAll,
  ...registerView(grid, find("[data-of-boxes]") ? { ...IMAGE_KEYS, ...BOX_KEYS } : IMAGE_KEYS),
  b: commands.outlines,
  t: chooseOther,
  m: commands.alike,
  "-": commands.smaller,
  "+": commands.larger,
  "=": commands.larger,
};
for (const [key, next] of Object.entries(moves)) {
  keys[key] = () => move(next, false);
  keys[`Shift+${key}`] = () => move(next, true);
}

export function start() {
  hooks.focus = focusAgain;
  bind("page", keys, () => current);
  on("click", "[data-command]", ({ dataset }) => enqueue(commands[dataset.command]));
  on("click", ".tile", (tile, event) => {
    makeCurrent(tile);
    if (event.target.matches(".enlarge")) view(tile);
    else if (event.shiftKey && anchor) selection.set(between(anchor, tile), true);
    else toggle(tile);
  });
  on("dblclick", ".tile", view);
  new ResizeObserver(() => requestAnimationFrame(layOut)).observe(main);
  layOut();
  showOutlines(Boolean(find("[data-of-boxes]")) || sessionStorage.getItem("outlines") !== "false");
  onRender(() => {
    if (listing !== find("#listing")) {
      listing = find("#listing");
      anchor = null;
      makeCurrent(find(".tile"));
      selection.clear();
    } else if (selection.count()) selection.paint();
  });
}

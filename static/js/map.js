// The map: its points, the pictures over them, the one under the pointer, and the lasso.
import { coalesced } from "./async.js";
import { warnNotLoaded } from "./connection.js";
import { clamp, find, findAll, make, on } from "./dom.js";
import { refresh, visit } from "./refresh.js";
import { API, BASE, bytes, call } from "./requests.js";
import { Scatter, SIDE } from "./scatter.js";

const REACH_PX = 14;
// A shorter drag is a click.
const LEAST_DRAG_PX = 5;
// Enough for any shape that a hand draws, and few enough for a URL.
const MOST_CORNERS = 80;
const PICTURE_PX = 56;
// Pictures are asked for only when the pointer, or the map, has rested this long.
const REST_MS = 40;
const ZOOM_STEP = 1.6;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("#map canvas"));
let scatter, points, loadedVersion, frame, lasso, hovering, resting;
// What stands in each square of the map while pictures are shown, and the pictures by image id.
let mosaic = { side: 0, squares: [], pictures: new Map() };

const state = () => find("#map-state").dataset;
const thumbnail = (at) => `${API}/images/${scatter.ids[at]}/thumbnail?v=scan${state().scan}`;
const colourOf = (element) => getComputedStyle(element).backgroundColor.match(/\d+/g).slice(0, 3).map(Number);
const showsPictures = () => find("#map-pictures").ariaPressed === "true";

function drawPictures(colours) {
  const { context } = scatter;
  const side = mosaic.side * scatter.scale;
  for (const { at, column, row } of mosaic.squares) {
    const picture = mosaic.pictures.get(scatter.ids[at]);
    if (!picture?.naturalWidth) continue;
    const [left, top] = scatter.toScreen(column * mosaic.side, row * mosaic.side);
    const fit = (side - 6) / Math.max(picture.naturalWidth, picture.naturalHeight);
    const [width, height] = [picture.naturalWidth * fit, picture.naturalHeight * fit];
    const [x, y] = [left + (side - width) / 2, top + (side - height) / 2];
    context.fillStyle = `rgb(${colours[scatter.codes[at]]})`;
    context.fillRect(x - 2, y - 2, width + 4, height + 4);
    context.drawImage(picture, x, y, width, height);
  }
}

function drawOutline(corners) {
  const { context } = scatter;
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(...scatter.toScreen(x, y));
  context.closePath();
  Object.assign(context, { strokeStyle: getComputedStyle(canvas).color, lineWidth: 1.5, lineJoin: "round" });
  context.stroke();
}

function chosenArea() {
  const numbers = new URLSearchParams(location.search).get("area")?.split(",").map(Number) ?? [];
  return numbers.flatMap((x, at) => (at % 2 ? [] : [[x, numbers[at + 1]]]));
}

function draw() {
  frame = null;
  const swatches = findAll("#legend .swatch");
  const colours = swatches.map(colourOf);
  const faded = colourOf(find("#faded"));
  // Under the pictures, coloured points would only be clutter.
  scatter.draw(showsPictures() ? [] : colours, faded, swatches.findIndex((each) => each.matches(".tone-none, .stays")));
  if (showsPictures()) drawPictures(colours);
  drawOutline(lasso ?? chosenArea());
  for (const pin of findAll("#map .pin")) {
    const [left, top] = scatter.toScreen(Number(pin.dataset.x), Number(pin.dataset.y));
    // Above the middle, or it would hide a small island.
    pin.style.translate = `calc(${left}px - 50%) calc(${top}px - 140%)`;
  }
}

const redraw = () => (frame ??= requestAnimationFrame(draw));

function choosePictures() {
  if (!showsPictures()) return;
  const side = PICTURE_PX / scatter.scale;
  const squares = scatter.onePerSquare(side);
  const pictureOf = (at) => mosaic.pictures.get(scatter.ids[at]) ?? make("img", { src: thumbnail(at), onload: redraw });
  mosaic = { side, squares, pictures: new Map(squares.map(({ at }) => [scatter.ids[at], pictureOf(at)])) };
  redraw();
}

function moved() {
  clearTimeout(resting);
  resting = setTimeout(choosePictures, 4 * REST_MS);
  hover(null);
  redraw();
}

const load = coalesced(async () => {
  const { version, query } = state();
  if (find("#start-map")) await call("POST", "map").then(() => void refresh());
  if (!version) return scatter.load(new ArrayBuffer(0), new ArrayBuffer(0));
  const wanted = [version === loadedVersion ? points : bytes(`${BASE}/map/points`), bytes(`${BASE}/map/colours?${query}`)];
  const [places, codes] = await Promise.all(wanted);
  // A scan that ended in between has the page drawn again.
  if (places.byteLength !== 8 * codes.byteLength) return;
  [points, loadedVersion] = [places, version];
  scatter.load(places, codes);
  canvas.dataset.points = String(codes.byteLength);
});

/** The picture that is shown there, or else the nearest point. */
function pointAt({ offsetX, offsetY }) {
  const [column, row] = scatter.toMap(offsetX, offsetY).map((each) => Math.floor(each / mosaic.side));
  const square = showsPictures() && mosaic.squares.find((each) => each.column === column && each.row === row);
  return square ? square.at : scatter.nearest(offsetX, offsetY, REACH_PX);
}

function hover(event) {
  const [preview, at] = [find("#preview"), event ? pointAt(event) : -1];
  clearTimeout(hovering);
  preview.hidden = at < 0;
  canvas.classList.toggle("pointing", at >= 0);
  if (at < 0) return;
  const beside = (offset, room, size) => (offset + 16 + size > room ? offset - 16 - size : offset + 16);
  const [left, top] = [beside(event.offsetX, scatter.width, preview.offsetWidth), beside(event.offsetY, scatter.height, preview.offsetHeight)];
  preview.style.translate = `${left}px ${top}px`;
  if (find("img", preview)?.getAttribute("src") === thumbnail(at)) return;
  preview.replaceChildren();
  const label = findAll("#legend li")[scatter.codes[at] & 127]?.textContent.trim();
  hovering = setTimeout(() => preview.append(make("img", { src: thumbnail(at), alt: "" }), label ? make("span", { className: "badge" }, label) : ""), REST_MS);
}

/** An empty list takes the lasso away. */
function choose(corners) {
  const query = new URLSearchParams(location.search);
  const step = Math.ceil(corners.length / MOST_CORNERS);
  const kept = corners.filter((_, at) => at % step === 0).flat();
  for (const part of ["area", "cluster"]) query.delete(part);
  if (kept.length >= 6) query.set("area", String(kept.map((each) => clamp(Math.round(each), 0, SIDE - 1))));
  return visit(`${location.pathname}?${String(query).replaceAll("%2C", ",")}`);
}

function click(event) {
  const at = pointAt(event);
  // The large view opens whatever the URL names.
  if (at >= 0) location.hash = `image=${scatter.ids[at]}`;
  else if (/[?&](area|cluster)=/.test(location.search)) choose([]);
}

function drag(down) {
  const pans = down.shiftKey || down.button > 0 || find("#map-pan").ariaPressed === "true";
  const released = new AbortController();
  const listen = (type, handle) => canvas.addEventListener(type, handle, { signal: released.signal });
  const corners = [scatter.toMap(down.offsetX, down.offsetY)];
  let [last, isDrag] = [down, false];
  canvas.setPointerCapture(down.pointerId);
  listen("pointermove", (event) => {
    isDrag ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > LEAST_DRAG_PX;
    if (!isDrag) return;
    if (pans) scatter.pan(event.clientX - last.clientX, event.clientY - last.clientY);
    else (lasso = corners).push(scatter.toMap(event.offsetX, event.offsetY));
    last = event;
    moved();
  });
  listen("pointerup", (event) => (isDrag ? pans || choose(corners) : down.button || click(event)));
  listen("lostpointercapture", () => {
    released.abort();
    lasso = null;
    redraw();
  });
}

export function start() {
  scatter = new Scatter(canvas);
  const update = () => load().then(moved, warnNotLoaded);
  canvas.addEventListener("pointerdown", drag);
  canvas.addEventListener("pointermove", (event) => event.buttons || hover(event));
  canvas.addEventListener("pointerleave", () => hover(null));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    scatter.zoomBy(ZOOM_STEP ** (-event.deltaY / 150), event.offsetX, event.offsetY);
    moved();
  }, { passive: false });
  on("click", "[data-map-zoom]", ({ dataset }) => (scatter.zoomBy(ZOOM_STEP ** Number(dataset.mapZoom)), moved()));
  on("click", "#map-pictures, #map-pan", (button) => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    moved();
  });
  // A cluster in the list lights its number on the map.
  for (const type of /** @type {const} */ (["pointerover", "focusin"])) {
    on(type, "body", (_, { target }) => {
      const number = target.closest("[data-cluster]")?.getAttribute("data-cluster");
      for (const pin of findAll("#map .pin")) pin.toggleAttribute("data-ui-lit", pin.textContent === number);
    });
  }
  on("click", "#theme", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  new ResizeObserver(() => (scatter.resize(), draw(), moved())).observe(canvas);
  document.addEventListener("refreshed", update);
  update();
}

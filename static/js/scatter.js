// Points on a canvas, with zoom and pan. It writes pixels itself, which stays quick at a million.
import { clamp } from "./dom.js";

// As in layout.py and pages/image_map.py.
export const SIDE = 4096;
const FADED = 128;
const MARGIN_PX = 24;
const MOST_ZOOM = 64;
// Up to this many in sight are drawn as smooth circles.
const FEW = 4000;

export class Scatter {
  ids = new Uint32Array();
  x = new Uint16Array();
  y = new Uint16Array();
  codes = new Uint8Array();
  width = 1;
  height = 1;
  zoom = 1;
  #centre = [SIDE / 2, SIDE / 2];
  #image = null;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.resize();
  }

  resize() {
    [this.width, this.height] = [Math.max(1, this.canvas.clientWidth), Math.max(1, this.canvas.clientHeight)];
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.#image = this.context.createImageData(this.canvas.width, this.canvas.height);
  }

  load(points, codes) {
    const count = codes.byteLength;
    this.ids = new Uint32Array(points, 0, count);
    [this.x, this.y] = [4, 6].map((bytes) => new Uint16Array(points, bytes * count, count));
    this.codes = new Uint8Array(codes);
  }

  /** Screen pixels for each unit of the map. */
  get scale() {
    return (this.zoom * Math.max(1, Math.min(this.width, this.height) - 2 * MARGIN_PX)) / SIDE;
  }

  toScreen(x, y) {
    return [(x - this.#centre[0]) * this.scale + this.width / 2, (y - this.#centre[1]) * this.scale + this.height / 2];
  }

  toMap(left, top) {
    return [(left - this.width / 2) / this.scale + this.#centre[0], (top - this.height / 2) / this.scale + this.#centre[1]];
  }

  pan(right, down) {
    this.#centre = [right, down].map((moved, axis) => clamp(this.#centre[axis] - moved / this.scale, 0, SIDE));
  }

  /** What is at that place on the screen stays there. */
  zoomBy(factor, left = this.width / 2, top = this.height / 2) {
    const [x, y] = this.toMap(left, top);
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    const [movedLeft, movedTop] = this.toScreen(x, y);
    this.pan(left - movedLeft, top - movedTop);
    if (this.zoom === 1) this.#centre = [SIDE / 2, SIDE / 2];
  }

  /** The index of the nearest point within so many pixels, or -1. */
  nearest(left, top, reach) {
    const [{ x, y }, [atX, atY]] = [this, this.toMap(left, top)];
    let [found, least] = [-1, (reach / this.scale) ** 2];
    for (let at = 0; at < x.length; at++) {
      const distance = (x[at] - atX) ** 2 + (y[at] - atY) ** 2;
      if (distance < least) [found, least] = [at, distance];
    }
    return found;
  }

  /** For each square of the map in sight, the point that matches and is nearest to its middle. */
  onePerSquare(side) {
    const { x, y, codes } = this;
    const [[left, top], [right, bottom]] = [this.toMap(0, 0), this.toMap(this.width, this.height)];
    const [across, squares] = [Math.ceil(SIDE / side), new Map()];
    for (let at = 0; at < x.length; at++) {
      if (codes[at] >= FADED || x[at] < left - side || x[at] > right + side || y[at] < top - side || y[at] > bottom + side) continue;
      const [column, row] = [Math.floor(x[at] / side), Math.floor(y[at] / side)];
      const off = (x[at] / side - column - 0.5) ** 2 + (y[at] / side - row - 0.5) ** 2;
      if (off < (squares.get(row * across + column)?.off ?? 1)) squares.set(row * across + column, { at, off, column, row });
    }
    return [...squares.values()];
  }

  /** Colours are [red, green, blue]. Faded points go underneath, and then those of code `under`. */
  draw(colours, faded, under) {
    const ratio = this.canvas.width / this.width;
    const [scale, [left, top]] = [this.scale * ratio, this.toScreen(0, 0).map((each) => each * ratio)];
    const { x, y, codes, context } = this;
    const { width, height } = this.canvas;
    const density = x.length / this.zoom ** 2;
    const radius = ratio * clamp(0.22 * Math.min(this.width, this.height) / Math.sqrt(density), 0.5, 4.5);
    const side = Math.max(1, Math.round(1.8 * radius));
    const pixels = new Uint32Array(this.#image.data.buffer).fill(0);
    const colourOf = (code) => (code >= FADED ? faded : (colours[code] ?? faded));
    const packed = Uint32Array.from({ length: 256 }, (_, code) => colourOf(code).reduceRight((sum, part) => (sum << 8) | part, 255));
    const layers = Uint8Array.from({ length: 256 }, (_, code) => (code >= FADED ? 0 : code === under ? 1 : 2));
    // A pixel's layer is kept in its alpha, as 253 to 255, so that one pass over the points will do.
    const few = [];
    for (let at = 0; at < x.length; at++) {
      const column = (x[at] * scale + left - side / 2) | 0;
      const row = (y[at] * scale + top - side / 2) | 0;
      if (column < 0 || row < 0 || column + side > width || row + side > height) continue;
      if (few.length <= FEW) few.push(at);
      const alpha = 253 + layers[codes[at]];
      const colour = (packed[codes[at]] & 0xffffff) | (alpha << 24);
      for (let line = row * width + column, end = line + side * width; line < end; line += width) {
        for (let pixel = line; pixel < line + side; pixel++) if (pixels[pixel] >>> 24 <= alpha) pixels[pixel] = colour;
      }
    }
    context.resetTransform();
    if (few.length > FEW) context.putImageData(this.#image, 0, 0);
    else {
      context.clearRect(0, 0, width, height);
      for (const at of few.sort((a, b) => layers[codes[a]] - layers[codes[b]])) {
        context.fillStyle = `rgb(${colourOf(codes[at])})`;
        context.beginPath();
        context.arc(x[at] * scale + left, y[at] * scale + top, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
    context.scale(ratio, ratio);
  }
}

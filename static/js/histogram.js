// The marked part of a histogram, as macros.html draws it.
import { find } from "./dom.js";

const WIDTH = 1000;

/** `low` and `high` are shares of the chart's width. */
export function mark(within, low, high) {
  const marked = find("svg.marked", within);
  const [x, width] = [low * WIDTH, Math.max(0, high - low) * WIDTH];
  marked.setAttribute("x", String(x));
  marked.setAttribute("width", String(width));
  marked.setAttribute("viewBox", `${x} 0 ${width} 100`);
}

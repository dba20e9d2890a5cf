// The gallery's search, ranking and brushes. Each only changes the URL, and the page follows it.
import { clamp, find, findAll, on } from "./dom.js";
import { mark } from "./histogram.js";
import { bind } from "./keys.js";
import { visit, onRender } from "./refresh.js";

const TYPING_PAUSE_MS = 200;
// A shorter drag is a click, which takes the range away.
const LEAST_DRAG_PX = 4;
let typing;

const query = () => new URLSearchParams(location.search);

function change(edit, options) {
  const wanted = query();
  edit(wanted);
  visit(`${location.pathname}?${String(wanted).replaceAll("%3A", ":")}`, options);
}

const setPart = (name, value, options) =>
  change((wanted) => (value ? wanted.set(name, value) : wanted.delete(name)), options);

const setSort = (name) =>
  change((wanted) => {
    // A likeness, whose name has a colon, is ranked from the top. Nothing else is by default.
    if (wanted.get("sort")?.includes(":")) wanted.delete("descending");
    wanted.set("sort", name);
  });

const rangeOf = (name) => query().getAll("range").find((term) => term.split(":").slice(0, -2).join(":") === name);

function setRange(name, ends) {
  change((wanted) => {
    wanted.delete("range", rangeOf(name) ?? "");
    if (ends.some(Boolean)) wanted.append("range", [name, ...ends].join(":"));
  });
}

/** Between a brush's values and shares of its width. */
function scaleOf({ dataset }) {
  const [there, back] = "logarithmic" in dataset ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = [there(dataset.low), there(dataset.high)];
  // Enough decimals to tell the steps of a drag apart.
  const decimals = (value) => clamp(3 - Math.floor(Math.log10(value)), 0, 12);
  return {
    share: (value) => clamp((there(value) - low) / (high - low) || 0, 0, 1),
    value(share) {
      const value = back(low + share * (high - low));
      const span = "logarithmic" in dataset ? value : (high - low) * 1.001;
      return String(Number(value.toFixed(decimals(span))));
    },
  };
}

function paint(brush, ends) {
  const { share } = scaleOf(brush);
  const [low, high] = [ends[0] ? share(ends[0]) : 0, ends[1] ? share(ends[1]) : 1];
  // A range of one value still shows.
  mark(brush, low, ends.some(Boolean) ? Math.max(high, low + 0.01) : 0);
  findAll("input", brush).forEach((input, end) => {
    if (input !== document.activeElement) input.value = ends[end];
  });
}

function drag(plot, down) {
  const brush = plot.closest(".brush");
  const box = plot.getBoundingClientRect();
  const ends = (event) => {
    if (Math.abs(event.clientX - down.clientX) < LEAST_DRAG_PX) return ["", ""];
    const shares = [down, event].map((each) => (each.clientX - box.x) / box.width);
    // Past either edge the range is open, so that rounding cannot drop the very last image.
    const open = (share) => (share <= 0.005 || share >= 0.995 ? "" : scaleOf(brush).value(share));
    return shares.sort((a, b) => a - b).map(open);
  };
  const released = new AbortController();
  const listen = (type, handle) => plot.addEventListener(type, handle, { signal: released.signal });
  plot.setPointerCapture(down.pointerId);
  listen("pointermove", (event) => paint(brush, ends(event)));
  listen("pointerup", (event) => setRange(brush.dataset.name, ends(event)));
  listen("lostpointercapture", () => released.abort());
}

function showQuery() {
  for (const brush of findAll(".brush")) {
    paint(brush, rangeOf(brush.dataset.name)?.split(":").slice(-2) ?? ["", ""]);
  }
  const usual = find("#sort option").value;
  find("#sort").value = query().get("sort") ?? usual;
  // A phrase that cannot be answered yet is not among the options.
  find("#sort").value ||= usual;
  if (!typing) find("#search").value = query().get("search") ?? "";
}

export function start() {
  on("input", "#search", (input) => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      typing = null;
      setPart("search", input.value, { replace: query().has("search") });
    }, TYPING_PAUSE_MS);
  });
  on("change", "#sort", (select) => setSort(select.value));
  on("click", "[data-sort]", (button) => setSort(button.dataset.sort));
  on("pointerdown", ".brush .plot", drag);
  on("change", ".brush", (brush) =>
    setRange(brush.dataset.name, findAll("input", brush).map((input) => input.value)),
  );
  on("click", "#show-filters", () => find("#filters").classList.toggle("shown"));
  bind("page", {
    "/"() {
      find("#filters").classList.add("shown");
      find("#search").focus();
    },
  });
  onRender(showQuery);
}

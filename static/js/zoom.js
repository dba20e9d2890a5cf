// Zoom and pan for every pane in a dialog at once, so that a copy moves with its keeper.
import { clamp, find } from "./dom.js";

// In screen pixels for each pixel of the image.
const MOST = 32;
const CRISP_FROM = 2;
const STEP = 1.5;
const PAN_PX = 80;

export class Zoom {
  #scale = 1;
  #x = 0;
  #y = 0;
  #width = 1;
  #centre = null;
  #pointers = new Map();

  constructor(dialog) {
    this.dialog = dialog;
    const onPane = (type, handle) => {
      const listener = (event) => event.target.closest(".pane") && handle(event);
      dialog.addEventListener(type, listener, { passive: false });
    };
    onPane("wheel", (event) => {
      event.preventDefault();
      this.#zoomTo(this.#scale * STEP ** (-event.deltaY / 150), event);
    });
    onPane("dblclick", (event) => this.toggle(event));
    onPane("pointerdown", (event) => {
      event.target.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    });
    onPane("pointermove", (event) => this.#follow(event));
    for (const type of ["pointerup", "pointercancel"]) {
      dialog.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
    // After a click, Space should still zoom and not press that button again.
    dialog.addEventListener("click", (event) => event.detail && find("h2", dialog).focus());
    dialog.addEventListener("close", () => (this.#scale = 1));
  }

  get keys() {
    const closer = () => this.#zoomTo(this.#scale * STEP);
    return {
      Space: () => this.toggle(),
      "+": closer,
      "=": closer,
      "-": () => this.#zoomTo(this.#scale / STEP),
      "Shift+ArrowLeft": () => this.#pan(PAN_PX, 0),
      "Shift+ArrowRight": () => this.#pan(-PAN_PX, 0),
      "Shift+ArrowUp": () => this.#pan(0, PAN_PX),
      "Shift+ArrowDown": () => this.#pan(0, -PAN_PX),
    };
  }

  /** A new image keeps the zoom, so that one detail can be followed through a burst.
   * With a `centre`, as shares of its sides, that point is what the zoom keeps in sight. */
  show(width, height, centre = null) {
    this.#width = width;
    this.#centre = centre;
    this.dialog.style.setProperty("--ratio", width / height);
    this.#recentre();
  }

  #recentre() {
    const { offsetWidth, offsetHeight } = find(".frame", this.dialog);
    const offsetOf = (side, axis) => (0.5 - this.#centre[axis]) * side * this.#scale;
    if (this.#centre) [this.#x, this.#y] = [offsetWidth, offsetHeight].map(offsetOf);
    this.#pan(0, 0);
  }

  toggle(at) {
    this.#zoomTo(this.#scale === 1 ? this.#realScale : 1, at);
  }

  get #realScale() {
    return this.#width / devicePixelRatio / find(".frame", this.dialog).offsetWidth;
  }

  #zoomTo(wanted, at) {
    const real = this.#realScale;
    const scale = clamp(wanted, Math.min(1, real), Math.max(2, MOST * real));
    const pane = at?.target.closest(".pane").getBoundingClientRect();
    const x = at ? at.clientX - pane.x - pane.width / 2 : 0;
    const y = at ? at.clientY - pane.y - pane.height / 2 : 0;
    const growth = 1 - scale / this.#scale;
    this.#scale = scale;
    if (!at && this.#centre) return this.#recentre();
    this.#pan((x - this.#x) * growth, (y - this.#y) * growth);
  }

  /** One pointer drags, and two pinch. */
  #follow(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (!other) return this.#pan(event.clientX - last.clientX, event.clientY - last.clientY);
    const span = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    this.#zoomTo((this.#scale * span(event)) / span(last), other);
  }

  #pan(right, down) {
    const frame = find(".frame", this.dialog);
    const pane = frame.parentElement;
    const within = (offset, side, room) => {
      const spare = Math.max(0, (side * this.#scale - room) / 2);
      return clamp(offset, -spare, spare);
    };
    this.#x = within(this.#x + right, frame.offsetWidth, pane.clientWidth);
    this.#y = within(this.#y + down, frame.offsetHeight, pane.clientHeight);
    const view = `translate(${this.#x}px, ${this.#y}px) scale(${this.#scale})`;
    const magnified = this.#scale / this.#realScale;
    this.dialog.style.setProperty("--view", view);
    this.dialog.style.setProperty("--scale", this.#scale);
    this.dialog.classList.toggle("crisp", magnified >= CRISP_FROM);
    find("[data-zoom-level]", this.dialog).textContent = `${Math.round(100 * magnified)}%`;
  }
}

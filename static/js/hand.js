// The items of a queue that this person holds. More are fetched before they run out.
import { API, call } from "./requests.js";
import { saves } from "./saving.js";
import { warnNotLoaded } from "./toasts.js";
import { coalesced } from "./turns.js";

const HELD = 8;
const TOP_UP_AT = 3;
// Well within the time for which the server holds them.
const RENEW_MS = 60_000;

export class Hand {
  items = [];
  skipped = new Set();
  // How many are not done, as of the last answer. Null while that may be out of date.
  open = null;
  #passed = new Set();
  #askedAt = 0;

  constructor(queue, changed) {
    this.path = `queues/${queue}/claims`;
    this.changed = changed;
    const giveBack = () => fetch(`${API}/${this.path}`, { method: "DELETE", keepalive: true });
    addEventListener("pagehide", () => this.items.length && giveBack());
    addEventListener("pageshow", (event) => event.persisted && this.fetch());
    // Only someone who is there keeps their items.
    for (const type of ["keydown", "pointermove", "focus"]) {
      addEventListener(type, () => Date.now() - this.#askedAt > RENEW_MS && this.fetch());
    }
  }

  // Behind the saves, so that the server knows of every decision made before it is asked.
  #ask = coalesced(() => saves.add(async () => {
    const body = { count: HELD, first: this.items.map(({ id }) => id), skip: [...this.skipped] };
    const { items, open } = await call("POST", this.path, body);
    const fresh = new Map(items.map((item) => [item.id, item]));
    const ids = new Set([...this.items.map(({ id }) => id), ...fresh.keys()]);
    const usable = (id) => fresh.has(id) && !this.#passed.has(id) && !this.skipped.has(id);
    this.items = [...ids].filter(usable).map((id) => fresh.get(id));
    this.open = this.#passed.size ? null : open;
    this.changed();
  }));

  fetch() {
    this.#askedAt = Date.now();
    return this.#ask().catch(warnNotLoaded);
  }

  /** Move on at once. If `saved` turns out to have failed, the server hands the item out again. */
  pass(saved) {
    const { id } = this.items.shift();
    this.#passed.add(id);
    this.open = null;
    if (!saved) this.skipped.add(id);
    Promise.resolve(saved).then(() => {
      this.#passed.delete(id);
      if (this.items.length <= TOP_UP_AT) this.fetch();
    });
    this.changed();
  }

  putBack(item) {
    this.items = [item, ...this.items.filter(({ id }) => id !== item.id)];
    this.changed();
    this.fetch();
  }
}

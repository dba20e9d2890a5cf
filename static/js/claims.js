// The items of a queue that this tab holds, as the server drew them. More are fetched in time.
import { drawBoxes } from "./boxes.js";
import { isOffline, warnNotLoaded } from "./connection.js";
import { elementsOf, findAll } from "./dom.js";
import { API, BASE, html } from "./requests.js";
import { saves } from "./saving.js";
import { coalesced } from "./async.js";

const HELD = 8;
const TOP_UP_AT = 3;
// Well within the time for which the server holds them.
const RENEW_MS = 60_000;

const idOf = (card) => Number(card.dataset.item);

export class Claims {
  cards = [];
  skipped = new Set();
  // How many are not done, as of the last answer. Null while that may be out of date.
  open = null;
  // The person was away for so long that others may have been given these items.
  hasExpired = false;
  // By item: the save that is under way. After an undo, there may be a second.
  #passed = new Map();
  #drawnFrom = new WeakMap();
  #claimedAt = 0;
  #heldUntil = Infinity;
  #timer;

  /** `changed` is told whether the first card was taken from under the person's eyes. */
  constructor(queue, changed) {
    this.queue = queue;
    this.tab = `?tab=${Math.random()}`;
    this.changed = changed;
    const giveBack = () => fetch(`${API}/queues/${queue}/claims${this.tab}`, { method: "DELETE", keepalive: true });
    addEventListener("pagehide", () => this.cards.length && giveBack());
    addEventListener("pageshow", (event) => event.persisted && this.claim());
    // A decision can change what is true of the next items, as when their keeper is rejected.
    document.addEventListener("refreshed", () => this.#update());
    document.addEventListener("reconnected", () => {
      this.#claimedAt = 0;
      this.#loadPicturesAgain();
    });
    // Only someone who is there keeps their items. No timer runs while a computer sleeps.
    const renew = () => {
      if (Date.now() > this.#heldUntil) this.#expire();
      else if (this.cards.length && this.#claimedAt && this.#isDue) this.#update();
    };
    for (const type of ["keydown", "pointerdown", "pointermove", "focus"]) addEventListener(type, renew, true);
  }

  get #isDue() {
    return Date.now() - this.#claimedAt > RENEW_MS;
  }

  #expire() {
    this.#heldUntil = Infinity;
    if (!this.cards.length) return;
    Object.assign(this, { cards: [], open: null, hasExpired: !isOffline() });
    this.changed();
  }

  #loadPicturesAgain() {
    const pictures = this.cards.flatMap((card) => findAll("img", card));
    for (const picture of pictures) if (!picture.naturalWidth) picture.src = picture.getAttribute("src");
    this.cards.forEach(drawBoxes);
  }

  /** With `claim`, the server tops them up and holds them. Else it only draws those that are open. */
  async #fetch(first, claim) {
    const askedAt = Date.now();
    if (claim) this.#claimedAt = askedAt;
    const body = { count: HELD, first, skip: [...this.skipped], claim };
    const [list] = elementsOf(await html(`${BASE}/queues/${this.queue}/items${this.tab}`, body));
    if (claim) {
      this.#heldUntil = askedAt + 1000 * Number(list.dataset.seconds);
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#expire(), this.#heldUntil - Date.now());
    }
    const reused = (card) => {
      const same = this.cards.find((old) => this.#drawnFrom.get(old) === card.outerHTML);
      if (same) return same;
      this.#drawnFrom.set(card, card.outerHTML);
      drawBoxes(card);
      return card;
    };
    const fresh = new Map(findAll("[data-item]", list).map((card) => [idOf(card), reused(card)]));
    return { fresh, open: claim ? Number(list.dataset.open) : null };
  }

  // Behind the saves, so that the server knows of every decision made before it is asked.
  #ask = coalesced(() => saves.add(async () => {
    if (this.hasExpired) return;
    const mustClaim = this.#isDue || this.cards.length <= TOP_UP_AT;
    // Many undos can put back more cards than are ever held.
    const { fresh, open } = await this.#fetch(this.cards.slice(0, HELD).map(idOf), mustClaim);
    if (this.hasExpired) return;
    // An undo that still waits to be saved has put back a card which the server takes for done.
    const isLast = saves.waiting === 1;
    const held = new Map(this.cards.map((card) => [idOf(card), card]));
    const isOpen = (id) => fresh.has(id) || (!isLast && held.has(id));
    const wanted = (id) => isOpen(id) && !this.#passed.has(id) && !this.skipped.has(id);
    const [first] = held.keys();
    this.cards = [...new Set([...held.keys(), ...fresh.keys()])].filter(wanted).map((id) => fresh.get(id) ?? held.get(id));
    this.open = this.#passed.size ? null : open;
    this.changed(held.size > 0 && !wanted(first));
    if (!mustClaim && this.cards.length <= TOP_UP_AT) this.#update();
  }));

  #update() {
    this.#ask().catch(warnNotLoaded);
  }

  claim() {
    this.hasExpired = false;
    this.#claimedAt = 0;
    this.#update();
  }

  /** Move on at once. If `saved` turns out to have failed, the server hands the item out again. */
  pass(card, saved) {
    const id = idOf(card);
    this.cards = this.cards.filter((each) => idOf(each) !== id);
    this.open = null;
    if (saved) this.#passed.set(id, saved);
    else this.skipped.add(id);
    Promise.resolve(saved).then(() => {
      if (this.#passed.get(id) === saved) this.#passed.delete(id);
      if (this.cards.length <= TOP_UP_AT) this.#update();
    });
    this.changed();
  }

  /** Returns the way back. */
  putBack(card) {
    const others = () => this.cards.filter((each) => idOf(each) !== idOf(card));
    this.cards = [card, ...others()];
    this.#passed.delete(idOf(card));
    this.changed();
    this.claim();
    return () => {
      this.cards = others();
      this.changed();
    };
  }
}

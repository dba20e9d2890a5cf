// A long list of images: stepping through it, and keeping only what is near the screen up to date.
import { elementsOf, find, findAll } from "./dom.js";
import { onRender, PART, rendered, swap } from "./refresh.js";
import { BASE, html } from "./requests.js";

const near = new WeakSet();

export const itemsAround = (item, selector = "[data-image]") =>
  findAll(selector, item.closest("[data-sequence], #listing") ?? document.createDocumentFragment());

export const findItem = ({ image, box }) => find(box ? `main [data-box="${box}"]` : `main [data-image="${image}"]`);

/** The element that now stands for the item's image or box in the page, or else the item. */
export const listed = (item) => (item.isConnected ? item : (findItem(item.dataset) ?? item));

/** The item so many places on, or undefined past either end. */
export async function itemAfter(item, places, selector) {
  if (!item.isConnected && find("#listing[data-filter] .sheet")) return besideUnloaded(item, places);
  const step = () => {
    const items = itemsAround(item, selector);
    return items[items.indexOf(item) + places];
  };
  // Scrolling has htmx load more, but a key has to wait for it.
  const more = places > 0 && !step() && item.closest("#listing") ? find(".more") : null;
  const text = more && (await html(more.getAttribute("hx-get")));
  if (more?.isConnected) await swap(more, text, "outerHTML").then(rendered);
  return step();
}

/** A link or a reload can open an image that is far down the list. */
async function besideUnloaded(item, places) {
  const query = new URLSearchParams(find("#listing .sheet").getAttribute("hx-get")?.split("?")[1]);
  query.delete("id");
  query.set("back", String(places < 0));
  const { image, box } = item.dataset;
  const [next] = elementsOf(await html(`${BASE}/${box ? `boxes/${box}` : `images/${image}`}/next?${query}`));
  return next && listed(next);
}

function redrawIfStale(part) {
  if (!near.has(part) || !part.hasAttribute("data-ui-stale")) return;
  part.removeAttribute("data-ui-stale");
  part.dispatchEvent(new Event("stale"));
}

// The browser checks each waiting lazy image on every frame, and its request would hold up those
// in sight. So a sheet that is far away gives up the thumbnails that it does not have yet.
function suspendLoading(sheet) {
  for (const image of findAll("img[src]", sheet).filter((each) => !each.complete)) {
    image.dataset.uiSrc = image.getAttribute("src");
    image.removeAttribute("src");
    image.loading = "eager";
  }
}

function resumeLoading(sheet) {
  for (const image of findAll("[data-ui-src]", sheet)) {
    Object.assign(image, { loading: "lazy", src: image.dataset.uiSrc });
    delete image.dataset.uiSrc;
  }
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      near[isIntersecting ? "add" : "delete"](target);
      if (!target.isConnected) watcher.unobserve(target);
      if (target.matches(".sheet")) (isIntersecting ? resumeLoading : suspendLoading)(target);
      redrawIfStale(target);
    }
  },
  { rootMargin: "100% 0px" },
);
onRender(() => findAll(PART).forEach((part) => (watcher.observe(part), redrawIfStale(part))));

// A file may have changed or gone since the scan. Its place then says so.
function showOutcome({ target, type }) {
  if (target.matches("img")) target.parentElement.toggleAttribute("data-ui-broken", type === "error");
}
for (const type of ["error", "load"]) document.addEventListener(type, showOutcome, true);

// Or it was only the connection that had gone.
document.addEventListener("reconnected", () => {
  for (const image of findAll("[data-ui-broken] > img")) image.setAttribute("src", image.getAttribute("src"));
});

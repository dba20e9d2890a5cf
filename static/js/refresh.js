// Bringing the page up to date with the server, without disturbing the person.
//   data-live   morphed from the page's own URL after every change
//   #listing    starts anew when its data-key changes. Otherwise listing.js redraws its parts.
import { coalesced } from "./async.js";
import { warnNotLoaded } from "./connection.js";
import { find, findAll, on } from "./dom.js";
import { html } from "./requests.js";
import { fetchSignedIn } from "./session.js";
import { clearNotLoaded } from "./toasts.js";

export const PART = '[hx-trigger="stale"]';
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
let listingIsStale = false;
let isWanted = false;

/** Whether what has just been drawn was asked for before the latest change. */
export const isOutdated = () => isWanted;

export const swap = (target, text, style = "outerMorph") =>
  htmx.swap({ target, text, swap: style, sourceElement: document.body });

/** `handle` runs now, and whenever the server's HTML has been put into the page. */
export function onRender(handle) {
  document.addEventListener("rendered", handle);
  handle();
}

export const rendered = () => document.dispatchEvent(new Event("rendered"));

const redraw = coalesced(async () => {
  isWanted = false;
  const page = new DOMParser().parseFromString(await html(location.href), "text/html");
  document.title = page.title;
  clearNotLoaded();
  for (const region of findAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) await swap(region, fresh.outerHTML);
  }
  const [listing, fresh] = [find("#listing"), find("#listing", page)];
  const anew = listing && fresh && (listingIsStale || listing.dataset.key !== fresh.dataset.key || !find(PART, listing));
  listingIsStale = false;
  if (anew) await swap(listing, fresh.outerHTML, "outerHTML");
  else for (const part of findAll(PART)) part.toggleAttribute("data-ui-stale", true);
  rendered();
  document.dispatchEvent(new Event("refreshed"));
});

export function refresh({ anew = false } = {}) {
  listingIsStale ||= anew;
  isWanted = true;
  return redraw().catch(warnNotLoaded);
}

/** Show another view of this page. It goes into the URL, so Back, reload and links all work. */
export async function visit(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  document.body.classList.add("loading");
  await refresh();
  document.body.classList.remove("loading");
  scrollTo(0, 0);
}

on("click", "a[data-view]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.href);
});
addEventListener("popstate", () => refresh());
const catchUp = () => find("[data-live]") && refresh();
// Back shows a page as the browser had stored it, whatever its headers say.
const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
addEventListener("pageshow", (event) => (event.persisted || cameBack) && catchUp());
// Meanwhile another tab, or a colleague, may have decided something.
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
for (const type of ["scan-ended", "reconnected"]) document.addEventListener(type, () => refresh());

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "GET") ctx.fetch = (url, options) => fetchSignedIn(url, { ...options, cache: "no-cache" });
});
document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx.response?.status !== 200) return;
  clearNotLoaded();
  rendered();
});
for (const failure of /** @type {const} */ (["htmx:error", "htmx:response:error"])) {
  document.addEventListener(failure, ({ detail: { ctx } }) =>
    warnNotLoaded({ status: ctx?.response?.status ?? 0, message: "Reload the page." }),
  );
}

// Times are sent as seconds, and shown in the browser's own zone and language.
onRender(() => {
  for (const time of findAll("time")) time.textContent = dateAndTime.format(1000 * Number(time.dataset.seconds));
});

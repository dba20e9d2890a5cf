// Being offline or signed out: one notice, and everything carries on when that is over.
import { make, number } from "./dom.js";
import { call } from "./requests.js";
import { clearSuccess, STALE, toasts, warn } from "./toasts.js";

const RETRY_MS = 2000;
// No answer, signed out, or a proxy or the server saying that what is behind it is down.
const OUTAGES = [0, 401, 502, 503, 504];
const words = make("span");
// Another tab, since leaving this one would lose what waits to be saved.
const signIn = make("a", { href: "/", target: "_blank" }, "Sign in");
const notice = make("div", { id: "outage", className: "toast failure", role: "alert" }, words, signIn);
let outage = null;
let status;
let unsaved = 0;

function describe() {
  const cause = status === 401 ? "You are signed out." : "There is no connection to pixsift.";
  const waiting = unsaved === 1 ? "1 decision is" : `${number(unsaved)} decisions are`;
  const then = unsaved ? `${waiting} not saved yet. Keep this page open: it will` : "This page will";
  words.textContent = `${cause} ${then} carry on by itself${status === 401 ? " once you sign in" : ""}.`;
  signIn.hidden = status !== 401;
}

export function countUnsaved(more) {
  unsaved += more;
  describe();
}

async function waitForConnection(error) {
  clearSuccess();
  toasts.append(notice);
  while (OUTAGES.includes(error?.status)) {
    status = error.status;
    describe();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    error = await call("GET", "/api/v1/me").then(() => null, (failure) => failure);
  }
  notice.remove();
  outage = null;
  document.dispatchEvent(new Event("reconnected"));
}

const reconnected = (error) => (outage ??= waitForConnection(error));

export const isOffline = () => Boolean(outage);

/** Makes the request again for as long as only the connection is at fault. */
export async function untilConnected(request) {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!OUTAGES.includes(error.status)) throw error;
      await reconnected(error);
    }
  }
}

export function warnNotLoaded(error) {
  if (OUTAGES.includes(error.status)) reconnected(error);
  else warn(`${STALE} ${error.message}`);
}

// Every request to the server. A failure is thrown as an Error with a sentence for a person.
import { fetchSignedIn } from "./session.js";

export const BASE = document.body.dataset.base;
export const API = `/api/v1${BASE}`;

async function answer(url, options) {
  const response = await fetchSignedIn(url, options).catch(() => {
    throw Object.assign(new Error("The server did not answer. Is pixsift still running?"), { status: 0 });
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(detail), { status: response.status, overrule: problem.overrule });
}

/** Call the REST API. A path without a leading slash is under the page's dataset. */
export async function call(method, path, body, signal) {
  const raw = body instanceof FormData || body instanceof Blob;
  const response = await answer(path.startsWith("/") ? path : `${API}/${path}`, {
    method,
    signal,
    headers: body instanceof FormData ? {} : { "Content-Type": "application/json" },
    body: raw ? body : JSON.stringify(body),
  });
  return response.status === 204 ? {} : response.json();
}

export const bytes = async (url) => (await answer(url)).arrayBuffer();

/** A page or a part of one, as HTML. After Back, a browser would else answer from its cache. */
export async function html(url, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: sent };
  return (await answer(url, { cache: "no-cache", ...post })).text();
}

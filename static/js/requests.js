// Every request to the server. A failure is thrown as an Error with a sentence for a person.
export const BASE = document.body.dataset.base;
export const API = `/api/v1${BASE}`;

async function answer(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server did not answer. Is pixsift still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(detail), { status: response.status });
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

/** A page or a part of one, as HTML. */
export const html = async (url) => (await answer(url)).text();

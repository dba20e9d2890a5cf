// Buttons, forms and file inputs that call the API. The `sends` macro writes their htmx attributes,
// and htmx triggers, validates and confirms. Here the request becomes JSON, and is saved in order.
//   data-done (the notice)   data-go (a page to open, or "here")   data-anew (restart the listing)
//   data-reveal (the field of the answer to show in the form)      data-reset (empty the form)
import { ask } from "./dialogs.js";
import { find, on } from "./dom.js";
import { call } from "./requests.js";
import { change, save } from "./saving.js";

const REPEATABLE = '[data-step="next"], [data-step="previous"], [data-command="smaller"], [data-command="larger"]';

async function send(method, path, body, { done, go, anew }, failed) {
  const options = { text: done, anew: anew !== undefined, leaving: Boolean(go), failed };
  // A form shows its own failure. To sign in with a wrong password is no lost connection.
  const answer = await save(() => (failed || go ? call : change)(method, path, body), options);
  if (answer && go === "here") location.reload();
  else if (answer && go) location.assign(go.replace("{id}", answer.id));
  return answer;
}

async function submit(form, method, path) {
  const problem = Object.assign(find(".problem", form), { hidden: true });
  const failed = (error) => Object.assign(problem, { textContent: error.message, hidden: false });
  const { json = "{}", ...fields } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const answer = await send(method, path, { ...JSON.parse(String(json)), ...fields }, form.dataset, failed);
  if (!answer) return;
  if (form.dataset.reveal) {
    find(".secret", form).hidden = false;
    Object.assign(find(".secret input", form), { value: answer[form.dataset.reveal] }).select();
  }
  form.closest("dialog")?.close();
  if ("reset" in form.dataset) form.reset();
}

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  const [element, { method, action }] = [ctx.sourceElement, ctx.request];
  if (method === "GET") return;
  // What the person saw is what is sent, whatever is redrawn while they confirm.
  const [body, options] = [element.files?.[0] ?? ctx.vals, { ...element.dataset }];
  if (element.files) element.value = "";
  ctx.fetch = async () => {
    await (element.matches("form") ? submit(element, method, action) : send(method, action, body, options));
    return new Response(null, { status: 204 });
  };
});

document.addEventListener("htmx:confirm", async (event) => {
  const { ctx, issueRequest, dropRequest } = event.detail;
  event.preventDefault();
  ((await ask("Are you sure?", ctx.confirm, ["Go ahead"])) ? issueRequest : dropRequest)();
});

on("click", "[data-pick]", (button) => find(`#${button.dataset.pick}`).click());

// The second half of a double click would land on whatever has moved under it.
let beganOnButton = false;
function dropRepeat(event) {
  const isOnButton = Boolean(event.target.closest?.("button")?.matches(`:not(${REPEATABLE})`));
  if (event.detail < 2) beganOnButton = isOnButton;
  else if (beganOnButton || isOnButton) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const type of ["click", "dblclick"]) addEventListener(type, dropRepeat, true);
// A held Enter would press the button in focus, or send its form, again and again.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

// By itself, htmx starts only after the page is shown.
htmx.process(document.body);

// A corrected export of an annotation tool: what it would change, and then taking it.
import { elementsOf, find, make, on } from "./dom.js";
import { BASE, html } from "./requests.js";
import { change, save } from "./saving.js";

const shown = find("#corrections");
let file = null;
let latest = 0;

async function preview(stale = "refuse") {
  const turn = ++latest;
  shown.replaceChildren(make("span", { className: "spinner" }));
  const failed = (error) => [make("p", { className: "problem" }, `${file.name}: ${error.message}`)];
  const parts = await html(`${BASE}/parts/corrections?stale=${stale}`, file).then(elementsOf, failed);
  if (turn !== latest) return;
  shown.replaceChildren(...parts);
  shown.scrollIntoView({ block: "nearest" });
}

on("change", "#corrected", (input) => {
  file = input.files[0];
  input.value = "";
  preview();
});

on("click", "[data-stale]", (button) => preview(button.dataset.stale));

on("click", "[data-take]", async (button) => {
  button.disabled = true;
  const send = () => change("POST", `corrections?${button.dataset.take}`, file);
  if (await save(send, { text: "Took the corrections of {images}" })) shown.replaceChildren();
  else preview();
});

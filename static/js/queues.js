// Making a review queue: from the list on its page, or from what is selected in a grid.
import { askText } from "./dialogs.js";
import { find, on } from "./dom.js";
import { BASE, call } from "./requests.js";
import { save } from "./saving.js";
import { target } from "./selection.js";

async function makeQueue(body) {
  const queue = await save(() => call("POST", "queues", body), { leaving: true });
  if (queue) location.assign(`${BASE}/queues/${queue.id}`);
}

on("submit", "#new-queue", (form, event) => {
  event.preventDefault();
  makeQueue(JSON.parse(find("select", form).value));
});

on("click", "#queue-these", async () => {
  const { images, label } = target();
  const view = new URLSearchParams(location.search);
  const order = { sort: view.get("sort") ?? undefined, descending: view.get("descending") === "true" };
  const field = { placeholder: "Its name", required: true, maxLength: 200 };
  const name = await askText(`A queue of ${label}`, field, "Make queue");
  if (name) makeQueue({ ...images, ...order, name });
});

// Times are sent as seconds, and shown in the browser's own zone and language.
import { findAll } from "./dom.js";
import { whenDrawn } from "./refresh.js";

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
whenDrawn(() => {
  for (const time of findAll("time")) time.textContent = moment.format(time.dataset.seconds * 1000);
});

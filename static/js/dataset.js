// Starts what a dataset's page needs, by what is on it.
import "./actions.js";
import "./boxes.js";
import "./comparer.js";
import { open } from "./dialogs.js";
import { find, on } from "./dom.js";
import * as filters from "./filters.js";
import * as grid from "./grid.js";
import * as groups from "./groups.js";
import { bind, enqueue } from "./keys.js";
import * as map from "./map.js";
import * as queue from "./queue.js";
import { redo, undo } from "./saving.js";
import * as search from "./search.js";
import * as threshold from "./threshold.js";
import { viewLinked } from "./viewer.js";

const features = { ".grid": grid, ".groups": groups, "#filters": filters, "#find": search, "#map": map, "#threshold": threshold, "#work": queue };
for (const [selector, feature] of Object.entries(features)) if (find(selector)) feature.start();

bind("anywhere", {
  "?": () => open(find("#keys")),
  z: undo,
  "Ctrl+z": undo,
  "Shift+z": redo,
  "Ctrl+Shift+z": redo,
});

// The slider between a picture before and after its repair.
on("input", ".wipe input", ({ parentElement, value }) => parentElement?.style.setProperty("--at", `${value}%`));

addEventListener("popstate", () => enqueue(viewLinked));
enqueue(viewLinked);

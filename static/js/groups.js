// Working down the duplicate groups by keyboard.
import { act } from "./actions.js";
import { compare, dialog as comparer, steps } from "./comparer.js";
import { find, findAll, on } from "./dom.js";
import { bind, inTurn } from "./keys.js";
import { whenDrawn } from "./refresh.js";
import { itemAfter } from "./sequence.js";

let current;

function makeCurrent(group) {
  current?.removeAttribute("data-ui-current");
  current = group;
  group?.setAttribute("data-ui-current", "");
}

async function move(places) {
  const next = await itemAfter(current, places, ".group");
  if (!next) return false;
  makeCurrent(next);
  next.scrollIntoView({ block: "center" });
  if (!comparer.open) next.focus({ preventScroll: true });
  else if (next.dataset.keeper) await compare(next.dataset.keeper);
  return true;
}

async function decide(button) {
  if (button) act(button);
  if (!(await move(1))) comparer.close();
}

const accept = () => decide(find("[data-accept]", current));
const separate = () => decide(find("[data-separate]", current));
const keys = { ArrowDown: () => move(1), ArrowUp: () => move(-1), n: separate };
const pageKeys = {
  ...keys,
  a: accept,
  c: () => current.dataset.keeper && compare(current.dataset.keeper),
};
for (let place = 1; place <= 9; place++) {
  pageKeys[place] = () => {
    const button = findAll("[data-choose]", current)[place - 1];
    return button && decide(button);
  };
}

export function start() {
  steps.accept = accept;
  bind("page", pageKeys, () => current);
  bind("comparer", keys, () => current);
  on("focusin", ".group", makeCurrent);
  on("pointerdown", ".group", makeCurrent);
  on("click", "[data-accept]", () => inTurn(() => move(1)));
  whenDrawn(() => current?.isConnected || makeCurrent(find(".group")));
}

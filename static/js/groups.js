// Working down the duplicate groups by keyboard.
import { compare, dialog as comparer, hooks } from "./comparer.js";
import { decide, registerView } from "./deciding.js";
import { find, findAll, on } from "./dom.js";
import { bind } from "./keys.js";
import { onRender } from "./refresh.js";
import { itemAfter } from "./listing.js";
import { groupTarget } from "./targets.js";

let current;

function makeCurrent(group) {
  current?.removeAttribute("data-ui-current");
  current = group;
  group?.setAttribute("data-ui-current", "");
}

async function goTo(group) {
  makeCurrent(group);
  group.scrollIntoView({ block: "center" });
  if (!comparer.open) group.focus({ preventScroll: true });
  else if (group.dataset.keeper) await compare(group.dataset.keeper);
  else comparer.close();
}

async function move(places) {
  const next = await itemAfter(current, places, ".group");
  if (next) await goTo(next);
  return next;
}

function recall(group = current) {
  return async () => {
    const before = current;
    if (group.isConnected) await goTo(group);
    return () => before?.isConnected && goTo(before);
  };
}

const moveOn = async () => (await move(1)) ?? comparer.close();

const groups = {
  within: ".group",
  target(button) {
    makeCurrent(button?.closest(".group") ?? current);
    return current.dataset.keeper ? groupTarget(current, button, recall()) : void move(1);
  },
  moveOn: (_, button) => button?.closest(".choices") || moveOn(),
};

const keys = { ArrowDown: () => move(1), ArrowUp: () => move(-1) };
const pageKeys = {
  ...keys,
  ...registerView(groups, { a: "accept", n: "separate" }),
  c: () => current.dataset.keeper && compare(current.dataset.keeper),
};
for (let place = 1; place <= 9; place++) {
  pageKeys[place] = () => {
    const button = findAll("[data-decide=only]", current)[place - 1];
    return button && decide({ ...groups, moveOn }, "only", button);
  };
}

export function start() {
  Object.assign(hooks, { recall, moveOn });
  bind("page", pageKeys, () => current);
  bind("comparer", keys, () => current);
  on("focusin", ".group", makeCurrent);
  on("pointerdown", ".group", makeCurrent);
  onRender(() => current?.isConnected || makeCurrent(find(".group")));
}

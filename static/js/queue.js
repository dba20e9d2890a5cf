// Working through a queue by keyboard. The next picture is loaded before it is needed.
import * as comparer from "./comparer.js";
import { decide, registerView } from "./deciding.js";
import { find, findAll, number, on } from "./dom.js";
import { Claims } from "./claims.js";
import { bind, enqueue } from "./keys.js";
import { groupTarget, imageTarget } from "./targets.js";
import * as viewer from "./viewer.js";

// A key that comes this soon after the picture changed by itself was meant for the one before.
const REACTION_MS = 500;
const stage = find("#work");
let claims;
let replacedAt = -Infinity;

const isGroups = () => stage.dataset.kind === "groups";

/** Which of the page's messages stands in for an item. */
function idleReason() {
  if (claims.hasExpired) return "expired";
  if (claims.open === null) return "waiting";
  return claims.open ? "taken" : "done";
}

function draw(wasReplaced) {
  const [card] = claims.cards;
  if (find("[data-item]", stage)?.dataset.item !== card?.dataset.item) find("#replaced").hidden = !(wasReplaced && card);
  if (wasReplaced) replacedAt = performance.now();
  if (stage.firstElementChild !== card) stage.replaceChildren(card ?? "");
  stage.hidden = find("#steps").hidden = !card;
  for (const button of findAll("#steps [data-decide=accept]")) button.hidden = card?.hasAttribute("data-conflict");
  const [rest, reason] = [find("#rest"), idleReason()];
  rest.hidden = Boolean(card);
  if (rest.dataset.reason !== reason) rest.replaceChildren(find(`#idle-${reason}`).content.cloneNode(true));
  rest.dataset.reason = reason;
  for (const count of findAll("#rest [data-open-items]")) count.textContent = number(claims.open);
}

function recall(card = claims.cards[0]) {
  return () => {
    for (const { dialog } of [viewer, comparer]) dialog.close();
    return claims.putBack(card);
  };
}

// The card that the decision under way is about. The first one may change while a note is typed.
let deciding;
const view = {
  within: ".work",
  target(button, decision) {
    [deciding] = claims.cards;
    if (!deciding || performance.now() - replacedAt < REACTION_MS) return null;
    const { kind, queue } = stage.dataset;
    if (kind === "spot_check") return { ...imageTarget(deciding, recall()), label: "this image", queue };
    if (kind === "images") return imageTarget(deciding, recall());
    // Unsure goes on a copy that waits, because deciding the group then settles the question.
    return groupTarget(deciding, decision === "unsure" ? find("[data-undecided]", deciding) : button, recall());
  },
  moveOn: (saved) => claims.pass(deciding, saved),
};

function leave(dialog, saved, isTheCard = true) {
  dialog.close();
  if (isTheCard && claims.cards.length) claims.pass(claims.cards[0], saved);
}

const steps = {
  skip: (card) => card && claims.pass(card),
  look: (card) => card && (isGroups() ? comparer.compare(card.dataset.keeper) : viewer.view(card)),
  again() {
    claims.skipped.clear();
    claims.claim();
  },
};

function chooseOnly(place) {
  const button = findAll("[data-decide=only]", stage)[place];
  return button && decide(view, "only", button);
}

export function start() {
  claims = new Claims(stage.dataset.queue, draw);
  registerView(view);
  const take = ({ dataset }) => (dataset.work ? steps[dataset.work](claims.cards[0]) : decide(view, dataset.decide));
  const keys = findAll("#steps [data-key]").map((button) => [button.dataset.key, () => take(button)]);
  const places = [0, 1, 2, 3, 4, 5].map((place) => [place + 1, () => chooseOnly(place)]);
  bind("page", Object.fromEntries([...keys, ...places]));
  on("click", "[data-work]", (button) => enqueue(() => take(button)));

  // The large view can also lead to other images, which are not the queue's.
  const isTheCard = (item) => item.dataset.image === claims.cards[0]?.dataset.image;
  Object.assign(viewer.hooks, {
    recall: (item) => (isTheCard(item) ? recall() : undefined),
    moveOn: (saved, item) => leave(viewer.dialog, saved, isTheCard(item)),
  });
  if (isGroups()) Object.assign(comparer.hooks, { recall, moveOn: (saved) => leave(comparer.dialog, saved) });
  claims.claim();
}

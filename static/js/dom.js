// Finding and making elements. Text is only ever set as text.

/** @type {(selector: string, within?: ParentNode) => PageElement} */
export const find = (selector, within = document) => /** @type {PageElement} */ (within.querySelector(selector));
/** @type {(selector: string, within?: ParentNode) => PageElement[]} */
export const findAll = (selector, within = document) => /** @type {PageElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} name
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
export function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

/** Of HTML from the server. They are in no page yet, but their pictures start to load. */
export const elementsOf = (text) =>
  findAll(":not(* *)", make("template", { innerHTML: text }).content).map((each) => document.adoptNode(each));

/**
 * Listen on the document, so that elements which the server sends later are covered too.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {(element: PageElement, event: DocumentEventMap[Type] & { target: PageElement }) => unknown} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (/** @type {any} */ event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

export const number = (count) => count.toLocaleString("en");
export const images = (count) => `${number(count)} image${count === 1 ? "" : "s"}`;
export const boxes = (count) => `${number(count)} box${count === 1 ? "" : "es"}`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

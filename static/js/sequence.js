// Stepping through the images of a list, which may go on past what has been loaded.
import { find, findAll } from "./dom.js";
import { loadMore } from "./refresh.js";

export const itemsAround = (item, selector = "[data-image]") =>
  findAll(selector, item.closest("[data-sequence], #listing") ?? document.createDocumentFragment());

/** The item so many places on, or undefined past either end. */
export async function itemAfter(item, places, selector) {
  const step = () => {
    const items = itemsAround(item, selector);
    return items[items.indexOf(item) + places];
  };
  if (places > 0 && !step() && item.closest("#listing") && find("[data-next]")) await loadMore();
  return step();
}

export const targetOf = ({ dataset: { image, path } }) => ({
  images: { image_ids: [Number(image)] },
  label: path,
});

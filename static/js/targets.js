// A target is what a decision is about, as the person saw it:
//   images     the selection, as the API takes it
//   label      the same in words
//   pictures   the addresses of a few thumbnails
//   element    where it is shown, if that is one place
//   boxes      in place of `images`, for boxes. Then `ofImages` is the target of their images, if known
//   recall()   shows it again, and resolves to a function that goes back to where the person was
import { ask } from "./dialogs.js";
import { findAll, make } from "./dom.js";
import { API } from "./requests.js";

const MOST_PICTURES = 4;

export const addressOf = ({ image, version }, kind) => `${API}/images/${image}/${kind}?v=${version}`;

/** Of an element with an image's identity. */
export function imageTarget(element, recall) {
  const { image, path, version } = element.dataset;
  const pictures = version ? [addressOf(element.dataset, "thumbnail")] : [];
  const isUnflagged = !("suggested" in element.dataset);
  return { images: { image_ids: [Number(image)] }, label: path, pictures, element, recall, isUnflagged };
}

/** Of an element with the identity of an image, or of a box on one. */
export function itemTarget(element, recall) {
  const [ofImages, { box, label, path }] = [imageTarget(element, recall), element.dataset];
  if (!box) return ofImages;
  const pictures = ofImages.pictures.map(() => `${API}/boxes/${box}/crop`);
  return { ...ofImages, images: null, boxes: { box_ids: [Number(box)] }, label: `“${label}” in ${path}`, pictures, ofImages };
}

/** Of an element that shows a duplicate group: its keeper, or the member whose button it is. */
export function groupTarget(group, button, recall) {
  const { member = group.dataset.keeper, path = "this group" } = button?.closest("[data-member]")?.dataset ?? {};
  return {
    images: { image_ids: [Number(member)] },
    label: path,
    pictures: findAll("img", group).map((image) => image.src),
    element: group,
    isConflict: "conflict" in group.dataset,
    recall,
  };
}

export function strip(pictures, caption) {
  const images = pictures.slice(0, MOST_PICTURES).map((src) => make("img", { src, alt: "" }));
  return images.length ? make("figure", { className: "strip" }, ...images, make("figcaption", {}, caption)) : "";
}

/** As `ask`, over the target and not over what came next. Whoever backs out stays on the target. */
export async function askAbout(target, title, text, labels, ...details) {
  const resume = await target?.recall?.();
  const choice = await ask(title, text, labels, strip(target?.pictures ?? [], target?.label), ...details);
  if (choice) await resume?.();
  return choice;
}

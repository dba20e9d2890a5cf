// What the type checker cannot learn from the scripts. Browsers never load this.
declare const htmx: { swap(context: object): Promise<void>; process(root: Element): void };
declare function SwaggerUIBundle(options: object): void;

/** A selector does not tell the kind of an element, so one has what any kind in our pages has. */
type PageElement = HTMLElement &
  Pick<HTMLInputElement, "value" | "valueAsNumber" | "validity" | "reportValidity" | "select"> &
  Pick<HTMLInputElement, "checked" | "disabled" | "files"> &
  Pick<HTMLImageElement, "src" | "complete" | "loading" | "naturalWidth"> &
  Pick<HTMLDialogElement, "open" | "close"> &
  Pick<HTMLFormElement, "reset"> &
  Pick<HTMLProgressElement, "max"> &
  Pick<HTMLAnchorElement, "href"> &
  Pick<HTMLTemplateElement, "content">;

interface DocumentEventMap extends Record<`htmx:${string}`, CustomEvent> {}
interface Performance {
  getEntriesByType(type: "navigation"): PerformanceNavigationTiming[];
}

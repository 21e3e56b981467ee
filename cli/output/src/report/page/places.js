// Leads to lines of code. A place is `key:line`, where the key names one of the page's listings.

import { element, goTo, link } from "page/dom";

/** Each opens its listing, and returns the element of a line. @type {Map<string, (line: number) => HTMLElement>} */
export const listings = new Map();

/** @type {(place: string) => [key: string, line: number]} */
export function split(place) {
  const at = place.lastIndexOf(":");
  return [place.slice(0, at), Number(place.slice(at + 1))];
}

/** Scrolls to a line, and marks it alone. Returns whether the page has its listing. @type {(place: string) => boolean} */
export function showPlace(place) {
  for (const old of document.querySelectorAll("[aria-current]")) old.removeAttribute("aria-current");
  const [key, line] = split(place);
  const target = listings.get(key)?.(line);
  target?.setAttribute("aria-current", "location");
  if (target) goTo(target, "center");
  return target !== undefined;
}

/** A link, if the page has that listing. page/address follows it, so that Back returns. @type {(text: string, place: string) => HTMLElement} */
export function toPlace(text, place) {
  if (!listings.has(split(place)[0])) return element("span", "place", text);
  const made = link(text, () => made.dispatchEvent(new CustomEvent("place", { bubbles: true, detail: place })));
  return made;
}

// Creates DOM elements. Strings become text nodes, so text from a trace cannot inject HTML.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(text: string, action: () => void) => HTMLElement} */
export function link(text, action) {
  const made = element("button", "link clip", text);
  made.title = text;
  made.addEventListener("click", action);
  return made;
}

/** Shows text, with the parts between backticks as code. @type {(text: string) => HTMLElement} */
export const prose = (text) =>
  element("span", "", ...text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part)));

/** Scrolls to an element and focuses it. @type {(target: HTMLElement, block?: ScrollLogicalPosition) => void} */
export function goTo(target, block = "start") {
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block });
}

/** Text that the keyboard can scroll. @type {(text: string) => HTMLElement} */
export function block(text) {
  const made = element("pre", "", text);
  made.tabIndex = 0;
  return made;
}

/** Leaves out the pairs without a value. @type {(pairs: [string, Child][]) => HTMLElement} */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", "", ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

/** A collapsed section whose contents are built when it is first opened. @type {(title: string, contents: () => Child[]) => HTMLElement} */
export function folded(title, contents) {
  const made = element("details", "", element("summary", "", title));
  const fill = () => made.childElementCount === 1 && made.append(element("div", "", ...contents()));
  made.addEventListener("toggle", fill);
  return made;
}

/** Opens a collapsed section and builds its contents at once. @type {(fold: HTMLElement) => void} */
export function unfold(fold) {
  fold.toggleAttribute("open", true);
  fold.dispatchEvent(new Event("toggle"));
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export function section(title, ...children) {
  const made = element("section", "", element("h2", "", title), ...children);
  made.id = title.toLowerCase();
  return made;
}

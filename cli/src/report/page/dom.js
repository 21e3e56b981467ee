// Makes elements. Strings only ever become text nodes.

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

/** Leaves out the pairs without a value. @type {(pairs: [string, Child][]) => HTMLElement} */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", "", ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

/** Its contents are made when it is first opened. @type {(title: string, contents: () => Child[]) => HTMLElement} */
export function folded(title, contents) {
  const made = element("details", "", element("summary", "", title));
  made.addEventListener("toggle", () => made.append(element("div", "", ...contents())), { once: true });
  return made;
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export function section(title, ...children) {
  const made = element("section", "", element("h2", "", title), ...children);
  made.id = title.toLowerCase();
  return made;
}

// A table that sorts by any column, and shows its first rows until it is asked for more.

import { element, link } from "page/dom";
import { count } from "page/units";

const FIRST_ROWS = 25;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => string | number | null} key What it sorts by, and shows unless it has `show`.
 * @property {(row: T, index: number) => import("page/dom").Child} [show]
 * @property {boolean} [isNumber]
 */

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => number | null} key
 * @param {(value: number, row: T) => string} unit
 * @returns {Column<T>}
 */
export function number(title, key, unit = count) {
  const show = (/** @type {T} */ row) => {
    const value = key(row);
    return value === null ? "–" : unit(value, row);
  };
  return { title, key, show, isNumber: true };
}

/** @type {(a: string | number, b: string | number) => number} */
const compare = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : `${a}`.localeCompare(`${b}`, "en", { numeric: true });

/**
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @returns {HTMLElement}
 */
export function table(rows, columns) {
  const [body, order] = [element("tbody", ""), [...rows.keys()]];
  const classOf = (/** @type {Column<T>} */ column) => (column.isNumber ? "number" : "");
  let shown = FIRST_ROWS;
  const more = link(`Show more of the ${count(rows.length)} rows`, () => {
    shown *= 10;
    fill();
  });
  const fill = () => {
    const cells = (/** @type {number} */ index) =>
      columns.map((it) => element("td", classOf(it), it.show?.(rows[index], index) ?? `${it.key(rows[index]) ?? "–"}`));
    body.replaceChildren(...order.slice(0, shown).map((index) => element("tr", "", ...cells(index))));
    more.hidden = shown >= rows.length;
  };
  /** @type {HTMLElement[]} */
  const heads = columns.map((column) => {
    const head = element("th", classOf(column), element("button", "", column.title));
    head.addEventListener("click", () => {
      const descends = head.ariaSort ? head.ariaSort === "ascending" : column.isNumber;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = descends ? "descending" : "ascending";
      order.sort((a, b) => (descends ? -1 : 1) * compare(column.key(rows[a]) ?? -1, column.key(rows[b]) ?? -1));
      fill();
    });
    return head;
  });
  fill();
  return element("div", "wide", element("table", "", element("thead", "", element("tr", "", ...heads)), body), more);
}

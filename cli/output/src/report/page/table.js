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
 * @param {string} sortedBy The title of the column that sorts at first, if there is one. Else the first does.
 * @returns {HTMLElement}
 */
export function table(rows, columns, sortedBy = "Total") {
  const [body, order] = [element("tbody", ""), [...rows.keys()]];
  const classOf = (/** @type {Column<T>} */ column) => (column.isNumber ? "number" : "");
  let shown = FIRST_ROWS;
  const more = link(`Show more of the ${count(rows.length)} rows`, () => {
    shown *= 10;
    fill();
  });
  /** Rows are kept, so that sorting leaves open what is open in them. @type {HTMLElement[]} */
  const made = [];
  /** @type {(column: Column<T>, index: number) => HTMLElement} */
  const cell = (column, index) => {
    const contents = column.show?.(rows[index], index) ?? `${column.key(rows[index]) ?? "–"}`;
    const it = element("td", classOf(column), contents);
    it.dataset.title = column.title;
    return it;
  };
  const fill = () => {
    const first = order.slice(0, shown);
    for (const index of first) made[index] ??= element("tr", "", ...columns.map((it) => cell(it, index)));
    body.replaceChildren(...first.map((index) => made[index]));
    more.hidden = shown >= rows.length;
  };
  /** @type {(column: Column<T>, descends: boolean) => void} */
  const sort = (column, descends) => {
    for (const [index, head] of heads.entries())
      head.ariaSort = columns[index] === column ? (descends ? "descending" : "ascending") : null;
    order.sort((a, b) => (descends ? -1 : 1) * compare(column.key(rows[a]) ?? -1, column.key(rows[b]) ?? -1));
  };
  /** @type {HTMLElement[]} */
  const heads = columns.map((column) => {
    const head = element("th", classOf(column), element("button", "", column.title));
    head.addEventListener("click", () => {
      sort(column, head.ariaSort ? head.ariaSort === "ascending" : Boolean(column.isNumber));
      fill();
    });
    return head;
  });
  const first = columns.find((it) => it.title === sortedBy) ?? columns[0];
  sort(first, Boolean(first.isNumber));
  fill();
  return element("div", "wide", element("table", "", element("thead", "", element("tr", "", ...heads)), body), more);
}

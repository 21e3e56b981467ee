// A listing of code, with a bar and figures beside each line, and remarks below it.

import { element, folded, unfold } from "page/dom";
import { listings, toPlace } from "page/places";

/** In a text of over `LONG` lines, only `CONTEXT` lines around each notable one are shown. */
const [CONTEXT, LONG] = [20, 2000];

/** @type {(listing: Listing) => number[]} */
function shownLines({ source, notable, isWhole }) {
  const near = new Set(notable.flatMap((it) => Array.from({ length: 2 * CONTEXT + 1 }, (_, at) => it - CONTEXT + at)));
  const isShown = (/** @type {number} */ line) => isWhole || source.length <= LONG || near.has(line);
  // A line whose text is unknown is a hole in `source`, which `flatMap` skips.
  const lines = source.flatMap((_, index) => (isShown(index + 1) ? [index + 1] : []));
  return [...new Set([...lines, ...notable])].sort((a, b) => a - b);
}

/** @type {(key: string, listing: Listing) => import("page/dom").Child[]} */
function contents(key, listing) {
  const { source, notable, weight, number, remarks, caveat } = listing;
  const [lines, isNotable] = [shownLines(listing), new Set(notable)];
  const columns = listing.columns.filter(([, cell]) => notable.some((line) => cell(line)));
  const most = notable.reduce((most, line) => Math.max(most, weight?.(line) ?? 0), 0);
  const costliest = most > 0 ? notable.find((line) => weight?.(line) === most) : undefined;
  const rows = lines.flatMap((line, index) => {
    const cells = columns.map(([title, cell]) => {
      const made = element("td", "number figure", isNotable.has(line) && cell(line));
      made.dataset.title = title;
      return made;
    });
    const [share, meter] = [isNotable.has(line) ? (weight?.(line) ?? 0) / most : 0, element("div", "meter")];
    meter.style.width = `${100 * share}%`;
    const row = element(
      "tr",
      line === costliest ? "costly costliest" : weight && isNotable.has(line) ? "costly" : "",
      element("td", "number quiet", (isNotable.has(line) && number?.(line)) || `${line}`),
      most > 0 && element("td", "weight", share > 0 && meter),
      ...cells,
      element("td", "code", source[line - 1]),
    );
    row.dataset.line = `${line}`;
    row.classList.toggle("after-gap", index > 0 && lines[index - 1] < line - 1);
    const below = (remarks?.(line) ?? []).map((remark) => {
      const cell = element("td", "", remark);
      cell.colSpan = row.cells.length;
      return element("tr", "remark", cell);
    });
    return [row, ...below];
  });
  const titles = ["Line", ...(most > 0 ? ["Cost"] : []), ...columns.map(([title]) => title)];
  const head = element("tr", "", ...titles.map((it) => element("th", "number", it)), element("th", "", "Code"));
  const body = element("tbody", "");
  for (const row of rows) body.append(row);
  const box = element("div", "file", element("table", "", element("thead", "", head), body));
  box.tabIndex = 0;
  // It opens at the line that matters most, unless a link has led to another.
  requestAnimationFrame(() => {
    const first = box.querySelector(".costliest") ?? box.querySelector(".remark");
    if (first instanceof HTMLElement && !box.querySelector("[aria-current]"))
      box.scrollTop = first.offsetTop - box.clientHeight / 2;
  });
  const pointer =
    costliest && element("p", "", "The costliest is ", toPlace(`line ${costliest}`, `${key}:${costliest}`));
  return [caveat && element("p", "note", caveat), pointer || null, box];
}

/** A collapsed listing, to whose lines `toPlace` can lead. @type {(title: string, key: string, describe: () => Listing) => HTMLElement} */
export function listing(title, key, describe) {
  const fold = folded(title, () => contents(key, describe()));
  listings.set(key, (line) => {
    unfold(fold);
    return fold.querySelector(`[data-line="${line}"]`) ?? fold;
  });
  return fold;
}

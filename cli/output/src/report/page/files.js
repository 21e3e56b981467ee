// The user's source files, with each line's cost beside it.

import { element, folded, goTo, link, section, unfold } from "page/dom";
import { duration } from "page/units";

/** @type {[keyof LineCost, string][]} */
const COSTS = [
  ["path_ns", "On the path"],
  ["device_ns", "On devices"],
  ["waiting_ns", "Waiting"],
];

/** In a file of over `LONG` lines, only `CONTEXT` lines around each line with a cost are shown. */
const [CONTEXT, LONG] = [20, 2000];

export class Files {
  /** By path. @type {Map<string, HTMLElement>} */
  folds = new Map();
  /** By `file:line`. @type {Map<string, HTMLElement>} */
  rows = new Map();

  /** @param {SourceFile[]} files @param {(place: string) => void} seek Leads to a line's calls. */
  constructor(files, seek) {
    this.seek = seek;
    for (const file of files)
      this.folds.set(
        file.path,
        folded(file.path, () => this.listing(file)),
      );
  }

  /** @param {SourceFile} file @returns {import("page/dom").Child[]} */
  listing({ path, text, lines }) {
    const [source, costly] = [text?.trimEnd().split("\n") ?? [], Object.keys(lines).map(Number)];
    const isShown = (/** @type {number} */ line) =>
      source.length <= LONG || costly.some((it) => Math.abs(it - line) <= CONTEXT);
    const row = (/** @type {number} */ line) => {
      const [cost, place] = [lines[line], `${path}:${line}`];
      const cells = COSTS.map(([key]) => element("td", "number", cost?.[key] ? duration(cost[key]) : ""));
      const number = element("td", "number quiet", cost ? link(`${line}`, () => this.seek(place)) : `${line}`);
      const made = element("tr", cost ? "costly" : "", number, ...cells, element("td", "code", source[line - 1]));
      this.rows.set(place, made);
      return made;
    };
    const shown = text === null ? costly : source.map((_, index) => index + 1).filter(isShown);
    const heads = ["Line", ...COSTS.map(([, title]) => title)].map((it) => element("th", "number", it));
    const head = element("thead", "", element("tr", "", ...heads, element("th", "", "Code")));
    const made = element("div", "file", element("table", "", head, element("tbody", "", ...shown.map(row))));
    made.tabIndex = 0;
    return [
      text === null && element("p", "note", "The file is gone, has changed since the run, or is too large."),
      made,
    ];
  }

  /** @returns {HTMLElement[]} */
  section() {
    const [first] = this.folds.values();
    first?.toggleAttribute("open");
    const remark = element("p", "quiet", "A line's number leads to its calls in the timeline.");
    return first ? [section("Source", remark, ...this.folds.values())] : [];
  }

  /** @param {string} text As `file:line in function`, or a module and an offset. @returns {HTMLElement} */
  toLine(text) {
    const [, path = "", line = "", rest = ""] = text.match(/^(.*):(\d+)( in .*)?$/s) ?? [];
    const [fold, short] = [this.folds.get(path), path ? `${path.split("/").at(-1)}:${line}` : text];
    const open = () => {
      if (fold) unfold(fold);
      const row = this.rows.get(`${path}:${line}`);
      goTo(row ?? fold ?? document.body, "center");
    };
    const place = fold ? link(short, open) : element("span", path ? "place" : "", short);
    place.title = text;
    return element("span", "", place, rest);
  }
}

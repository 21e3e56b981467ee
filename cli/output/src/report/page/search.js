// Searches the timeline, and steps through the matches in the order of time.

import { byId } from "page/dom";
import { order } from "page/tiles";
import { count, counted } from "page/units";

/** The most tiles that are decoded to show just where their matches are. Those with the fewest are taken. */
const LOCATED = 64;

export class Search {
  box = /** @type {HTMLInputElement} */ (byId("search"));
  /** @type {Slice[]} */
  chosen = [];
  /** The tiles that have matches, each with their number. @type {[Tile, number][]} */
  tiles = [];
  /** What to light up in each of those tiles while it is too dense to be drawn slice by slice. @type {Map<Tile, Pick<Slice, "start" | "end" | "kind">[]>} */
  marks = new Map();

  /** @param {import("page/timeline").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.box.addEventListener("input", () => this.match());
    this.box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      this.set("");
      timeline.canvas.focus();
    });
    byId("previous").addEventListener("click", () => this.step(-1));
    byId("next").addEventListener("click", () => this.step(1));
  }

  /** @param {string} words @returns {void} */
  set(words) {
    this.box.value = words;
    this.match();
  }

  /** @param {string} words @returns {Promise<void>} */
  seek(words) {
    this.set(words);
    return this.step(1, true);
  }

  /** @returns {void} */
  match() {
    const { view, slices } = this.timeline;
    const wanted = this.box.value.trim().toLowerCase();
    // Match a line number exactly, so that `:1` does not find `:12`.
    const isLine = /:\d+$/.test(wanted);
    const has = (/** @type {string | null | undefined} */ text) =>
      isLine ? `${text} `.toLowerCase().includes(`${wanted} `) : text?.toLowerCase().includes(wanted);
    const matches = (/** @type {Partial<Slice>} */ it) =>
      [it.name, it.text, it.location, it.problem, it.failed ? "failed failure error" : null].some(has);
    const labels = slices.tiles.labels.map(matches);
    const sum = (/** @type {Tile} */ tile) => tile.totals.reduce((all, [at, n]) => all + (labels[at] ? n : 0), 0);
    view.matches = wanted ? matches : null;
    this.chosen = wanted ? slices.chosen.filter(matches) : [];
    this.tiles = wanted
      ? slices.tiles.all.flatMap((tile) => (sum(tile) ? [/** @type {[Tile, number]} */ ([tile, sum(tile)])] : []))
      : [];
    this.tell(null);
    this.mark(labels);
    this.timeline.changed();
  }

  /** A tile is lit as a whole until its matches have been located. @param {boolean[]} labels Whether each matches. @returns {Promise<void>} */
  async mark(labels) {
    const { tiles } = this.timeline.slices;
    const whole = (/** @type {Tile} */ { start, end, totals }) => {
      const [label] = totals.filter(([at]) => labels[at]).reduce((most, it) => (it[2] > most[2] ? it : most));
      return [{ start, end, kind: tiles.labels[label].kind }];
    };
    /** @type {Search["marks"]} */
    const marks = new Map(this.tiles.map(([tile]) => [tile, whole(tile)]));
    this.marks = marks;
    const mixed = this.tiles.filter(([it]) => it.packed !== null && it.totals.some(([at]) => !labels[at]));
    for (const [tile] of mixed.sort((a, b) => a[1] - b[1]).slice(0, LOCATED)) {
      marks.set(tile, await this.matchesOf([tile]));
      if (this.marks !== marks) return;
      this.timeline.redraw();
    }
  }

  /** @param {number | null} position @returns {void} */
  tell(position) {
    const { view, slices } = this.timeline;
    const all = this.tiles.reduce((sum, [, more]) => sum + more, this.chosen.length);
    const found = position === null ? counted(all, "match") : `${count(position)} of ${count(all)}`;
    const lack = slices.tiles.all.length > 0 ? "; the shorter ones are searched without their arguments" : "";
    byId("matches").textContent = view.matches ? found + lack : "";
    for (const id of ["previous", "next"]) byId(id).hidden = all === 0;
  }

  /** @param {Tile[]} tiles @returns {Promise<Slice[]>} */
  async matchesOf(tiles) {
    const { view, slices } = this.timeline;
    const { matches } = view;
    return (await slices.tiles.load(tiles)).filter((it) => matches?.(it));
  }

  /** The nearest match beyond a time. @param {number} time @param {number} direction @param {(slice: Slice) => boolean} isBeyond @returns {Promise<Slice | undefined>} */
  nearest(time, direction, isBeyond) {
    const { view, slices } = this.timeline;
    const best = direction > 0 ? this.chosen.find(isBeyond) : this.chosen.findLast(isBeyond);
    const isWanted = (/** @type {Slice} */ it) => isBeyond(it) && Boolean(view.matches?.(it));
    return slices.tiles.nearest(
      this.tiles.map(([tile]) => tile),
      time,
      direction,
      isWanted,
      best,
    );
  }

  /** Goes to the next match, from the selection if that is a match, or else from the view. @param {number} direction @returns {Promise<void>} */
  async step(direction, takesFocus = false) {
    const { selected, from, to, matches } = this.timeline.view;
    const last = selected && matches?.(selected) ? selected : null;
    const time = last?.start ?? (direction > 0 ? from : to);
    const isBeyond = (/** @type {Slice} */ it) =>
      last ? direction * order(it, last) > 0 : direction * (it.start - time) >= 0;
    const found =
      (await this.nearest(time, direction, isBeyond)) ??
      (await this.nearest(-direction * Infinity, direction, () => true));
    if (!found) return;
    const around = this.tiles.filter(([it]) => it.start <= found.start && found.start <= it.end);
    const near = [...this.chosen, ...(await this.matchesOf(around.map(([tile]) => tile)))];
    const earlier = this.tiles.reduce((sum, [it, more]) => sum + (it.end < found.start ? more : 0), 0);
    await this.timeline.visit(found, takesFocus);
    this.tell(earlier + near.filter((it) => order(it, found) <= 0).length);
  }
}

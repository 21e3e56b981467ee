// Handles the keyboard while the timeline has the focus.

import { endOf } from "page/slices";
import { order } from "page/tiles";

/** @typedef {import("page/timeline").Timeline} Timeline */

/** @type {(timeline: Timeline, row: Row) => Slice[]} */
const inView = (timeline, row) =>
  timeline.slicesOf(row)?.filter((it) => it.start <= timeline.view.to && endOf(it) >= timeline.view.from) ?? [];

/** Selects the nearest slice in view, in the next row that has one. @type {(timeline: Timeline, direction: number) => void} */
function changeRow(timeline, direction) {
  const { selected, from, to } = timeline.view;
  const rows = direction > 0 ? timeline.rows : timeline.rows.toReversed();
  const here = selected ? timeline.rowOf(selected) : undefined;
  const row = rows.slice(here ? rows.indexOf(here) + 1 : 0).find((it) => inView(timeline, it).length > 0);
  if (!row) return;
  const time = selected ? Math.max(from, Math.min(selected.start, to)) : (from + to) / 2;
  const distance = (/** @type {Slice} */ it) => Math.max(0, it.start - time, time - endOf(it));
  timeline.select(inView(timeline, row).reduce((best, it) => (distance(it) < distance(best) ? it : best)));
  timeline.reveal(row);
}

/** @type {(timeline: Timeline, direction: number) => Promise<void>} */
async function stepAlong(timeline, direction) {
  const { selected } = timeline.view;
  const row = selected && timeline.rowOf(selected);
  if (!selected || !row) {
    changeRow(timeline, 1);
    return;
  }
  const isBeyond = (/** @type {Slice} */ it) => direction * order(it, selected) > 0;
  const next = row.tiles
    ? await timeline.slices.tiles.nearest(row.tiles, selected.start, direction, isBeyond)
    : row.slices?.filter(isBeyond).at(Math.min(0, direction));
  if (timeline.view.selected === selected) timeline.visit(next);
}

/** @param {Timeline} timeline @returns {void} */
export function listenToKeys(timeline) {
  const { view, search } = timeline;
  /** @type {[string[], () => void][]} */
  const keys = [
    [["w", "+", "="], () => timeline.zoom(2 / 3)],
    [["s", "-"], () => timeline.zoom(3 / 2)],
    [["a", "arrowleft"], () => timeline.pan(-0.15)],
    [["d", "arrowright"], () => timeline.pan(0.15)],
    [["arrowup"], () => changeRow(timeline, -1)],
    [["arrowdown"], () => changeRow(timeline, 1)],
    [["enter"], () => timeline.selectStretch([view.from, view.to])],
    [["0"], () => timeline.show(0, Infinity)],
    [["f"], () => timeline.visit(view.selected)],
    [["["], () => stepAlong(timeline, -1)],
    [["]"], () => stepAlong(timeline, 1)],
    [["escape"], () => (view.matches ? search.set("") : timeline.select(null))],
    [["/"], () => search.box.focus()],
  ];
  timeline.canvas.addEventListener("keydown", (event) => {
    const action = keys.find(([names]) => names.includes(event.key.toLowerCase()))?.[1];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

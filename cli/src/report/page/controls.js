// What the mouse and the keyboard do to the timeline.

import { byId } from "page/dom";
import { AXIS } from "page/layout";
import { GUTTER } from "page/paint";
import { count, duration } from "page/units";

/** @typedef {import("page/timeline").Timeline} Timeline */

/** @param {Timeline} timeline @param {MouseEvent} event @returns {number} */
function timeAt(timeline, event) {
  const { from, to } = timeline.view;
  return from + ((event.offsetX - GUTTER) / (timeline.canvas.clientWidth - GUTTER)) * (to - from);
}

/** @param {Timeline} timeline @param {MouseEvent} event @returns {[Row | undefined, Slice | null]} */
function under(timeline, event) {
  const [y, time] = [event.offsetY + timeline.scroller.scrollTop, timeAt(timeline, event)];
  const row = event.offsetY < AXIS ? undefined : timeline.rows.find((it) => y < it.top + it.height);
  let reach = (4 * (timeline.view.to - timeline.view.from)) / timeline.canvas.clientWidth;
  let nearest = null;
  for (const slice of (event.offsetX >= GUTTER && row?.slices) || []) {
    const distance = Math.max(0, slice.start - time, time - (slice.end ?? slice.start));
    if (distance <= reach) [reach, nearest] = [distance, slice];
  }
  return [row, nearest];
}

/** @param {Timeline} timeline @param {MouseEvent} event @returns {string} */
function tooltip(timeline, event) {
  const [[row, slice], time] = [under(timeline, event), timeAt(timeline, event)];
  const bin =
    event.offsetX >= GUTTER && row?.bins?.find(([start]) => start <= time && time < start + timeline.data.bin_ns);
  if (slice) return `${slice.name}: ${slice.problem ?? duration((slice.end ?? 0) - slice.start)}`;
  return bin ? `${count(bin[1])} began in these ${duration(timeline.data.bin_ns)}` : (row?.label ?? "");
}

/** @param {Timeline} timeline @returns {void} */
export function listenToPointer(timeline) {
  const { canvas } = timeline;
  let [last, dragged] = [{ x: 0, y: 0 }, 0];
  canvas.addEventListener("pointerdown", (event) => {
    [last, dragged] = [event, 0];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.title = event.buttons ? "" : tooltip(timeline, event);
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    dragged += Math.hypot(event.x - last.x, event.y - last.y);
    timeline.pan((last.x - event.x) / (canvas.clientWidth - GUTTER));
    timeline.scroller.scrollTop += last.y - event.y;
    last = event;
  });
  canvas.addEventListener("click", (event) => dragged < 4 && timeline.select(under(timeline, event)[1]));
  canvas.addEventListener("dblclick", () => timeline.visit(timeline.view.selected));
  const turn = (/** @type {WheelEvent} */ event) => {
    // A reader who only scrolls past is not caught.
    if (event.offsetX < GUTTER || !(event.ctrlKey || document.activeElement === canvas)) return;
    event.preventDefault();
    timeline.zoom(1.002 ** event.deltaY, timeAt(timeline, event));
    timeline.pan(event.deltaX / canvas.clientWidth);
  };
  canvas.addEventListener("wheel", turn, { passive: false });
  byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
  byId("zoom-all").addEventListener("click", () => timeline.show(0, Infinity));
}

/** @param {Timeline} timeline @returns {void} */
export function listenToKeys(timeline) {
  const row = () =>
    timeline.rows.find((it) => it.slices?.some((slice) => slice === timeline.view.selected))?.slices ??
    timeline.data.slices;
  /** @type {[string[], () => void][]} */
  const keys = [
    [["w", "+", "="], () => timeline.zoom(2 / 3)],
    [["s", "-"], () => timeline.zoom(3 / 2)],
    [["a", "arrowleft"], () => timeline.pan(-0.15)],
    [["d", "arrowright"], () => timeline.pan(0.15)],
    [["0"], () => timeline.show(0, Infinity)],
    [["f"], () => timeline.visit(timeline.view.selected)],
    [["["], () => timeline.step(row(), -1)],
    [["]"], () => timeline.step(row(), 1)],
    [["escape"], () => timeline.select(null)],
    [["/"], () => timeline.search.focus()],
  ];
  document.addEventListener("keydown", (event) => {
    const action = keys.find(([names]) => names.includes(event.key.toLowerCase()))?.[1];
    if (!action || event.target === timeline.search || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  timeline.search.addEventListener("input", () => timeline.match());
  timeline.search.addEventListener("keydown", (event) => {
    if (event.key === "Escape") timeline.canvas.focus();
    if (event.key === "Enter") timeline.step([...(timeline.view.matches ?? [])], event.shiftKey ? -1 : 1);
  });
}

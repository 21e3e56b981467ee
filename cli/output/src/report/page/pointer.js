// Handles mouse and touch input on the timeline.

import { byId } from "page/dom";
import { AXIS } from "page/layout";
import { endOf } from "page/slices";
import { count, duration } from "page/units";

/** @typedef {import("page/timeline").Timeline} Timeline */

/** How many pixels a click may miss its target by, or move before it is a drag. */
const REACH = 4;

/** @param {Timeline} timeline @param {MouseEvent} event @returns {number} */
function timeAt({ view, canvas, painter }, event) {
  const share = (event.offsetX - painter.gutter) / (canvas.clientWidth - painter.gutter);
  return view.from + share * (view.to - view.from);
}

/** The slice under the pointer. A failure wins, since it is drawn on top. @param {Timeline} timeline @param {MouseEvent} event @returns {[Row | undefined, Slice | null]} */
function under(timeline, event) {
  const [y, time] = [event.offsetY + timeline.scroller.scrollTop, timeAt(timeline, event)];
  const row = event.offsetY < AXIS ? undefined : timeline.rows.find((it) => y < it.top + it.height);
  const reach = (REACH * (timeline.view.to - timeline.view.from)) / timeline.canvas.clientWidth;
  const distance = (/** @type {Slice} */ it) => Math.max(0, it.start - time, time - endOf(it));
  const all = (row && event.offsetX >= timeline.painter.gutter && timeline.slicesOf(row)) || [];
  const near = all.filter((it) => distance(it) <= reach);
  near.sort((a, b) => Number(b.failed) - Number(a.failed) || distance(a) - distance(b));
  return [row, near[0] ?? null];
}

/** @param {Timeline} timeline @param {MouseEvent} event @returns {string} */
function tooltip(timeline, event) {
  const [[row, slice], time] = [under(timeline, event), timeAt(timeline, event)];
  const bin = row?.bins?.find(([start]) => start <= time && time < start + timeline.data.bin_ns);
  if (slice) return `${slice.name}: ${slice.problem ?? duration(endOf(slice) - slice.start)}`;
  return bin ? `${count(bin[1])} began in these ${duration(timeline.data.bin_ns)}` : (row?.label ?? "");
}

/** @param {Timeline} timeline @returns {void} */
export function listenToPointer(timeline) {
  const { canvas, view } = timeline;
  let [last, dragged, anchor, pans] = [{ x: 0, y: 0 }, 0, 0, false];
  canvas.addEventListener("pointerdown", (event) => {
    [last, dragged, anchor] = [event, 0, timeAt(timeline, event)];
    pans = event.offsetY < AXIS || event.shiftKey || event.button !== 0 || event.pointerType === "touch";
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.title = event.buttons ? "" : tooltip(timeline, event);
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    dragged += Math.hypot(event.x - last.x, event.y - last.y);
    const time = timeAt(timeline, event);
    if (pans) timeline.pan((last.x - event.x) / (canvas.clientWidth - timeline.painter.gutter));
    else if (dragged >= REACH) view.stretch = [Math.max(0, Math.min(anchor, time)), Math.max(anchor, time)];
    timeline.redraw();
    last = event;
  });
  canvas.addEventListener("click", (event) => {
    if (dragged < REACH) timeline.select(under(timeline, event)[1]);
    else if (!pans && view.stretch) timeline.selectStretch(view.stretch);
  });
  canvas.addEventListener("dblclick", () => timeline.visit(view.selected));
  const turn = (/** @type {WheelEvent} */ event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) timeline.zoom(1.002 ** event.deltaY, timeAt(timeline, event));
    else if (isSideways) timeline.pan(event.deltaX / canvas.clientWidth);
    else return;
    event.preventDefault();
  };
  canvas.addEventListener("wheel", turn, { passive: false });
  byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
  byId("zoom-all").addEventListener("click", () => timeline.show(0, Infinity));
}

// Draws the timeline's canvas.

import { element } from "page/dom";
import { AXIS } from "page/layout";
import { endOf } from "page/slices";
import { bytes, moment } from "page/units";

const COLOURS = [
  "card",
  "stripe",
  "line",
  "text",
  "quiet",
  "call",
  "wait",
  "kernel",
  "transfer",
  "other",
  "range",
  "idle",
  "memory",
  "failed",
];
const FONT = "12px system-ui, sans-serif";

export class Painter {
  /** @type {Record<string, string>} */
  colours = {};
  width = 0;
  /** The width of the column with the rows' names. */
  gutter = 0;

  /** @param {import("page/timeline").Timeline} timeline */
  constructor(timeline) {
    const { canvas, view, data } = timeline;
    this.timeline = timeline;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.view = view;
    this.binWidth = data.bin_ns;
    this.restyle();
  }

  /** Reads the colours from an element, the only way to resolve `light-dark()`. @returns {void} */
  restyle() {
    const probe = document.body.appendChild(element("i", ""));
    for (const name of COLOURS) {
      probe.style.color = `var(--${name})`;
      this.colours[name] = getComputedStyle(probe).color;
    }
    probe.remove();
  }

  /** @param {number} time @returns {number} */
  x(time) {
    const share = (time - this.view.from) / (this.view.to - this.view.from);
    return this.gutter + Math.max(-0.1, Math.min(1.1, share)) * (this.width - this.gutter);
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height @returns {void} */
  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colours[colour];
    this.pen.fillRect(x, y, width, height);
  }

  /** @param {string} colour @param {string} text @param {number} x @param {number} y @param {number} room @returns {void} */
  write(colour, text, x, y, room) {
    if (!text) return;
    const start = text.slice(0, room / 3);
    const fit = Math.floor((start.length * room) / this.pen.measureText(start).width);
    this.pen.fillStyle = this.colours[colour] ?? colour;
    this.pen.fillText(fit >= text.length ? text : `${start.slice(0, Math.max(0, fit - 2))}…`, x, y, room);
  }

  /** Whether a slice is dimmed by a search or by the critical path. @param {Slice} slice @returns {boolean} */
  isDimmed(slice) {
    const { matches, showsPath } = this.view;
    if (matches) return !matches(slice);
    return showsPath && slice.track >= 0 && !this.timeline.slices.isOnPath(slice);
  }

  /** @param {Slice[]} slices @param {number} y @param {number} height @returns {void} */
  slices(slices, y, height) {
    const { from, to, matches } = this.view;
    const visible = slices.filter((it) => it.start <= to && endOf(it) >= from);
    const pixel = (to - from) / (this.width - this.gutter);
    const isWide = (/** @type {Slice} */ it) => endOf(it) - it.start >= 2 * pixel || it.end === null;
    /** @type {Fill[]} */
    const narrow = visible
      .filter((it) => !isWide(it))
      .map((it) => [it.start, endOf(it), it.kind, endOf(it) - it.start]);
    this.mixed(narrow, y, height, matches ? 0.25 : 1);
    for (const slice of visible.filter(isWide)) {
      this.pen.globalAlpha = this.isDimmed(slice) ? 0.25 : 1;
      this.slice(slice, y, height);
    }
    // Matches and failures must not vanish among their neighbours.
    this.pen.globalAlpha = 1;
    let painted = 0;
    for (const slice of visible.filter((it) => !isWide(it) && matches?.(it)))
      if (this.x(endOf(slice)) > painted) painted = this.slice(slice, y, height);
    for (const slice of visible.filter((it) => it.failed)) this.slice(slice, y, height);
  }

  /** A pixel has the colour of what fills most of it, and is paler the more of it is empty. @param {Fill[]} fills @param {number} y @param {number} height @param {number} alpha @returns {void} */
  mixed(fills, y, height, alpha) {
    /** @type {Record<string, number>[]} */
    const columns = [];
    for (const [start, end, kind, time] of fills) {
      const [left, right] = [this.x(start), this.x(end)];
      for (let x = Math.max(this.gutter, Math.floor(left)); x <= Math.min(right, this.width); x += 1) {
        columns[x] ??= {};
        const covered = Math.min(x + 1, right) - Math.max(x, left);
        columns[x][kind] = (columns[x][kind] ?? 0) + (end > start ? (covered * time) / (end - start) : 0);
      }
    }
    columns.forEach((shares, x) => {
      const all = Object.entries(shares).sort(([, a], [, b]) => b - a);
      this.pen.globalAlpha =
        alpha *
        Math.min(
          1,
          all.reduce((sum, [, share]) => sum + share, 0.2),
        );
      this.box(all[0][0], x, y + 3, 1, height - 6);
    });
    this.pen.globalAlpha = 1;
  }

  /** @param {Row} row @param {number} y @returns {void} */
  outline(row, y) {
    const { selected, related } = this.view;
    for (const slice of [...related, ...(selected ? [selected] : [])].filter((it) => this.timeline.rowOf(it) === row)) {
      const left = this.x(slice.start);
      this.pen.strokeStyle = this.colours.text;
      this.pen.lineWidth = 2;
      this.pen.setLineDash(slice === selected ? [] : [3, 2]);
      this.pen.strokeRect(left - 1, y + 1, Math.max(1, this.x(endOf(slice)) - left) + 2, row.height - 2);
    }
  }

  /** Draws a slice, and returns where it ends. @param {Slice} slice @param {number} y @param {number} height @returns {number} */
  slice(slice, y, height) {
    const left = Math.max(this.gutter, this.x(slice.start));
    const width = Math.max(slice.failed ? 3 : 1, Math.min(this.width, this.x(slice.end ?? slice.start)) - left);
    // A failure is taller than the rest, so that colour is not its only marker.
    const margin = slice.failed ? 0 : slice.end === null ? 7 : 3;
    this.box(
      slice.failed ? "failed" : slice.kind,
      left,
      y + margin,
      width > 4 ? width - 1 : width,
      height - 2 * margin,
    );
    if (width > 34)
      this.write(
        slice.kind === "idle" ? "text" : "#000",
        (slice.failed ? "✕ " : "") + slice.name,
        left + 4,
        y + height / 2,
        width - 8,
      );
    return left + width;
  }

  /** @param {Row} row @param {number} y @returns {void} */
  bins({ bins = [], kinds = [], tiles = [], height }, y) {
    const visible = bins.filter(([start]) => start <= this.view.to && start + this.binWidth >= this.view.from);
    /** @type {(bin: (typeof bins)[0]) => Fill[]} */
    const fills = ([start, , all, second]) => [
      [start, start + this.binWidth, kinds[0], all - second],
      [start, start + this.binWidth, kinds[1], second],
    ];
    this.mixed(visible.flatMap(fills), y, height, this.view.matches ? 0.25 : 1);
    let painted = 0;
    for (const { start, end, kind } of tiles.flatMap((it) => this.timeline.search.marks.get(it) ?? [])) {
      const [left, right] = [Math.max(this.gutter, this.x(start)), this.x(end ?? start)];
      if (right <= painted) continue;
      painted = Math.max(left + 1, right);
      this.box(kind, left, y + 3, painted - left, height - 6);
    }
  }

  /** @param {NonNullable<Row["memory"]>} points @param {number} y @param {number} height @returns {void} */
  memory(points, y, height) {
    const peak = points.reduce((most, [, bytes]) => Math.max(most, bytes), 0);
    const scale = (height - 6) / Math.max(1, peak);
    for (const [index, [time, most, after]] of points.entries()) {
      const [left, right] = [time, points[index + 1]?.[0] ?? Infinity].map((it) => this.x(it));
      if (right < this.gutter || left > this.width) continue;
      this.box("memory", left, y + height - 2, Math.ceil(right - left), -after * scale);
      if (most > after)
        this.box("memory", left, y + height - 2, Math.max(1, this.x(time + this.binWidth) - left), -most * scale);
    }
    this.box("card", 0, y, this.gutter, height);
    this.write("quiet", `at most ${bytes(peak)}`, 8, y + 28, this.gutter - 16);
  }

  /** @returns {[times: number[], step: number]} */
  ticks() {
    const { from, to } = this.view;
    const least = Math.max(1, ((to - from) * 110) / (this.width - this.gutter));
    const step = [1, 2, 5, 10].map((it) => it * 10 ** Math.floor(Math.log10(least))).find((it) => it >= least) ?? least;
    const first = Math.ceil(from / step);
    return [Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step), step];
  }

  /** @param {Row[]} rows @param {number} scrolled @returns {void} */
  paint(rows, scrolled) {
    const { canvas } = this.pen;
    const height = canvas.clientHeight;
    this.width = canvas.clientWidth;
    this.gutter = this.width < 600 ? 96 : 180;
    if (this.width <= this.gutter) return;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.textBaseline = "middle";
    const [ticks, step] = this.ticks();
    for (const time of ticks) this.box("line", Math.round(this.x(time)), 0, 1, height);
    for (const row of rows.filter((it) => it.top + it.height > scrolled && it.top < scrolled + height)) {
      const y = row.top - scrolled;
      this.pen.font = row.isHeading ? `600 ${FONT}` : FONT;
      const slices = this.timeline.slicesOf(row);
      if (slices) this.slices(slices, y, row.height);
      else if (row.bins) this.bins(row, y);
      if (slices || row.bins) this.outline(row, y);
      if (row.memory) this.memory(row.memory, y, row.height);
      else this.box(row.isHeading ? "stripe" : "card", 0, y, row.isHeading ? this.width : this.gutter, row.height);
      this.write(row.bins ? "quiet" : "text", row.label, 8, y + 11, (row.isHeading ? this.width : this.gutter) - 16);
    }
    if (this.view.stretch) {
      const [left, right] = this.view.stretch.map((time) => Math.max(this.gutter, this.x(time)));
      this.pen.globalAlpha = 0.15;
      this.box("text", left, 0, right - left, height);
      this.pen.globalAlpha = 1;
    }
    this.pen.font = FONT;
    this.box("card", 0, 0, this.width, AXIS);
    for (const time of ticks) {
      this.box("line", Math.round(this.x(time)), 4, 1, AXIS - 4);
      this.write("quiet", moment(time, step), this.x(time) + 4, AXIS / 2, 104);
    }
  }
}

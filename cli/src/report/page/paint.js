// Draws the timeline's canvas.

import { element } from "page/dom";
import { AXIS } from "page/layout";
import { bytes, moment } from "page/units";

/** The width of the rows' names. */
export const GUTTER = 180;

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

  /** @param {HTMLCanvasElement} canvas @param {View} view @param {number} binWidth */
  constructor(canvas, view, binWidth) {
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.view = view;
    this.binWidth = binWidth;
    this.restyle();
  }

  /** Only an element can say what `light-dark()` comes to. @returns {void} */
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
    return GUTTER + Math.max(-0.1, Math.min(1.1, share)) * (this.width - GUTTER);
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

  /** @param {Slice[]} slices @param {number} y @param {number} height @returns {void} */
  slices(slices, y, height) {
    const { from, to, matches, selected, related } = this.view;
    /** Those that must not vanish under their neighbours. @type {Slice[]} */
    const notable = [];
    let painted = 0;
    this.pen.globalAlpha = matches ? 0.25 : 1;
    for (const slice of slices) {
      if (slice.start > to) break;
      if ((slice.end ?? slice.start) < from) continue;
      if (slice.failed || matches?.has(slice) || slice === selected || related.includes(slice)) notable.push(slice);
      else if (this.x(slice.end ?? slice.start) > painted) painted = this.slice(slice, y, height);
    }
    this.pen.globalAlpha = 1;
    painted = 0;
    for (const slice of notable) {
      if (this.x(slice.end ?? slice.start) > painted || slice.failed) painted = this.slice(slice, y, height);
    }
    for (const slice of notable.filter((it) => it === selected || related.includes(it))) {
      const left = this.x(slice.start);
      this.pen.strokeStyle = this.colours.text;
      this.pen.lineWidth = 2;
      this.pen.setLineDash(slice === selected ? [] : [3, 2]);
      this.pen.strokeRect(left - 1, y + 1, Math.max(1, this.x(slice.end ?? slice.start) - left) + 2, height - 2);
    }
  }

  /** Returns where it ends. @param {Slice} slice @param {number} y @param {number} height @returns {number} */
  slice(slice, y, height) {
    const left = Math.max(GUTTER, this.x(slice.start));
    const width = Math.max(slice.failed ? 3 : 1, Math.min(this.width, this.x(slice.end ?? slice.start)) - left);
    // A failure is taller than the rest, so that it does not rest on colour alone.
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

  /** Each column is as high as the share of its time that the slices fill. @param {NonNullable<Row["bins"]>} bins @param {number} y @param {number} height @returns {void} */
  bins(bins, y, height) {
    const visible = bins.filter(([start]) => start <= this.view.to && start + this.binWidth >= this.view.from);
    const pixel = (this.view.to - this.view.from) / (this.width - GUTTER);
    for (const [left, group] of Map.groupBy(visible, ([start]) => Math.floor(this.x(start)))) {
      const busy = group.reduce((sum, [, , time]) => sum + time, 0) / Math.max(pixel, group.length * this.binWidth);
      const tall = 2 + Math.min(1, busy) * (height - 6);
      this.box(
        "quiet",
        left,
        y + height - 2 - tall,
        Math.max(1, Math.ceil(this.x(group[0][0] + this.binWidth) - left)),
        tall,
      );
    }
  }

  /** @param {NonNullable<Row["memory"]>} points @param {number} y @param {number} height @returns {void} */
  memory(points, y, height) {
    const peak = points.reduce((most, [, bytes]) => Math.max(most, bytes), 0);
    const scale = (height - 6) / Math.max(1, peak);
    for (const [index, [time, most, after]] of points.entries()) {
      const [left, right] = [time, points[index + 1]?.[0] ?? Infinity].map((it) => this.x(it));
      if (right < GUTTER || left > this.width) continue;
      this.box("memory", left, y + height - 2, Math.ceil(right - left), -after * scale);
      if (most > after)
        this.box("memory", left, y + height - 2, Math.max(1, this.x(time + this.binWidth) - left), -most * scale);
    }
    this.box("card", 0, y, GUTTER, height);
    this.write("quiet", `at most ${bytes(peak)}`, 8, y + 28, GUTTER - 16);
  }

  /** @returns {[times: number[], step: number]} */
  ticks() {
    const { from, to } = this.view;
    const least = Math.max(1, ((to - from) * 110) / (this.width - GUTTER));
    const step = [1, 2, 5, 10].map((it) => it * 10 ** Math.floor(Math.log10(least))).find((it) => it >= least) ?? least;
    const first = Math.ceil(from / step);
    return [Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step), step];
  }

  /** @param {Row[]} rows @param {number} scrolled @returns {void} */
  paint(rows, scrolled) {
    const { canvas } = this.pen;
    const height = canvas.clientHeight;
    this.width = canvas.clientWidth;
    if (this.width <= GUTTER) return;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.textBaseline = "middle";
    const [ticks, step] = this.ticks();
    for (const time of ticks) this.box("line", Math.round(this.x(time)), 0, 1, height);
    for (const row of rows.filter((it) => it.top + it.height > scrolled && it.top < scrolled + height)) {
      const y = row.top - scrolled;
      this.pen.font = row.isHeading ? `600 ${FONT}` : FONT;
      if (row.slices) this.slices(row.slices, y, row.height);
      if (row.bins) this.bins(row.bins, y, row.height);
      if (row.memory) this.memory(row.memory, y, row.height);
      else this.box(row.isHeading ? "stripe" : "card", 0, y, row.isHeading ? this.width : GUTTER, row.height);
      this.write(row.bins ? "quiet" : "text", row.label, 8, y + 11, (row.isHeading ? this.width : GUTTER) - 16);
    }
    this.pen.font = FONT;
    this.box("card", 0, 0, this.width, AXIS);
    for (const time of ticks) {
      this.box("line", Math.round(this.x(time)), 4, 1, AXIS - 4);
      this.write("quiet", moment(time, step), this.x(time) + 4, AXIS / 2, 104);
    }
  }
}

// The timeline's state, with the methods to zoom, pan and select.

import { details, instructions } from "page/details";
import { byId, element, link } from "page/dom";
import { toLine } from "page/files";
import { listenToKeys } from "page/keys";
import { AXIS, layOut } from "page/layout";
import { Painter } from "page/paint";
import { listenToPointer } from "page/pointer";
import { Search } from "page/search";
import { endOf, Slices } from "page/slices";
import { ranked } from "page/stretch";
import { order } from "page/tiles";
import { duration, moment } from "page/units";

const LEGEND = {
  call: "call",
  wait: "host waits",
  kernel: "kernel",
  transfer: "transfer",
  other: "other command",
  range: "marked range",
  idle: "device idle",
  failed: "✕ failed",
};
const NARROWEST = 100;

/** A row is drawn slice by slice if at most this many of its tiles are in view. */
const MOST_TILES = 12;

/** @implements {Links} */
export class Timeline {
  canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  pathSwitch = /** @type {HTMLInputElement} */ (byId("show-path"));
  scroller = byId("scroller");
  /** @type {View} */
  view = { from: 0, to: 1, selected: null, stretch: null, related: [], matches: null, showsPath: false };
  /** @type {Row[]} */
  rows = [];
  frame = 0;
  onChange = () => {};

  /** @param {Run} run @param {TimelineData} data */
  constructor(run, data) {
    this.run = run;
    this.data = data;
    this.slices = new Slices(run, data);
    this.search = new Search(this);
    this.painter = new Painter(this);
    for (const [kind, name] of Object.entries(LEGEND)) {
      const swatch = element("span", "swatch");
      swatch.style.background = `var(--${kind})`;
      byId("legend").append(element("span", "number", swatch, name));
    }
    const lost = data.tiles.find((tile) => tile.packed === null);
    byId("omitted").hidden = data.tiles.length === 0;
    byId("omitted").textContent =
      "This trace is large. The shorter calls and commands have rows of their own, without their arguments: zoom in to see them one by one." +
      (lost ? ` From about ${moment(lost.start, 1e6)} on they have only names and counts: drag over a stretch.` : "");
    listenToPointer(this);
    listenToKeys(this);
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.redraw());
    this.pathSwitch.addEventListener("change", () => this.showPath(this.pathSwitch.checked));
  }

  /** Null for a row that is too dense, or not decoded yet. @param {Row} row @returns {Slice[] | null} */
  slicesOf(row) {
    if (!row.tiles) return row.slices ?? null;
    const { tiles } = this.slices;
    const visible = row.tiles.filter((it) => it.start <= this.view.to && it.end >= this.view.from);
    if (visible.length > MOST_TILES || visible.some((it) => it.packed === null)) return null;
    if (visible.every((it) => tiles.decoded.has(it))) return visible.flatMap((it) => tiles.decoded.get(it) ?? []);
    if (!visible.every((it) => tiles.requested.has(it))) tiles.load(visible).then(() => this.redraw());
    return null;
  }

  /** @param {Slice} slice @returns {Row | undefined} */
  rowOf(slice) {
    return (
      this.rows.find((row) => row.slices?.includes(slice)) ??
      this.rows.find((row) => row.tiles?.[0].track === slice.track)
    );
  }

  /** @returns {void} */
  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.painter.paint(this.rows, this.scroller.scrollTop));
    const last = this.rows.at(-1);
    byId("spacer").style.height = `${Math.max(0, (last ? last.top + last.height : 0) - this.scroller.clientHeight)}px`;
  }

  /** @returns {void} */
  changed() {
    this.redraw();
    this.onChange();
  }

  /** @param {boolean} isOn @returns {void} */
  showPath(isOn) {
    [this.view.showsPath, this.pathSwitch.checked] = [isOn, isOn];
    this.rows = layOut(this.run, this.data, isOn ? this.slices.path : null);
    byId("split").style.setProperty("--rows", `${this.rows.length}`);
    this.changed();
  }

  /** @returns {boolean} */
  showsAll() {
    return this.view.to - this.view.from > this.data.extent[1] - this.data.extent[0];
  }

  /** @returns {void} */
  restyle() {
    this.painter.restyle();
    this.redraw();
  }

  /** @param {number} from @param {number} length @returns {void} */
  show(from, length) {
    const [first, last] = this.data.extent;
    const whole = Math.max(NARROWEST, (last - first) * 1.02);
    const span = Math.max(NARROWEST, Math.min(length, whole));
    this.view.from = Math.max(first, Math.min(from, first + whole - span));
    this.view.to = this.view.from + span;
    byId("view").textContent = `${duration(span)} from ${moment(this.view.from, span / 100)}`;
    const isWhole = this.showsAll() && this.run.window === null;
    const part = isWhole ? "" : ` --since ${Math.floor(this.view.from)}ns --until ${Math.ceil(this.view.to)}ns`;
    byId("convert").textContent = `cltrace convert ${this.run.traces} -o trace.pftrace${part}`;
    this.changed();
  }

  /** @param {number} factor @param {number} [about] The time that stays where it is. @returns {void} */
  zoom(factor, about) {
    const { from, to, selected } = this.view;
    const isVisible = selected && selected.start > from && selected.start < to;
    const fixed = about ?? (isVisible ? selected.start : (from + to) / 2);
    const length = Math.max(NARROWEST, (to - from) * factor);
    this.show(fixed - ((fixed - from) * length) / (to - from), length);
  }

  /** @param {number} share Of the view's width. @returns {void} */
  pan(share) {
    const { from, to } = this.view;
    this.show(from + (to - from) * share, to - from);
  }

  /** @param {Slice | null} slice @returns {Promise<void>} */
  async select(slice) {
    Object.assign(this.view, { selected: slice, stretch: null, related: [] });
    this.changed();
    const relations = slice && (await this.slices.relations(slice));
    if (this.view.selected !== slice) return;
    if (!slice || !relations) return byId("details").replaceChildren(...instructions());
    const { call, command, waits, inFlight } = relations;
    const related = [call, command, ...waits.map((it) => (it.hadEnded ? undefined : it.other)), ...inFlight];
    this.view.related = related.filter((it) => it !== undefined).filter((it) => order(it, slice) !== 0);
    const track = this.data.tracks[slice.track]?.name ?? "critical path";
    byId("details").replaceChildren(...details(slice, track, relations, this));
    this.redraw();
  }

  /** @param {[number, number]} stretch @returns {Promise<void>} */
  async selectStretch(stretch) {
    Object.assign(this.view, { selected: null, stretch, related: [] });
    this.changed();
    const panel = await ranked(this, stretch);
    if (this.view.stretch === stretch) byId("details").replaceChildren(...panel);
  }

  /** Scrolls the rows, but not the page. @param {Row | undefined} row @returns {void} */
  scrollTo(row) {
    const { scrollTop, clientHeight } = this.scroller;
    if (row && (row.top < scrollTop + AXIS || row.top + row.height > scrollTop + clientHeight))
      this.scroller.scrollTop = row.top - 3 * AXIS;
  }

  /** @param {Row | undefined} row @returns {void} */
  reveal(row) {
    this.scrollTo(row);
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  /** Selects a slice, and fits the view to it. @param {Slice | null | undefined} slice @returns {Promise<void>} */
  async visit(slice, takesFocus = true) {
    if (!slice) return;
    const [length, selected] = [Math.max(1000, endOf(slice) - slice.start), this.select(slice)];
    this.show(slice.start - length, 3 * length);
    this.reveal(this.rowOf(slice));
    if (takesFocus) this.canvas.focus({ preventScroll: true });
    await selected;
  }

  /** @param {Slice} slice @returns {HTMLElement} */
  toSlice(slice, text = slice.name) {
    return link(text, () => this.visit(slice));
  }

  /** @param {Id} id @param {string} text @returns {HTMLElement} */
  toCall(id, text, wantsCommand = false) {
    const slice = id === null ? undefined : this.slices.pick(this.slices.byCall.get(id) ?? [], wantsCommand);
    return slice ? this.toSlice(slice, text) : element("span", "clip", text);
  }

  /** @param {string} place @returns {HTMLElement} */
  toLine(place) {
    return toLine(place);
  }

  /** @param {string} text @param {[number, number]} stretch @returns {HTMLElement} */
  toStretch(text, [from, to]) {
    return link(text, () => {
      this.selectStretch([from, to]);
      this.show(from - (to - from) / 20, (to - from) * 1.1);
      this.reveal(undefined);
      this.canvas.focus({ preventScroll: true });
    });
  }

  /** @param {string} name @returns {HTMLElement} */
  toRange(name) {
    const length = (/** @type {Slice} */ slice) => (slice.end ?? 0) - slice.start;
    const all = this.data.slices.filter((slice) => slice.kind === "range" && slice.name === name);
    const longest = all.sort((a, b) => length(b) - length(a)).at(0);
    return longest ? link(name, () => this.visit(longest)) : element("span", "clip", name);
  }

  /** @param {number} rank @returns {HTMLElement} */
  toRank(rank) {
    return link(`rank ${rank}`, () => {
      this.scroller.scrollTop =
        (this.rows.find((row) => this.run.processes[row.process]?.rank === rank)?.top ?? 0) - AXIS;
      this.reveal(undefined);
      this.canvas.focus({ preventScroll: true });
    });
  }
}

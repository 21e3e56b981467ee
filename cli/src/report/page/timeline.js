// What the timeline shows, and the ways to change that.

import { listenToKeys, listenToPointer } from "page/controls";
import { details, instructions } from "page/details";
import { byId, element, link } from "page/dom";
import { AXIS, layOut } from "page/layout";
import { Painter } from "page/paint";
import { count, counted, duration, moment } from "page/units";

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

/** @implements {Links} */
export class Timeline {
  canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  search = /** @type {HTMLInputElement} */ (byId("search"));
  scroller = byId("scroller");
  /** @type {View} */
  view = { from: 0, to: 1, selected: null, related: [], matches: null };
  frame = 0;

  /** @param {Run} run @param {TimelineData} data */
  constructor(run, data) {
    data.slices.sort((a, b) => a.start - b.start || (b.end ?? 0) - (a.end ?? 0));
    for (const wait of data.slices.flatMap((slice) => slice.waits))
      wait.call = data.set_by[`${wait.call}`] ?? wait.call;
    this.run = run;
    this.data = data;
    this.rows = layOut(run, data);
    this.byCall = Map.groupBy(data.slices, (slice) => slice.call);
    this.painter = new Painter(this.canvas, this.view, data.bin_ns);
    for (const [kind, name] of Object.entries(LEGEND)) {
      const swatch = element("span", "swatch");
      swatch.style.background = `var(--${kind})`;
      byId("legend").append(swatch, name);
    }
    byId("omitted").hidden = data.omitted === 0;
    byId("omitted").textContent =
      `This trace is too large to draw whole. The longest, the failed and the last are shown, ${count(data.slices.length)} in all. The other ${count(data.omitted)} are added up for every ${duration(data.bin_ns)}, and cannot be selected or searched. The tables count everything.`;
    listenToPointer(this);
    listenToKeys(this);
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.redraw());
    byId("split").style.setProperty("--rows", `${this.rows.length}`);
    this.select(null);
    this.show(0, Infinity);
  }

  /** @returns {void} */
  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.painter.paint(this.rows, this.scroller.scrollTop));
    const last = this.rows.at(-1);
    byId("spacer").style.height = `${Math.max(0, (last ? last.top + last.height : 0) - this.scroller.clientHeight)}px`;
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
    const part = span < whole ? ` --since ${Math.floor(this.view.from)}ns --until ${Math.ceil(this.view.to)}ns` : "";
    byId("convert").textContent = `cltrace convert ${this.run.traces} -o trace.pftrace${part}`;
    this.redraw();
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

  /** A command if there is one and it is wanted, or else its call. @param {Id} id @param {boolean} wantsCommand @returns {Slice | undefined} */
  find(id, wantsCommand) {
    const both = id === null ? [] : (this.byCall.get(id) ?? []);
    return both.find((slice) => (this.data.tracks[slice.track].kind === "queue") === wantsCommand) ?? both[0];
  }

  /** @param {Slice | null} slice @returns {void} */
  select(slice) {
    const waits = this.find(slice?.call ?? null, false)?.waits ?? [];
    const related = [
      this.find(slice?.call ?? null, false),
      this.find(slice?.call ?? null, true),
      ...waits.map((wait) => this.find(wait.call, true)),
    ];
    this.view.selected = slice;
    this.view.related = related.filter((it) => it !== undefined);
    const panel = slice
      ? details(slice, this.data.tracks[slice.track].name, this.find.bind(this), this)
      : instructions();
    byId("details").replaceChildren(...panel);
    this.redraw();
  }

  /** @param {Row | undefined} row @returns {void} */
  reveal(row) {
    const { scrollTop, clientHeight } = this.scroller;
    if (row && (row.top < scrollTop + AXIS || row.top + row.height > scrollTop + clientHeight))
      this.scroller.scrollTop = row.top - 3 * AXIS;
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  /** Selects it, and fits the view to it. @param {Slice | null | undefined} slice @returns {void} */
  visit(slice) {
    if (!slice) return;
    const length = Math.max(1000, (slice.end ?? slice.start) - slice.start);
    this.select(slice);
    this.show(slice.start - length, 3 * length);
    this.reveal(this.rows.find((row) => row.slices?.includes(slice)));
  }

  /** Visits the neighbour of the selection. @param {Slice[]} among @param {number} direction @returns {void} */
  step(among, direction) {
    const at = this.view.selected ? among.indexOf(this.view.selected) : -1;
    this.visit(among.at(at < 0 ? Math.min(0, direction) : (at + direction) % among.length));
  }

  /** @returns {void} */
  match() {
    const wanted = this.search.value.trim().toLowerCase();
    const has = (/** @type {Slice} */ it) =>
      [it.name, it.text, it.location, it.problem].some((text) => text?.toLowerCase().includes(wanted));
    this.view.matches = wanted ? new Set(this.data.slices.filter(has)) : null;
    byId("matches").textContent = this.view.matches ? counted(this.view.matches.size, "match") : "";
    this.redraw();
  }

  /** @param {Id} id @param {string} text @returns {HTMLElement} */
  toCall(id, text, wantsCommand = false) {
    const slice = this.find(id, wantsCommand);
    return slice ? link(text, () => this.visit(slice)) : element("span", "clip", text);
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
        (this.rows.find((row) => this.run.processes[row.process].rank === rank)?.top ?? 0) - AXIS;
      this.reveal(undefined);
    });
  }
}

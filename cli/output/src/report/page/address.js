// Keeps the view in the URL's fragment, so that a link, a reload and Back all work.

import { byId, goTo } from "page/dom";
import { showPlace } from "page/places";

/** @typedef {import("page/timeline").Timeline} Timeline */

/** @type {(text: string | null, length: number) => number[] | null} */
function numbers(text, length) {
  const all = text?.split("_").map((it) => (it === "" ? Number.NaN : Number(it))) ?? [];
  return all.length === length && all.every(Number.isFinite) ? all : null;
}

/** @type {(timeline: Timeline, given: URLSearchParams) => Promise<void>} */
async function restore(timeline, given) {
  const [view, stretch, chosen] = [
    numbers(given.get("view"), 2),
    numbers(given.get("stretch"), 2),
    numbers(given.get("select"), 3),
  ];
  timeline.showPath(given.has("path"));
  timeline.search.set(given.get("search") ?? "");
  if (view && view[0] < view[1]) timeline.show(view[0], view[1] - view[0]);
  else timeline.show(0, Infinity);
  const { chosen: all, path, tiles } = timeline.slices;
  const near = chosen ? [...all, ...path, ...(await tiles.load(tiles.within(chosen[1], chosen[1])))] : [];
  const selected = near.find((it) => `${[it.track, it.start, it.call ?? 0]}` === `${chosen}`);
  await timeline.select(selected ?? null);
  if (selected) timeline.scrollTo(timeline.rowOf(selected));
  if (stretch && stretch[0] < stretch[1]) await timeline.selectStretch([stretch[0], stretch[1]]);
}

export class Address {
  section = "";
  /** The line of code that a link has led to. */
  place = "";
  isFollowing = false;
  timer = 0;
  /** The selection in the latest entry of the history. */
  selection = "";

  /** @param {Timeline | null} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    if (timeline) timeline.onChange = () => this.note();
    addEventListener("popstate", () => this.follow());
    document.addEventListener("click", (event) => {
      const id = event.target instanceof HTMLAnchorElement && event.target.getAttribute("href")?.slice(1);
      if (!id || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.leave(event.target, id, "");
      this.showSection(byId(id));
    });
    document.addEventListener("place", (event) => {
      this.leave(event.target, "", /** @type {CustomEvent<string>} */ (event).detail);
      showPlace(this.place);
    });
    const button = byId("copy");
    button.addEventListener("click", async () => {
      this.write(false);
      const copied = navigator.clipboard?.writeText(location.href).then(
        () => true,
        () => false,
      );
      button.textContent = (await copied) ? "Copied" : "Copy the address bar";
      setTimeout(() => button.replaceChildren("Copy link"), 2000);
    });
  }

  /** Notes where a link is for Back, and adds an entry for where it leads. @param {EventTarget | null} link @param {string} section @param {string} place @returns {void} */
  leave(link, section, place) {
    const from = link instanceof Element ? link : null;
    if (!from?.closest("nav")) [this.section, this.place] = [from?.closest("section")?.id ?? "", ""];
    this.write(false, scrollY);
    [this.section, this.place] = [section, place];
    this.write(true);
  }

  /** The timeline's keys work at once. @param {HTMLElement} section @returns {void} */
  showSection(section) {
    goTo(section);
    if (section.id === "timeline") this.timeline?.canvas.focus({ preventScroll: true });
  }

  /** @returns {string} */
  selected() {
    const { selected, stretch } = this.timeline?.view ?? {};
    if (selected) return `select=${selected.track}_${selected.start}_${selected.call ?? 0}`;
    return stretch ? `stretch=${stretch.map(Math.round).join("_")}` : "";
  }

  /** A new selection adds an entry to the history. Zooming and typing replace the current one. @returns {void} */
  note() {
    if (this.isFollowing) return;
    clearTimeout(this.timer);
    if (this.selected() === this.selection) {
      this.timer = setTimeout(() => this.write(false), 150);
      return;
    }
    [this.section, this.place] = ["timeline", ""];
    this.write(true);
  }

  /** @param {boolean} isStep @param {number | null} scrolled How far down the page Back is to lead. @returns {void} */
  write(isStep, scrolled = null) {
    const { timeline } = this;
    clearTimeout(this.timer);
    this.selection = this.selected();
    const parts = [
      this.section && `section=${this.section}`,
      this.place && new URLSearchParams({ line: this.place }),
      timeline && !timeline.showsAll() && `view=${Math.round(timeline.view.from)}_${Math.round(timeline.view.to)}`,
      this.selection,
      timeline?.search.box.value && new URLSearchParams({ search: timeline.search.box.value }),
      timeline?.view.showsPath && "path=1",
    ];
    // A notebook's frame has no address of its own.
    if (location.protocol !== "about:")
      history[isStep ? "pushState" : "replaceState"](scrolled, "", `#${parts.filter(Boolean).join("&")}`);
  }

  /** Restores the view from the URL, and ignores any malformed part. @returns {Promise<void>} */
  async follow() {
    const fragment = location.hash.slice(1);
    const given = new URLSearchParams(fragment);
    clearTimeout(this.timer);
    this.isFollowing = true;
    if (this.timeline) await restore(this.timeline, given);
    const section = [...document.querySelectorAll("section")].find(
      (it) => it.id === (given.get("section") ?? fragment),
    );
    const place = given.get("line") ?? "";
    [this.section, this.place] = [section?.id ?? "", showPlace(place) ? place : ""];
    if (section) this.showSection(section);
    if (typeof history.state === "number") scrollTo(0, history.state);
    [this.selection, this.isFollowing] = [this.selected(), false];
  }
}

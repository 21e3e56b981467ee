// Keeps the view in the URL's fragment, so that a link, a reload and Back all work.

import { byId, goTo } from "page/dom";

/** @type {(text: string | null, length: number) => number[] | null} */
function numbers(text, length) {
  const all = text?.split("_").map((it) => (it === "" ? Number.NaN : Number(it))) ?? [];
  return all.length === length && all.every(Number.isFinite) ? all : null;
}

export class Address {
  section = "";
  isFollowing = false;
  timer = 0;
  /** The selection in the latest entry of the history. */
  selection = "";

  /** @param {import("page/timeline").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    timeline.onChange = () => this.note();
    addEventListener("popstate", () => this.follow());
    document.addEventListener("click", (event) => {
      const id = event.target instanceof HTMLAnchorElement && event.target.getAttribute("href")?.slice(1);
      if (!id || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.section = id;
      goTo(byId(id));
      this.write(true);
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

  /** @returns {string} */
  selected() {
    const { selected, stretch } = this.timeline.view;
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
    this.section = "timeline";
    this.write(true);
  }

  /** @param {boolean} isStep @returns {void} */
  write(isStep) {
    const { view, search } = this.timeline;
    this.selection = this.selected();
    const parts = [
      this.section && `section=${this.section}`,
      !this.timeline.showsAll() && `view=${Math.round(view.from)}_${Math.round(view.to)}`,
      this.selection,
      search.box.value && new URLSearchParams({ search: search.box.value }),
      view.showsPath && "path=1",
    ];
    // A notebook's frame has no address of its own.
    if (location.protocol !== "about:")
      history[isStep ? "pushState" : "replaceState"](null, "", `#${parts.filter(Boolean).join("&")}`);
  }

  /** Restores the view from the URL, and ignores any malformed part. @returns {Promise<void>} */
  async follow() {
    const { timeline } = this;
    const fragment = location.hash.slice(1);
    const given = new URLSearchParams(fragment);
    clearTimeout(this.timer);
    this.isFollowing = true;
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
    await timeline.select(near.find((it) => `${[it.track, it.start, it.call ?? 0]}` === `${chosen}`) ?? null);
    if (stretch && stretch[0] < stretch[1]) await timeline.selectStretch([stretch[0], stretch[1]]);
    const section = [...document.querySelectorAll("section")].find(
      (it) => it.id === (given.get("section") ?? fragment),
    );
    this.section = section?.id ?? "";
    if (section) goTo(section);
    [this.selection, this.isFollowing] = [this.selected(), false];
  }
}

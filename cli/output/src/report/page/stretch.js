// Ranks the kernels, transfers and calls of a stretch of time.

import { element, folded, link } from "page/dom";
import { endOf } from "page/slices";
import { count, duration, moment } from "page/units";

const FEW = 8;
const GROUPS = { Kernels: ["kernel"], Transfers: ["transfer"], Calls: ["call", "wait"] };

/** The longest slice of a name in a stretch. Among the shorter ones, only the likeliest tiles are searched. @type {(slices: import("page/slices").Slices, like: {kind: string, name: string}, isInside: (slice: Slice) => boolean, tiles: Tile[]) => Promise<Slice | undefined>} */
async function longest(slices, { kind, name }, isInside, tiles) {
  const isAlike = (/** @type {{kind: string, name: string}} */ it) => it.kind === kind && it.name === name;
  const among = (/** @type {Slice[]} */ all) =>
    all.filter((it) => isAlike(it) && isInside(it)).sort((a, b) => endOf(b) - b.start - (endOf(a) - a.start))[0];
  const mean = (/** @type {Tile} */ tile) =>
    Math.max(-1, ...tile.totals.filter(([at]) => isAlike(slices.tiles.labels[at])).map(([, n, time]) => time / n));
  let found = among(slices.chosen);
  const likely = tiles.map((tile) => ({ tile, mean: mean(tile) })).filter((it) => it.mean >= 0);
  for (const { tile } of likely.sort((a, b) => b.mean - a.mean)) found ??= among(await slices.tiles.load([tile]));
  return found;
}

/** @type {(timeline: import("page/timeline").Timeline, stretch: [number, number]) => Promise<HTMLElement[]>} */
export async function ranked(timeline, [from, to]) {
  const { slices } = timeline;
  const isInside = (/** @type {Slice} */ it) =>
    endOf(it) === it.start ? it.start >= from && it.start <= to : it.start < to && endOf(it) > from;
  /** @type {Map<string, {kind: string, name: string, count: number, time: number}>} */
  const sums = new Map();
  /** @type {(it: {kind: string, name: string}, count: number, time: number) => void} */
  const add = ({ kind, name }, count, time) => {
    const sum = sums.get(kind + name) ?? { kind, name, count: 0, time: 0 };
    sums.set(kind + name, { ...sum, count: sum.count + count, time: sum.time + time });
  };
  const isCut = (/** @type {Tile} */ tile) => tile.start < from || tile.end > to;
  const tiles = slices.tiles.within(from, to);
  for (const tile of tiles.filter((it) => !isCut(it) || it.packed === null)) {
    const share = isCut(tile) ? (Math.min(to, tile.end) - Math.max(from, tile.start)) / (tile.end - tile.start) : 1;
    for (const [label, count, time] of tile.totals)
      add(slices.tiles.labels[label], Math.round(count * share), time * share);
  }
  for (const it of [...slices.chosen, ...(await slices.tiles.load(tiles.filter(isCut)))])
    if (isInside(it)) add(it, 1, Math.min(to, endOf(it)) - Math.max(from, it.start));

  const all = [...sums.values()].sort((a, b) => b.time - a.time);
  const groups = Object.entries(GROUPS).flatMap(([title, kinds]) => {
    const rows = all.filter((it) => kinds.includes(it.kind));
    const line = (/** @type {(typeof all)[0]} */ it) =>
      element(
        "div",
        "ranked",
        link(it.name, async () => timeline.visit(await longest(slices, it, isInside, tiles))),
        element("span", "quiet number", `${count(it.count)} × · ${duration(it.time)}`),
      );
    const rest = rows.length > FEW ? [folded(`and ${rows.length - FEW} more`, () => rows.slice(FEW).map(line))] : [];
    return rows.length ? [element("h4", "", title), ...rows.slice(0, FEW).map(line), ...rest] : [];
  });
  const isEstimate = tiles.some((it) => isCut(it) && it.packed === null);
  return [
    element("h3", "", `${duration(to - from)} from ${moment(from, (to - from) / 100)}`),
    element("p", "quiet", isEstimate && "The shorter ones at its ends are estimated."),
    ...groups,
  ];
}

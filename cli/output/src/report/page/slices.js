// Looks up slices, and the calls, commands and dependencies that relate to each.

import { BARE, order, Tiles } from "page/tiles";

/** @type {(slice: Slice) => number} */
export const endOf = (slice) => slice.end ?? slice.start;

/** The colour of each kind of the critical path's parts. @type {Record<string, string>} */
const ON_THE_PATH = {
  kernel: "kernel",
  transfer: "transfer",
  command: "other",
  build: "call",
  call: "call",
  latency: "wait",
  untimed: "wait",
};

export class Slices {
  /** By position on the path: the slice that fits that stretch best. @type {Map<number, Slice> | undefined} */
  fittest;

  /** @param {Run} run @param {TimelineData} data */
  constructor(run, data) {
    this.chosen = data.slices.sort(order);
    this.tracks = data.tracks;
    this.tiles = new Tiles(data);
    this.byCall = Map.groupBy(this.chosen, (slice) => slice.call);
    this.processesOnPath = run.path.map(([, process]) => process);
    /** @type {Slice[]} */
    this.path = run.path.map(([row, , start, end]) => {
      const { kind, what, place, location } = run.explanation.critical_path[row];
      return { ...BARE, track: -1, kind: ON_THE_PATH[kind] ?? "idle", name: what, text: place, location, start, end };
    });
  }

  /** @param {Slice} slice @returns {boolean} */
  isCommand(slice) {
    return this.tracks[slice.track]?.kind === "queue";
  }

  /** Picks the command if it is wanted and exists, or else its call. @param {Slice[]} both @param {boolean} wantsCommand @returns {Slice | undefined} */
  pick(both, wantsCommand) {
    return both.find((slice) => this.isCommand(slice) === wantsCommand) ?? both[0];
  }

  /** A call and its command. @param {Id} id @returns {Promise<Slice[]>} */
  async ofCall(id) {
    if (id === null) return [];
    return this.byCall.get(id) ?? (await this.tiles.load(this.tiles.withCall(id))).filter((it) => it.call === id);
  }

  /** The position of the stretch of the path that has a slice's process, name and time, or else -1. @param {Slice} slice @returns {number} */
  stretchOf(slice) {
    let [low, high] = [0, this.path.length];
    const middle = (slice.start + endOf(slice)) / 2;
    while (low < high) {
      const at = (low + high) >> 1;
      if (endOf(this.path[at]) < middle) low = at + 1;
      else high = at;
    }
    const stretch = this.path.at(low);
    const isAlike = stretch?.kind === slice.kind && stretch.name.endsWith(slice.name);
    return isAlike && this.processesOnPath[low] === this.tracks[slice.track].process ? low : -1;
  }

  /** Whether the critical path runs through it. Of several threads or queues that do the same, one is on it. @param {Slice} slice @returns {boolean} */
  isOnPath(slice) {
    if (!this.fittest) {
      this.fittest = new Map();
      for (const [at, all] of Map.groupBy(this.chosen, (it) => this.stretchOf(it))) {
        if (at < 0) continue;
        const stretch = this.path[at];
        const miss = (/** @type {Slice} */ it) =>
          Math.abs(it.start - stretch.start) + Math.abs(endOf(it) - endOf(stretch));
        this.fittest.set(
          at,
          all.reduce((best, it) => (miss(it) < miss(best) ? it : best)),
        );
      }
    }
    const at = this.stretchOf(slice);
    return at >= 0 && (this.fittest.get(at) ?? slice).track === slice.track;
  }

  /** The commands that had been enqueued and had not ended when a call began. @param {Slice} call @returns {Slice[]} */
  inFlight(call) {
    const process = this.tracks[call.track].process;
    const isOpen = (/** @type {Slice} */ it) => it.end === null || it.end > call.start;
    const earlier = this.chosen.filter((it) => this.isCommand(it) && (it.call ?? 0) <= (call.call ?? 0));
    return earlier.filter((it) => this.tracks[it.track].process === process && isOpen(it)).slice(-8);
  }

  /** @param {Slice} slice @returns {Promise<Relations>} */
  async relations(slice) {
    const both = await this.ofCall(slice.call);
    const [call, command] = [false, true].map((wanted) => both.find((it) => this.isCommand(it) === wanted));
    // A command can wait from when it was enqueued.
    const since = call?.start ?? slice.start;
    const resolve = async (/** @type {Slice["waits"][0]} */ edge) => {
      const other = this.pick(await this.ofCall(edge.call), true);
      return { edge, other, hadEnded: other !== undefined && other.end !== null && other.end <= since };
    };
    const waits = await Promise.all((call?.waits ?? []).map(resolve));
    const inFlight = call?.problem === "never returned" ? this.inFlight(call) : [];
    return { call, command, waits, inFlight };
  }
}

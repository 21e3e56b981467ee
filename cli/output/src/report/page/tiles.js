// Decodes the slices that the page holds only in compressed tiles. ../tiles.rs encodes them.

import { byId } from "page/dom";

/** The most decoded tiles that are cached. */
const KEPT = 160;

/** Compares slices by time, and breaks every tie. @type {(a: Slice, b: Slice) => number} */
export const order = (a, b) =>
  a.start - b.start || (b.end ?? 0) - (a.end ?? 0) || a.track - b.track || (a.call ?? 0) - (b.call ?? 0);

/** @type {(base64: string, format: CompressionFormat) => Response} */
export function inflate(base64, format) {
  const packed = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream(format)));
}

/** @type {(bytes: Uint8Array) => number[]} */
function numbers(bytes) {
  const all = [];
  let [number, scale] = [0, 1];
  for (const byte of bytes) {
    number += (byte & 127) * scale;
    scale *= 128;
    if (byte >= 128) continue;
    all.push(number);
    [number, scale] = [0, 1];
  }
  return all;
}

/** @type {(number: number) => number} */
const signed = (number) => (number % 2 ? (1 - number) / 2 : number / 2);

/** The default fields of a slice without details. */
export const BARE = {
  call: null,
  problem: null,
  failed: false,
  text: "",
  bytes: null,
  stages: null,
  waits: [],
  unlisted: 0,
  unlisted_untimed: 0,
  copies: false,
};

export class Tiles {
  /** @type {Map<Tile, Slice[]>} */
  decoded = new Map();
  /** @type {Map<Tile, Promise<Slice[]>>} */
  requested = new Map();
  /** @type {string[] | undefined} */
  packed;

  /** @param {TimelineData} data */
  constructor(data) {
    this.all = data.tiles;
    this.labels = data.labels;
  }

  /** @param {Tile} tile @param {number} position @returns {Promise<Slice[]>} */
  async decode(tile, position) {
    this.packed ??= (byId("tiles").textContent ?? "").split("\n");
    const all = numbers(new Uint8Array(await inflate(this.packed[position], "deflate-raw").arrayBuffer()));
    const count = all.length / 5;
    let [end, call] = [tile.start, tile.calls[0]];
    const slices = Array.from({ length: count }, (_, index) => {
      const [label, pause, duration, step, awaited] = [0, 1, 2, 3, 4].map((column) => all[column * count + index]);
      const start = end + signed(pause);
      [end, call] = [start + duration, call + signed(step)];
      /** @type {Slice["waits"]} */
      const waits = awaited ? [{ kind: "host_wait", through: "its last command", call: call - awaited }] : [];
      const { kind, name, location } = this.labels[label];
      return { ...BARE, kind, name, location, track: tile.track, start, end, call: call || null, waits };
    });
    this.decoded.set(tile, slices);
    for (const old of [...this.decoded.keys()].slice(0, -KEPT)) {
      this.decoded.delete(old);
      this.requested.delete(old);
    }
    return slices;
  }

  /** Decodes tiles. Those that exceeded the page's budget have no slices. @param {Tile[]} tiles @returns {Promise<Slice[]>} */
  async load(tiles) {
    const request = (/** @type {Tile} */ tile) => {
      if (tile.packed !== null && !this.requested.has(tile)) this.requested.set(tile, this.decode(tile, tile.packed));
      return this.requested.get(tile) ?? [];
    };
    return (await Promise.all(tiles.map(request))).flat();
  }

  /** @param {number} from @param {number} to @returns {Tile[]} */
  within(from, to) {
    return this.all.filter((tile) => tile.start <= to && tile.end >= from);
  }

  /** The nearest slice of some tiles that lies beyond a time. @param {Tile[]} tiles @param {number} time @param {number} direction @param {(slice: Slice) => boolean} isWanted @param {Slice} [best] The nearest so far. @returns {Promise<Slice | undefined>} */
  async nearest(tiles, time, direction, isWanted, best) {
    const edge = (/** @type {Tile} */ it) => (direction > 0 ? it.start : it.end);
    const ahead = tiles.filter((it) => (direction > 0 ? it.end >= time : it.start <= time));
    for (const tile of ahead.sort((a, b) => direction * (edge(a) - edge(b)))) {
      if (best && direction * (edge(tile) - best.start) > 0) break;
      for (const it of await this.load([tile]))
        if (isWanted(it) && (!best || direction * order(it, best) < 0)) best = it;
    }
    return best;
  }

  /** @param {number} id @returns {Tile[]} */
  withCall(id) {
    return this.all.filter(({ calls }) => calls[0] <= id && id <= calls[1]);
  }
}

// Arranges the tracks of each process as rows, with further lanes where slices overlap.

export const AXIS = 24;
const LANE = 22;
const MAX_LANES = 8;
/** The kinds of slice in a track's bins: the main kind, and the one summed separately. @type {Record<string, string[]>} */
const KINDS = { ranges: ["range", "range"], thread: ["call", "wait"], queue: ["kernel", "transfer"] };
const ORDER = ["ranges", "thread", "queue", "idle"];

/** @type {(a: TimelineData["tracks"][0], b: TimelineData["tracks"][0]) => number} */
const byKindAndNumber = (a, b) =>
  ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) || a.name.localeCompare(b.name, "en", { numeric: true });

/** @type {(slices: Slice[]) => Slice[][]} */
function lanesOf(slices) {
  /** @type {Slice[][]} */
  const lanes = [];
  for (const slice of slices) {
    const isFree = (/** @type {Slice[]} */ lane) => (lane[lane.length - 1].end ?? 0) <= slice.start;
    const lane = lanes.find(isFree) ?? lanes[MAX_LANES - 1];
    if (lane) lane.push(slice);
    else lanes.push([slice]);
  }
  return lanes;
}

/** The slices must be in the order of time. @type {(run: Run, data: TimelineData, path: Slice[] | null) => Row[]} */
export function layOut(run, data, path) {
  const slices = Map.groupBy(data.slices, (slice) => data.tracks[slice.track]);
  const tracks = Map.groupBy(data.tracks, (track) => track.process);
  /** @type {Row[]} */
  const rows = path
    ? [{ label: "critical path", top: AXIS, height: LANE, process: -1, isHeading: false, slices: path }]
    : [];
  const tiles = Map.groupBy(data.tiles, (tile) => data.tracks[tile.track]);
  let top = AXIS + rows.length * LANE;
  const processes = [...run.processes.entries()].sort(([, a], [, b]) => (a.rank ?? 0) - (b.rank ?? 0) || a.pid - b.pid);
  for (const [process, { program, pid, rank, host }] of processes) {
    /** @type {(label: string, height: number, contents: Partial<Row>) => void} */
    const add = (label, height, contents) => {
      rows.push({ label, top, height, process, isHeading: false, ...contents });
      top += height;
    };
    add(`${rank === null ? "" : `rank ${rank} on ${host}: `}${program}, process ${pid}`, LANE, { isHeading: true });
    for (const track of tracks.get(process)?.sort(byKindAndNumber) ?? []) {
      const lanes = lanesOf(slices.get(track) ?? []);
      const { name } = track;
      for (const [index, lane] of lanes.entries()) add(index ? "" : name, LANE, { slices: lane });
      const bins = Object.entries(track.bins);
      if (bins.length === 0) continue;
      add(lanes.length ? "   all shorter ones" : name, LANE, {
        bins: bins.map(([bin, sums]) => [data.extent[0] + Number(bin) * data.bin_ns, ...sums]),
        tiles: tiles.get(track),
        kinds: KINDS[track.kind],
      });
    }
    if (data.memory[process]) add("device memory", 2 * LANE, { memory: data.memory[process] });
  }
  return rows;
}

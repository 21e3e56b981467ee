// What the page gets from cltrace. docs/json.md explains the keys that it shares with `--json`.

type Id = number | null;

interface Durations {
  total_ns: number;
  median_ns: number | null;
  p99_ns: number | null;
  max_ns: number | null;
}

interface KernelRow extends Durations {
  kernel: string;
  readable_name: string;
  device: string | null;
  count: number;
  timed: number;
  share: number;
  estimated: boolean;
  global_size: number[] | null;
  local_size: number[] | null;
  local_memory_bytes: number | null;
  registers: number | null;
  scalar_registers: number | null;
  spill_bytes: number | null;
  occupancy: number | null;
  occupancy_limit: string | null;
  occupancy_unknown: string | null;
}

interface Summary {
  wall_ns: number;
  calls: number;
  failed: number;
  threads: number;
  commands: number;
  builds: number;
  build_ns: number;
  peak_memory_bytes: number;
  slowest_rank: number | null;
  unfinished: { id: number; tid: number; function: string; outcome: string }[];
  waiting: { total_ns: number; count: number; threads: number };
  devices: {
    pid: number;
    device: string | null;
    name: string | null;
    platform: string | null;
    driver_version: string | null;
    commands: number;
    busy_ns: number | null;
    busy_share: number | null;
    estimated: boolean;
    clock_error_ns: number | null;
  }[];
  drivers: {
    name: string | null;
    vendor: string | null;
    platform: string | null;
    driver_version: string | null;
    opencl_version: string | null;
  }[];
  kernels: KernelRow[];
  transfers: {
    direction: string;
    count: number;
    timed: number;
    bytes: number;
    total_ns: number;
    gb_per_s: number | null;
  }[];
  functions: (Durations & { function: string; count: number; failed: number; share: number })[];
  contexts: {
    pid: number;
    context: string;
    devices: string[];
    queues: number;
    programs: number;
    allocations: number;
    commands: number;
    peak_memory_bytes: number;
  }[];
  ranges: (Durations & { range: string; count: number; device_ns: number })[];
  ranks: { rank: number; host: string; calls: number; wall_ns: number; device_ns: number; waiting_ns: number }[];
}

interface Finding {
  rule: string;
  severity: "error" | "warning" | "advice";
  message: string;
  count: number;
  call: number;
  location: string | null;
  module_offset: string;
  help: string | null;
  log: string | null;
  saving_ns: number | null;
  saving_range_ns: [number, number] | null;
  notes: { message: string; location: string | null }[];
  /** Only a fault within a kernel has these. */
  kernel?: string;
  launch?: number;
  kernel_location?: string | null;
  kernel_function?: string | null;
  kernel_source?: string | null;
  kernel_callers?: { function: string; kernel_location: string }[];
  work_item?: number[] | null;
}

interface SizeClass {
  direction: string;
  count: number;
  bytes: number;
  total_ns: number;
}

interface Source {
  program: string;
  pid: number;
  kernels: string[];
  text: string | null;
  builds: { options: string; log: string }[];
}

interface LineCost {
  path_ns: number;
  host_ns: number;
  host_since: [string | null, number][];
  device_ns: number;
  waiting_ns: number;
}

interface SourceFile {
  path: string;
  text: string | null;
  lines: Record<number, LineCost | undefined>;
}

interface Phase {
  name: string;
  kind: string;
  start_ns: number | null;
  end_ns: number | null;
  total_ns: number;
  steps: number | null;
  median_step_ns: number | null;
  busy_share: number | null;
}

interface Change {
  description: string;
  rule: string | null;
  what_if: string | null;
  help: string | null;
  location: string | null;
  place: string;
  other_places: number;
  saving_ns: number;
  saving_range_ns: [number, number] | null;
}

interface PathRow {
  kind: string;
  what: string;
  place: string;
  location: string | null;
  after: string | null;
  count: number;
  total_ns: number;
}

interface Explanation {
  wall_ns: number;
  untraced_ns: number;
  verdict: string;
  processes: { verdict: string }[];
  phases: Phase[];
  changes: Change[];
  critical_path: PathRow[];
  caveats: string[];
}

interface Run {
  release: string;
  traces: string;
  command_line: string | null;
  started_unix_ms: number | null;
  alarms: string[];
  /** The words for the window, if the page is not of the whole run. */
  window: string | null;
  /** How much `sanitize` checked, and the sources of the kernels that have faults. */
  sanitized: string | null;
  kernel_files: Record<string, KernelFile[]>;
  caveats: string[];
  all_contexts: number;
  processes: { pid: number; rank: number | null; host: string; program: string; text: string }[];
  findings: Finding[];
  summary: Summary;
  explanation: Explanation;
  /** The critical path in time, each stretch with the position of its row. */
  path: [row: number, process: number, start: number, end: number][];
  files: SourceFile[];
  sources: {
    programs: Source[];
    kernels: Record<string, [program: number, options: string, name: string][]>;
    is_cut: boolean;
  };
  plots: {
    buckets_per_doubling: number;
    kernels: { call: Id; buckets: [number, number][] }[];
    functions: Id[];
    failures: Id[];
    transfers: Id[];
    largest: ([[bytes: number | null, call: number], duration: number | null] | null)[];
    contexts: Id[];
    sizes: SizeClass[];
    devices: { name: string; properties: [string, string][] }[];
  };
}

type EdgeKind = "queue_order" | "wait_list" | "barrier" | "user_event" | "semaphore" | "host_wait";

interface Slice {
  track: number;
  kind: string;
  name: string;
  start: number;
  end: number | null;
  call: Id;
  problem: string | null;
  failed: boolean;
  text: string;
  location: string | null;
  bytes: number | null;
  stages: [number, number] | null;
  waits: { kind: EdgeKind; through: string | null; call: Id }[];
  unlisted: number;
  unlisted_untimed: number;
  copies: boolean;
}

interface Tile {
  track: number;
  start: number;
  end: number;
  calls: [least: number, greatest: number];
  totals: [label: number, count: number, time: number][];
  packed: number | null;
}

interface TimelineData {
  extent: [number, number];
  bin_ns: number;
  labels: Pick<Slice, "kind" | "name" | "location">[];
  tiles: Tile[];
  tracks: { process: number; kind: string; name: string; bins: Record<string, [number, number, number]> }[];
  slices: Slice[];
  memory: Record<string, [number, number, number][]>;
}

/** One line of the timeline. It has slices, or bins with their tiles, or memory. */
interface Row {
  label: string;
  top: number;
  height: number;
  process: number;
  isHeading: boolean;
  slices?: Slice[];
  bins?: [start: number, count: number, busy: number, second: number][];
  kinds?: string[];
  tiles?: Tile[];
  memory?: [time: number, most: number, after: number][];
}

/** What the timeline shows now. */
interface View {
  from: number;
  to: number;
  selected: Slice | null;
  related: Slice[];
  stretch: [from: number, to: number] | null;
  matches: ((slice: Slice) => boolean) | null;
  showsPath: boolean;
}

/** An amount of time of one kind, spread over a span. */
type Fill = [start: number, end: number, kind: string, time: number];

/** The slices that relate to a selected one. */
interface Relations {
  call: Slice | undefined;
  command: Slice | undefined;
  waits: { edge: Slice["waits"][0]; other: Slice | undefined; hadEnded: boolean }[];
  inFlight: Slice[];
}

/** What page/listing shows. Lines count from 1. */
interface Listing {
  source: string[];
  /** The lines that have figures or remarks. */
  notable: number[];
  columns: [title: string, cell: (line: number) => import("page/dom").Child][];
  /** A long text is not cut to the lines around the notable ones. */
  isWhole?: boolean;
  weight?: (line: number) => number;
  number?: (line: number) => HTMLElement;
  remarks?: (line: number) => HTMLElement[];
  caveat?: string;
}

/** Creates the links from the tables into the timeline. */
interface Links {
  toCall(id: Id, text: string, wantsCommand?: boolean): HTMLElement;
  toSlice(slice: Slice): HTMLElement;
  toLine(place: string): HTMLElement;
  toStretch(text: string, stretch: [number, number]): HTMLElement;
  toRange(name: string): HTMLElement;
  toRank(rank: number): HTMLElement;
}

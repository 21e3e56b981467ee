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
  waiting: { total_ns: number; count: number };
  devices: {
    pid: number;
    device: string | null;
    name: string | null;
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
  notes: { message: string; location: string | null }[];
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

interface Run {
  release: string;
  traces: string;
  command_line: string | null;
  started_unix_ms: number | null;
  alarms: string[];
  caveats: string[];
  all_contexts: number;
  processes: { pid: number; rank: number | null; host: string; program: string; text: string }[];
  findings: Finding[];
  summary: Summary;
  sources: { programs: Source[]; is_cut: boolean };
  plots: {
    buckets_per_doubling: number;
    kernels: { call: Id; buckets: [number, number][] }[];
    functions: Id[];
    transfers: Id[];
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
  stages: [number, number] | null;
  waits: { kind: EdgeKind; through: string | null; call: Id }[];
  unlisted: number;
}

interface TimelineData {
  extent: [number, number];
  bin_ns: number;
  omitted: number;
  tracks: { process: number; kind: string; name: string; bins: Record<string, [number, number]> }[];
  slices: Slice[];
  /** From the call that made a user event to the one that set it. */
  set_by: Record<string, number>;
  memory: Record<string, [number, number, number][]>;
}

/** One line of the timeline. It has at most one of the last three. */
interface Row {
  label: string;
  top: number;
  height: number;
  process: number;
  isHeading: boolean;
  slices?: Slice[];
  bins?: [start: number, count: number, busy: number][];
  memory?: [time: number, most: number, after: number][];
}

/** What the timeline shows now. */
interface View {
  from: number;
  to: number;
  selected: Slice | null;
  related: Slice[];
  matches: Set<Slice> | null;
}

/** How tables lead into the timeline. */
interface Links {
  toCall(id: Id, text: string, wantsCommand?: boolean): HTMLElement;
  toRange(name: string): HTMLElement;
  toRank(rank: number): HTMLElement;
}

// What the page of `profile`, `tune`, a watch or a difference gets. ../kernels.rs writes it.

interface KernelFile {
  name: string;
  text: string;
}

interface Picture {
  name: string;
  legend: string;
  png: string;
}

type Part =
  | { kind: "failure" | "text"; text: string }
  | { kind: "profile"; profile: Profile; files: KernelFile[] }
  | { kind: "tuning"; tuning: Tuning }
  | { kind: "pictures"; title: string; pictures: Picture[] }
  | { kind: "line"; kernel_location: string; source: string; remark: string; files: KernelFile[] };

interface KernelPage {
  title: string;
  release: string;
  parts: Part[];
}

interface Limit {
  resource: string;
  amount: number;
  unit: string;
  peak_per_second: number;
  time_ns: number;
  share: number;
}

interface LineCounts {
  kernel_location: string;
  source: string;
  executions: number;
  active_lane_share: number | null;
  global_sectors: number;
  ideal_global_sectors: number;
  local_passes: number | null;
  ideal_local_passes: number | null;
  atomics: number;
  barriers: number;
  weight: number;
}

interface KernelFinding {
  rule: string;
  severity: string;
  message: string;
  kernel_location: string;
  source: string;
  help: string;
  notes: { message: string }[];
  change: number;
  saving_ns: number | null;
  saving_is_measured: boolean;
}

interface Assembly {
  language: string;
  instructions: { labels: string[]; text: string; kernel_location: string | null }[];
}

interface MachineCode {
  target: string;
  compiler: string;
  registers: number | null;
  scalar_registers: number | null;
  spill_bytes: number | null;
  private_memory_bytes: number | null;
  local_memory_bytes: number | null;
  occupancy: number | null;
  occupancy_limit: string | null;
  vectorised: boolean | null;
  vector_width: number | null;
  unvectorised_loops: { kernel_location: string | null; reason: string }[];
  mix: Record<string, number>;
  notes: string[];
  assemblies?: Assembly[];
  build_log?: string;
}

interface Counters {
  time_ns: number;
  dram_bytes_read: number | null;
  dram_bytes_written: number | null;
  dram_share: number | null;
  compute_share: number | null;
  l1_hit_rate: number | null;
  l2_hit_rate: number | null;
  achieved_occupancy: number | null;
  stalls: { waits_for: string; share: number }[];
  lines: { kernel_location: string; stall_share: number }[];
  notes: string[];
}

interface Profile {
  kernel: string;
  launch: number;
  device: string;
  target: { name: string } | null;
  global_size: number[];
  local_size: number[] | null;
  time_ns: number | null;
  empty_launch_ns: number | null;
  kernel_time_share: number | null;
  kernel_launches: number | null;
  verdict: string;
  operations: Record<string, number> | null;
  bytes_read: number | null;
  bytes_written: number | null;
  limits: Limit[];
  findings: KernelFinding[];
  lines: LineCounts[];
  machine_code: MachineCode | null;
  counters: Counters | null;
  notes: string[];
  unexamined: string[];
}

interface Speedup {
  ratio: number;
  range: [number, number];
}

interface Variant {
  launch_index: number;
  defines: Record<string, string>;
  source: string | null;
  options: string;
  local_size: number[] | null;
  global_size: number[];
  times_ns: number[];
  verdict: string;
  reason: string | null;
  is_original: boolean;
  speedup: Speedup | null;
}

interface TunedLaunch {
  kernel: string;
  launch: number;
  device: string;
  original: Variant;
  best: Variant;
  is_better: boolean;
  tried: number;
  space_size: number;
  is_space_size_exact: boolean;
  search_ns: number;
  checks: string[];
  other_launches: { launch: number; unconfirmed: string | null; speedup: Speedup | null }[];
  program_changes: string[];
  notes: string[];
  caveats: string[];
}

interface Tuning {
  launches: TunedLaunch[];
  variants: Variant[];
  untuned: { kernel: string; launch: number; reason: string }[];
  whole_run: {
    wall_ns: number;
    predicted_ns: number;
    kernels: { kernel: string; launches: number; overridden: number }[];
  } | null;
  was_interrupted: boolean;
}

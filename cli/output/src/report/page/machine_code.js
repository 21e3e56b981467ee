// A kernel's machine code, and the hardware's counters.

import { block, element, facts, folded } from "page/dom";
import { toKernelLine } from "page/kernel_source";
import { listing } from "page/listing";
import { toPlace } from "page/places";
import { bytes, count, counted, duration, percent } from "page/units";

/** @type {(value: number | null, unit: (value: number) => string) => string | null} */
const known = (value, unit) => (value === null ? null : unit(value));

/** The number of a source line's instructions, as a link to the first. @type {(code: MachineCode | null, owner: string) => (location: string) => HTMLElement | undefined} */
export function toInstructions(code, owner) {
  const assemblies = code?.assemblies ?? [];
  const index = assemblies.findIndex((it) => it.instructions.some((it) => it.kernel_location));
  const lines = Map.groupBy(assemblies[index]?.instructions.entries() ?? [], ([, it]) => it.kernel_location);
  return (location) => {
    const own = lines.get(location);
    return own && toPlace(count(own.length), `${owner}-assembly-${index}:${own[0][0] + 1}`);
  };
}

/** @type {(assembly: Assembly, index: number, owner: string) => HTMLElement} */
const assembly = ({ language, instructions }, index, owner) =>
  listing(`${counted(instructions.length, "instruction")} of ${language}`, `${owner}-assembly-${index}`, () => {
    const from = (/** @type {number} */ line) => instructions[line - 1].kernel_location;
    const starts = instructions.flatMap((it, at) =>
      it.labels.length > 0 || it.kernel_location !== instructions[at - 1]?.kernel_location ? [at + 1] : [],
    );
    return {
      source: instructions.map((it) => it.text),
      notable: starts,
      isWhole: true,
      columns: [
        ["From", (line) => from(line) && toKernelLine(owner, from(line) ?? "")],
        ["Label", (line) => instructions[line - 1].labels.join(" ")],
      ],
    };
  });

/** @type {(code: MachineCode, owner: string) => import("page/dom").Child[]} */
export function machineCode(code, owner) {
  const mix = Object.entries(code.mix).sort(([, a], [, b]) => b - a);
  const width = code.vector_width ? `, across ${code.vector_width} work-items` : "";
  const obstacles = code.unvectorised_loops.map((it) =>
    element("div", "", it.kernel_location ? toKernelLine(owner, it.kernel_location) : "a loop", `: ${it.reason}`),
  );
  return [
    element("h3", "", `Machine code for ${code.target}, from ${code.compiler}`),
    facts([
      ["Registers", known(code.registers, count)],
      ["Scalar registers", known(code.scalar_registers, count)],
      ["Spills", known(code.spill_bytes, bytes)],
      ["Private memory", known(code.private_memory_bytes || null, bytes)],
      ["Local memory", known(code.local_memory_bytes || null, bytes)],
      ["Occupancy", known(code.occupancy, (it) => `${percent(it)}, limited by ${code.occupancy_limit}`)],
      ["Vectorised", code.vectorised !== null && (code.vectorised ? `yes${width}` : "no")],
      ["Obstacles", code.vectorised === false && obstacles.length > 0 && element("div", "", ...obstacles)],
      ["Instructions", mix.map(([kind, number]) => `${count(number)} ${kind.replaceAll("_", " ")}`).join(", ")],
    ]),
    ...code.notes.map((it) => element("p", "quiet", `Note: ${it}`)),
    ...(code.assemblies ?? []).map((it, index) => assembly(it, index, owner)),
    code.build_log?.trim() && folded("Build log", () => [block(code.build_log ?? "")]),
  ];
}

/** @type {(counters: Counters) => HTMLElement[]} */
export const hardwareCounters = (it) => [
  element("h3", "", "Hardware counters"),
  facts([
    ["Time with empty caches", duration(it.time_ns)],
    ["Read from DRAM", known(it.dram_bytes_read, bytes)],
    ["Written to DRAM", known(it.dram_bytes_written, bytes)],
    ["Of DRAM's peak", known(it.dram_share, percent)],
    ["Of the peak of compute", known(it.compute_share, percent)],
    ["L1 hit rate", known(it.l1_hit_rate, percent)],
    ["L2 hit rate", known(it.l2_hit_rate, percent)],
    ["Achieved occupancy", known(it.achieved_occupancy, percent)],
    ["Warps wait for", it.stalls.map((stall) => `${stall.waits_for} (${percent(stall.share)})`).join(", ")],
  ]),
  ...it.notes.map((note) => element("p", "quiet", `Note: ${note}`)),
];

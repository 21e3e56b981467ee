// The columns of each table.

import { toProgram } from "page/appendix";
import { bandwidth, histogram } from "page/charts";
import { block, element, facts, folded, prose, section } from "page/dom";
import { circumstances } from "page/faults";
import { toLines } from "page/files";
import { toKernelLine } from "page/kernel_source";
import { number, table } from "page/table";
import { bytes, count, duration, percent, rate } from "page/units";

const SEVERITIES = ["error", "warning", "advice"];

/** @type {(title: string, rows: unknown[], contents: () => import("page/dom").Child[]) => HTMLElement[]} */
const unlessEmpty = (title, rows, contents) => (rows.length ? [section(title, ...contents())] : []);

/** @type {<T extends Durations>() => import("page/table").Column<T>[]} */
const spread = () => [
  number("Median", (row) => row.median_ns, duration),
  number("99%", (row) => row.p99_ns, duration),
  number("Longest", (row) => row.max_ns, duration),
];

/** @type {() => import("page/table").Column<KernelRow>[]} */
const resources = () => [
  number(
    "Registers",
    (row) => row.registers,
    (registers, row) => count(registers) + (row.scalar_registers === null ? "" : ` + ${row.scalar_registers} scalar`),
  ),
  number("Spills", (row) => row.spill_bytes, bytes),
  number("Local memory", (row) => row.local_memory_bytes, bytes),
];

/** The remarks on a fault within a kernel. @type {(finding: Finding) => import("page/dom").Child[][]} */
function inKernel(finding) {
  const { kernel, kernel_location, kernel_function, kernel_source } = finding;
  if (kernel === undefined) return [];
  if (!kernel_location) return circumstances(finding);
  const source = element("code", "", kernel_source?.trim());
  return [
    ["at ", toKernelLine(kernel, kernel_location), ` in ${kernel_function}: `, source],
    ...circumstances(finding),
  ];
}

/** @type {(finding: Finding, links: Links) => HTMLElement} */
function explained(finding, links) {
  const { message, location, module_offset, notes, help, log } = finding;
  const remarks = [
    ...inKernel(finding),
    ["at ", links.toLine(location ?? module_offset)],
    ...notes.map((note) => [prose(note.message), ...(note.location ? [": ", links.toLine(note.location)] : [])]),
    [help && prose(`Help: ${help}`)],
  ];
  return element(
    "div",
    "prose",
    prose(message),
    ...remarks.map((parts) => element("p", "quiet", ...parts)),
    log && folded("Build log", () => [block(log)]),
  );
}

/** @type {(run: Run, links: Links) => HTMLElement} */
function kernels({ summary, plots, sources }, links) {
  const sizes = (/** @type {number[] | null} */ all) => all?.join("×") || null;
  const hasSeveral = new Set(summary.kernels.map((row) => row.device)).size > 1;
  return table(summary.kernels, [
    {
      title: "Kernel",
      key: (row) => row.readable_name,
      show: (row, index) =>
        element(
          "div",
          "",
          links.toCall(plots.kernels[index].call, row.readable_name, true),
          toProgram(sources, row.kernel),
          hasSeveral && element("p", "quiet clip", row.device),
        ),
    },
    number("Launches", (row) => row.count),
    number(
      "Total",
      (row) => (row.timed ? row.total_ns : null),
      (time, row) => (row.estimated ? "~" : "") + duration(time),
    ),
    number("Share", (row) => (row.timed ? row.share : null), percent),
    ...spread(),
    {
      title: "Durations",
      key: (row) => row.median_ns,
      show: (_, index) => histogram(plots.kernels[index].buckets, plots.buckets_per_doubling),
    },
    { title: "Global", key: (row) => sizes(row.global_size) },
    { title: "Local", key: (row) => sizes(row.local_size) ?? "auto" },
    ...(summary.kernels.some((row) => row.registers !== null) ? resources() : []),
    number(
      "Occupancy",
      (row) => row.occupancy,
      (share, row) => `${percent(share)}, by ${row.occupancy_limit}`,
    ),
  ]);
}

/** @type {(run: Run, links: Links) => HTMLElement[]} */
export function tables(run, links) {
  const { summary, plots, findings } = run;
  const unknown = [...new Set(summary.kernels.flatMap((row) => row.occupancy_unknown ?? []))].join("; ");
  return [
    ...unlessEmpty("Findings", findings, () => [
      table(findings, [
        {
          title: "Severity",
          key: (row) => SEVERITIES.indexOf(row.severity),
          show: (row) => element("span", `severity ${row.severity}`, row.severity),
        },
        { title: "Rule", key: (row) => row.rule, show: (row) => links.toCall(row.call, row.rule) },
        { title: "What", key: (row) => row.message, show: (row) => explained(row, links) },
        number("Times", (row) => row.count),
        number(
          "Estimated saving",
          (row) => row.saving_ns,
          (time, row) => row.saving_range_ns?.map((it) => duration(it)).join(" to ") ?? `~${duration(time)}`,
        ),
      ]),
    ]),
    ...unlessEmpty("Path", run.explanation.critical_path, () => [
      table(run.explanation.critical_path, [
        { title: "On the critical path", key: (row) => row.what },
        { title: "Where", key: (row) => row.place, show: (row) => (row.place ? toLines(row) : "") },
        number("Times", (row) => row.count),
        number("Total", (row) => row.total_ns, duration),
        number("Share", (row) => (row.kind === "tracer" ? null : row.total_ns / run.explanation.untraced_ns), percent),
      ]),
    ]),
    ...unlessEmpty("Kernels", summary.kernels, () => [
      kernels(run, links),
      element(
        "p",
        "quiet",
        "Names lead to the longest launch, whose sizes and occupancy these are.",
        unknown && prose(` Occupancy is unknown where ${unknown}.`),
      ),
    ]),
    ...unlessEmpty("Transfers", summary.transfers, () => [
      table(summary.transfers, [
        {
          title: "Direction",
          key: (row) => row.direction,
          show: (row, index) => links.toCall(plots.transfers[index], row.direction, true),
        },
        number("Count", (row) => row.count),
        number("Bytes", (row) => row.bytes, bytes),
        number("Total", (row) => (row.timed ? row.total_ns : null), duration),
        number("Bandwidth", (row) => row.gb_per_s, rate),
        {
          title: "Largest",
          key: (row) => plots.largest[summary.transfers.indexOf(row)]?.[0][0] ?? null,
          show: (_, index) => {
            const [[size, call], took] = plots.largest[index] ?? [[null, null], null];
            return size === null
              ? "–"
              : links.toCall(call, bytes(size) + (took ? ` at ${rate(size / took)}` : ""), true);
          },
        },
      ]),
      plots.sizes.length > 0 && bandwidth(plots.sizes),
      plots.sizes.length > 0 &&
        folded("Rates by size", () => [
          table(plots.sizes, [
            { title: "Direction", key: (row) => row.direction },
            number("Mean size", (row) => row.bytes / row.count, bytes),
            number("Count", (row) => row.count),
            number("Rate", (row) => row.bytes / row.total_ns, rate),
          ]),
        ]),
    ]),
    ...unlessEmpty("Ranks", summary.ranks, () => [
      table(summary.ranks, [
        {
          title: "Rank",
          key: (row) => row.rank,
          show: (row) =>
            element(
              "span",
              "",
              links.toRank(row.rank),
              row.rank === summary.slowest_rank && summary.ranks.length > 1 && " (slowest)",
            ),
        },
        { title: "Host", key: (row) => row.host },
        number("Calls", (row) => row.calls),
        number("Wall time", (row) => row.wall_ns, duration),
        number("Device time", (row) => row.device_ns, duration),
        number("Host waited", (row) => row.waiting_ns, duration),
      ]),
    ]),
    ...unlessEmpty("Ranges", summary.ranges, () => [
      table(
        summary.ranges,
        [
          { title: "Range", key: (row) => row.range, show: (row) => links.toRange(row.range) },
          number("Count", (row) => row.count),
          number("Total", (row) => row.total_ns, duration),
          ...spread(),
          number("On devices", (row) => row.device_ns, duration),
        ],
        "On devices",
      ),
    ]),
    ...unlessEmpty("Functions", summary.functions, () => [
      table(summary.functions, [
        {
          title: "Function",
          key: (row) => row.function,
          show: (row, index) => links.toCall(plots.functions[index], row.function),
        },
        number("Calls", (row) => row.count),
        {
          ...number("Failed", (row) => row.failed),
          show: (row, index) => links.toCall(plots.failures[index], count(row.failed)),
        },
        number("Total", (row) => row.total_ns, duration),
        number("Share", (row) => row.share, percent),
        ...spread(),
      ]),
      element("p", "quiet", "A name leads to the longest call, and a number of failures to the first of them."),
    ]),
    ...unlessEmpty("Contexts", summary.contexts, () => [
      table(summary.contexts, [
        {
          title: "Context",
          key: (row) => row.context,
          show: (row, index) => links.toCall(plots.contexts[index], row.context),
        },
        { title: "Process", key: (row) => row.pid },
        { title: "Devices", key: (row) => row.devices.join(", ") || null },
        number("Queues", (row) => row.queues),
        number("Programs", (row) => row.programs),
        number("Allocations", (row) => row.allocations),
        number("Commands", (row) => row.commands),
        number("Peak memory", (row) => row.peak_memory_bytes, bytes),
      ]),
      run.all_contexts > summary.contexts.length &&
        element("p", "note", `These are the busiest of ${count(run.all_contexts)}.`),
    ]),
    ...unlessEmpty("Devices", summary.devices, () => [
      table(summary.devices, [
        { title: "Device", key: (row) => row.device },
        { title: "Name", key: (row) => row.name },
        { title: "Platform", key: (row) => row.platform },
        { title: "Driver", key: (row) => row.driver_version },
        { title: "Process", key: (row) => row.pid },
        number("Commands", (row) => row.commands),
        number(
          "Busy",
          (row) => row.busy_share,
          (share, row) => (row.estimated ? "~" : "") + percent(share),
        ),
        number("Clock known to", (row) => row.clock_error_ns, duration),
      ]),
      ...plots.devices.map((device) => folded(`Properties of ${device.name}`, () => [facts(device.properties)])),
    ]),
    ...unlessEmpty("Drivers", summary.drivers, () => [
      table(summary.drivers, [
        { title: "Device", key: (row) => row.name },
        { title: "Vendor", key: (row) => row.vendor },
        { title: "Platform", key: (row) => row.platform },
        { title: "Driver", key: (row) => row.driver_version },
        { title: "Version", key: (row) => row.opencl_version },
      ]),
    ]),
  ];
}

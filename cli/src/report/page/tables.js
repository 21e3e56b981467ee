// The columns of each table.

import { bandwidth, histogram } from "page/charts";
import { element, facts, folded, section } from "page/dom";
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

/** @type {(finding: Finding) => HTMLElement} */
function explained({ message, location, module_offset, notes, help, log }) {
  const remarks = [
    `at ${location ?? module_offset}`,
    ...notes.map((note) => note.message + (note.location ? `: ${note.location}` : "")),
    help && `Help: ${help}`,
  ];
  return element(
    "div",
    "prose",
    message,
    ...remarks.map((text) => element("p", "quiet", text)),
    log && folded("Build log", () => [element("pre", "", log)]),
  );
}

/** @type {(run: Run, links: Links) => HTMLElement} */
function kernels({ summary, plots }, links) {
  const sizes = (/** @type {number[] | null} */ all) => all?.join("×") || null;
  const hasSeveral = new Set(summary.kernels.map((row) => row.device)).size > 1;
  return table(summary.kernels, [
    {
      title: "Kernel",
      key: (row) => row.kernel,
      show: (row, index) =>
        element(
          "div",
          "",
          links.toCall(plots.kernels[index].call, row.kernel, true),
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
        { title: "What", key: (row) => row.message, show: explained },
        number("Times", (row) => row.count),
        number(
          "Cost",
          (row) => row.saving_ns,
          (time) => `~${duration(time)}`,
        ),
      ]),
    ]),
    ...unlessEmpty("Kernels", summary.kernels, () => [
      kernels(run, links),
      element(
        "p",
        "quiet",
        "Names lead to the longest launch, whose sizes and occupancy these are.",
        unknown && ` Occupancy is unknown where ${unknown}.`,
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
      ]),
      plots.sizes.length > 0 && bandwidth(plots.sizes),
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
      table(summary.ranges, [
        { title: "Range", key: (row) => row.range, show: (row) => links.toRange(row.range) },
        number("Count", (row) => row.count),
        number("Total", (row) => row.total_ns, duration),
        ...spread(),
        number("On devices", (row) => row.device_ns, duration),
      ]),
    ]),
    ...unlessEmpty("Functions", summary.functions, () => [
      table(summary.functions, [
        {
          title: "Function",
          key: (row) => row.function,
          show: (row, index) => links.toCall(plots.functions[index], row.function),
        },
        number("Calls", (row) => row.count),
        number("Failed", (row) => row.failed),
        number("Total", (row) => row.total_ns, duration),
        number("Share", (row) => row.share, percent),
        ...spread(),
      ]),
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

// The profile of one launch: what bounds it, what to change, and the cost of each line.

import { element, prose, section } from "page/dom";
import { kernelSource, toKernelLine } from "page/kernel_source";
import { hardwareCounters, machineCode, toInstructions } from "page/machine_code";
import { limitBars, roofline } from "page/roofline";
import { bytes, counted, duration, percent, short } from "page/units";

/** A count, and how many times the fewest possible it is. @type {(count: number | null, ideal: number | null) => import("page/dom").Child} */
function withExcess(count, ideal) {
  if (!count) return null;
  const excess = count / Math.max(1, ideal ?? count);
  return excess < 1.05 ? short(count) : element("span", "warning", `${short(count)} (${excess.toFixed(1)}×)`);
}

/** @type {(finding: KernelFinding) => HTMLElement} */
const inPlace = ({ rule, severity, message, notes, help }) =>
  element(
    "div",
    "note",
    element("span", `severity ${severity}`, `${rule} `),
    prose(message),
    ...[...notes.map((it) => it.message), `Help: ${help}`].map((it) => element("p", "quiet", prose(it))),
  );

/** @type {(profile: Profile, files: KernelFile[], owner: string) => HTMLElement[]} */
function source({ lines, findings, machine_code, counters, target }, files, owner) {
  const counts = new Map(lines.map((it) => [it.kernel_location, it]));
  const stalls = new Map(counters?.lines.map((it) => [it.kernel_location, it.stall_share]));
  const costliestFirst = lines.toSorted((a, b) => b.weight - a.weight);
  const instructions = toInstructions(machine_code, owner);
  return kernelSource(owner, files, [...costliestFirst, ...findings], (at) => {
    /** @type {(title: string, cell: (counts: LineCounts) => import("page/dom").Child) => Listing["columns"][0]} */
    const column = (title, cell) => [
      title,
      (line) => {
        const own = counts.get(at(line));
        return own && cell(own);
      },
    ];
    return {
      weight: (line) => counts.get(at(line))?.weight ?? 0,
      columns: [
        column("Share", (it) => percent(it.weight)),
        column("Executions", (it) => short(it.executions)),
        column("Lanes", (it) => it.active_lane_share !== null && percent(it.active_lane_share)),
        column(target?.name === "cpu" ? "Cache lines" : "Sectors", (it) =>
          withExcess(it.global_sectors, it.ideal_global_sectors),
        ),
        column("Bank passes", (it) => withExcess(it.local_passes, it.ideal_local_passes)),
        column("Atomics", (it) => it.atomics > 0 && short(it.atomics)),
        column("Barriers", (it) => it.barriers > 0 && short(it.barriers)),
        column("Stalls", (it) => stalls.has(it.kernel_location) && percent(stalls.get(it.kernel_location) ?? 0)),
        column("Instructions", (it) => instructions(it.kernel_location)),
      ],
      remarks: (line) => findings.filter((it) => it.kernel_location === at(line)).map(inPlace),
    };
  });
}

/** `findings` are those that one change mends. @type {(findings: KernelFinding[], time: number | null, owner: string) => HTMLElement} */
function change(findings, time, owner) {
  const [{ message, help, saving_ns, saving_is_measured }] = findings;
  const places = [...new Set(findings.map((it) => it.kernel_location))].map((it) => toKernelLine(owner, it));
  const saving = saving_ns !== null && time && `${duration(saving_ns)} (${percent(saving_ns / time)})`;
  return element(
    "li",
    "brief",
    prose(message),
    ...places.flatMap((it, index) => [index ? ", " : ", at ", it]),
    (saving &&
      element("p", "", `${saving_is_measured ? "Measured" : "Estimated"} saving: `, element("strong", "", saving))) ||
      null,
    element("p", "quiet", prose(help)),
  );
}

/** @type {(profile: Profile) => string} */
function describe(it) {
  const groups = it.local_size ? ` in groups of ${it.local_size.join("×")}` : "";
  const where = it.time_ns ? `take ${duration(it.time_ns)}` : it.target && `were counted as ${it.target.name}`;
  const operations = Object.entries(it.operations ?? {}).flatMap(([type, n]) => (n ? [`${short(n)} ${type}`] : []));
  const [read, written] = [it.bytes_read, it.bytes_written].map((size) => bytes(size ?? 0));
  const sentences = [
    `${it.global_size.join("×")} work-items${groups} ${where || "ran"} on ${it.device}.`,
    it.kernel_time_share !== null &&
      `The kernel has ${percent(it.kernel_time_share)} of the time in kernels, in ${counted(it.kernel_launches ?? 0, "launch")}.`,
    it.operations && `It does ${operations.join(" and ") || "no"} operations, reads ${read} and writes ${written}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** `owner` tells this launch's listings from those of the others. @type {(profile: Profile, files: KernelFile[], owner: string) => HTMLElement} */
export function profile(it, files, owner) {
  // The listings come first, so that the rest can link to their lines.
  const listings = source(it, files, owner);
  const code = it.machine_code ? machineCode(it.machine_code, owner) : [];
  const changes = [...Map.groupBy(it.findings, (it) => it.change).values()].map((own) =>
    change(own, it.time_ns, owner),
  );
  const bars =
    it.limits.length > 0 &&
    element("div", "", element("h3", "", "Of the launch's time, at the device's peaks"), ...limitBars(it));
  const remark =
    "A bar is the line's share of all that the kernel asks of a typical GPU. It ranks the lines, and is not a time.";
  return section(
    `${it.kernel}, launch ${it.launch}`,
    element("p", "verdict", prose(it.verdict)),
    element("p", "quiet apart", describe(it)),
    ...it.unexamined.map((text) => element("p", "alarm", prose(`Not examined: ${text}`))),
    bars && element("div", "limits", roofline(it), bars),
    ...(changes.length ? [element("h3", "", "What would gain most"), element("ol", "", ...changes)] : []),
    ...(listings.length ? [element("h3", "", "Source"), element("p", "quiet", remark), ...listings] : []),
    ...code,
    ...(it.counters ? hardwareCounters(it.counters) : []),
    ...it.notes.map((text) => element("p", "quiet", prose(`Note: ${text}`))),
  );
}

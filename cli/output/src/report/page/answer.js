// The top of the first screen: errors, what bounds the run, and the changes that gain most.

import { element, folded, prose } from "page/dom";
import { toLines } from "page/files";
import { toKernelLine } from "page/kernel_source";
import { count, counted, duration, percent } from "page/units";

const FEW = 3;
const MOST_RANGES = 4;

/** The rules that tell how a process ended. */
const FATAL = ["died-in-call", "stuck-wait"];

/** @type {(finding: Finding, links: Links) => HTMLElement} */
const brief = (it, links) =>
  element(
    "p",
    "brief",
    element("span", `severity ${it.severity}`, `${it.severity} `),
    links.toCall(it.call, it.rule),
    " ",
    prose(it.message),
    "; at ",
    ...(it.kernel_location ? [toKernelLine(it.kernel ?? "", it.kernel_location), ", launched at "] : []),
    links.toLine(it.location ?? it.module_offset),
  );

/** Lists the findings of one severity, if there are any. What ended the run and the last, at which a program may have given up, are always in sight. @type {(findings: Finding[], severity: string, links: Links) => HTMLElement | false} */
export function listed(findings, severity, links) {
  const all = findings.filter((it) => it.severity === severity);
  const more = element("a", "", "All findings, with what to do");
  more.href = "#findings";
  const title = element("h2", "", counted(all.length, severity));
  const first = new Set([
    ...all.filter((it) => FATAL.includes(it.rule)).slice(0, FEW),
    ...all.slice(0, FEW - 1),
    ...all.slice(-1),
  ]);
  const rest = all.filter((it) => !first.has(it));
  const others = rest.length > 0 && folded(`${count(rest.length)} more`, () => rest.map((it) => brief(it, links)));
  return (
    all.length > 0 && element("div", "card apart", title, ...[...first].map((it) => brief(it, links)), others, more)
  );
}

/** @type {(phase: Phase, wall: number, links: Links) => HTMLElement} */
function phase({ name, kind, start_ns, end_ns, total_ns, steps, median_step_ns, busy_share }, wall, links) {
  const meter = element("div", "meter");
  meter.style.cssText = `width: ${Math.min(100, (100 * total_ns) / wall)}%; background: var(--range)`;
  const figures = [
    duration(total_ns),
    steps !== null &&
      median_step_ns !== null &&
      `${counted(steps, kind === "range" ? "time" : "step")}, median ${duration(median_step_ns)}`,
    busy_share !== null && `device busy ${percent(busy_share)} of it`,
  ];
  return element(
    "div",
    "phase",
    start_ns === null || end_ns === null ? links.toRange(name) : links.toStretch(name, [start_ns, end_ns]),
    ...figures.map((text) => text && element("span", "quiet number", text)),
    meter,
  );
}

/** Formats a saving, which is one figure or a range. @type {(times: number[], wall: number) => string} */
const saving = (times, wall) =>
  `${times.map((it) => duration(it)).join(" to ")} (${times.map((it) => percent(it / wall)).join(" to ")})`;

/** @type {(change: Change, wall: number, path: PathRow[]) => HTMLElement} */
const change = (
  { description, help, rule, what_if, location, place, other_places, saving_ns, saving_range_ns },
  wall,
  path,
) =>
  element(
    "li",
    "brief",
    prose(description),
    rule === null ? " " : "; ",
    toLines({
      location,
      place,
      after:
        path.find((it) => it.kind === "host" && it.place === place && rule === null && what_if === null)?.after ?? null,
    }),
    other_places > 0 && `, and at ${counted(other_places, "other place")}`,
    element("p", "", "Estimated saving: ", element("strong", "number", saving(saving_range_ns ?? [saving_ns], wall))),
    help && element("p", "quiet", prose(help)),
  );

/** @type {(explanation: Explanation, links: Links) => HTMLElement} */
export function answer({ verdict, processes, phases, changes, critical_path, wall_ns, untraced_ns }, links) {
  const wall = Math.max(1, wall_ns);
  const best = changes.slice(0, FEW).map((it) => change(it, Math.max(1, untraced_ns), critical_path));
  const [ranges, stretches] = [true, false].map((wanted) => phases.filter((it) => (it.kind === "range") === wanted));
  const all = element("a", "", `All ${count(ranges.length)} ranges`);
  all.href = "#ranges";
  return element(
    "div",
    "card apart answer",
    element(
      "div",
      "verdict",
      element("p", "", prose(verdict)),
      ...processes.slice(0, FEW).map((it) => element("p", "quiet", prose(it.verdict))),
    ),
    element(
      "div",
      "",
      element("h2", "", "Phases"),
      ...stretches.map((it) => phase(it, wall, links)),
      ranges.length > 0 && element("h3", "", "Marked ranges, within those"),
      ...ranges.slice(0, MOST_RANGES).map((it) => phase(it, wall, links)),
      ranges.length > MOST_RANGES && all,
    ),
    best.length > 0 && element("div", "", element("h2", "", "What would gain most"), element("ol", "", ...best)),
  );
}

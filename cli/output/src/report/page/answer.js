// The top of the first screen: errors, what bounds the run, and the changes that gain most.

import { element, prose } from "page/dom";
import { count, counted, duration, percent } from "page/units";

const FEW = 3;

/** @type {(finding: Finding, links: Links) => HTMLElement} */
const brief = (it, links) =>
  element(
    "p",
    "brief",
    element("span", `severity ${it.severity}`, `${it.severity} `),
    links.toCall(it.call, it.rule),
    " ",
    prose(it.message),
    it.kernel_location ? ` at ${it.kernel_location}, launched at ` : " at ",
    links.toLine(it.location ?? it.module_offset),
  );

/** Lists the findings of one severity, if there are any. @type {(findings: Finding[], severity: string, links: Links) => HTMLElement | false} */
export function listed(findings, severity, links) {
  const all = findings.filter((it) => it.severity === severity);
  const more = element("a", "", "All findings, with what to do");
  more.href = "#findings";
  const title = element("h2", "", counted(all.length, severity));
  return (
    all.length > 0 && element("div", "card apart", title, ...all.slice(0, FEW).map((it) => brief(it, links)), more)
  );
}

/** @type {(phase: Phase, wall: number, links: Links) => HTMLElement} */
function phase({ name, start_ns, end_ns, total_ns, steps, median_step_ns, busy_share }, wall, links) {
  const meter = element("div", "meter");
  meter.style.cssText = `width: ${Math.min(100, (100 * total_ns) / wall)}%; background: var(--range)`;
  const figures = [
    duration(total_ns),
    steps !== null && median_step_ns !== null && `${count(steps)} × ${duration(median_step_ns)}`,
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

/** @type {(change: Change, wall: number, links: Links) => HTMLElement} */
const change = ({ description, help, location, place, saving_ns, saving_range_ns }, wall, links) =>
  element(
    "li",
    "brief",
    prose(description),
    " at ",
    links.toLine(location ?? place),
    element("p", "", "Estimated saving: ", element("strong", "number", saving(saving_range_ns ?? [saving_ns], wall))),
    help && element("p", "quiet", prose(help)),
  );

/** @type {(explanation: Explanation, links: Links) => HTMLElement} */
export function answer({ verdict, processes, phases, changes, wall_ns, untraced_ns }, links) {
  const wall = Math.max(1, wall_ns);
  const best = changes.slice(0, FEW).map((it) => change(it, Math.max(1, untraced_ns), links));
  return element(
    "div",
    "card apart answer",
    element(
      "div",
      "verdict",
      element("p", "", prose(verdict)),
      ...processes.slice(0, FEW).map((it) => element("p", "quiet", prose(it.verdict))),
    ),
    element("div", "", element("h2", "", "Phases"), ...phases.slice(0, 7).map((it) => phase(it, wall, links))),
    best.length > 0 && element("div", "", element("h2", "", "What would gain most"), element("ol", "", ...best)),
  );
}

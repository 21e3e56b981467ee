// The first screen: where the time went, and whether anything is wrong.

import { answer, listed } from "page/answer";
import { element, folded, prose } from "page/dom";
import { bytes, count, counted, duration, percent } from "page/units";

const FEW = 5;
/** If tracing lengthened the run by more than this factor, the untraced time is shown too. */
const SLOWED = 1.05;

/** Crashes, losses and calls that never returned. @type {(run: Run, links: Links) => HTMLElement[]} */
export function alarms(run, links) {
  const unfinished = run.summary.unfinished.map((call) =>
    element("p", "alarm", `Thread ${call.tid} was in `, links.toCall(call.id, call.function), ` (${call.outcome}).`),
  );
  const all = [...run.alarms.map((text) => element("p", "alarm", text)), ...unfinished];
  return all.length > FEW ? [...all.slice(0, FEW), folded(`${all.length - FEW} more`, () => all.slice(FEW))] : all;
}

/** @type {(name: string, figure: string, remark: import("page/dom").Child) => HTMLElement} */
function tile(name, figure, remark) {
  const below = element("p", "quiet", remark);
  return element("div", "card", element("p", "quiet", name), element("strong", "", figure), below);
}

/** The devices' busy share of the time that the run would take untraced. @type {(summary: Summary, untraced: number, scope: string) => HTMLElement} */
function busy(summary, untraced, scope) {
  const timed = summary.devices.filter((device) => device.busy_share !== null);
  if (timed.length === 0) return tile("Device busy", "–", summary.commands ? "no command was timed" : "no commands");
  const slowdown = summary.wall_ns / Math.max(1, untraced);
  const shares = timed.map((device) => Math.min(1, (device.busy_share ?? 0) * slowdown)).sort((a, b) => a - b);
  const mean = percent(shares.reduce((sum, share) => sum + share) / shares.length);
  const spread = `mean of ${shares.length}: ${percent(shares[0])} to ${percent(shares[shares.length - 1])}`;
  const mark = slowdown > SLOWED || timed.some((device) => device.estimated) ? "~" : "";
  return tile(`Device busy, ${scope}`, mark + mean, timed.length > 1 ? spread : (timed[0].name ?? ""));
}

/** @type {(title: string, kind: string, rows: [HTMLElement, number, string][], most: number) => HTMLElement} */
function ranking(title, kind, rows, most) {
  const lines = rows.map(([name, time, remark]) => {
    const meter = element("div", "meter");
    meter.style.cssText = `width: ${(100 * time) / most}%; background: var(--${kind})`;
    return element("div", "ranked", name, element("span", "quiet number", remark), meter);
  });
  return element(
    "div",
    "card",
    element("h2", "", title),
    ...lines,
    rows.length === 0 && element("p", "quiet", "None."),
  );
}

/** @type {(run: Run, faults: HTMLElement[], links: Links) => HTMLElement[]} */
export function overview({ summary, plots, findings, caveats, processes, explanation, window }, faults, links) {
  const all = [...new Set([...caveats, ...explanation.caveats])];
  const items = all.map((it) => element("li", "", prose(it)));
  const notes = element("div", "note caveats", element("h2", "", "Caveats"), element("ul", "", ...items));
  notes.hidden = all.length === 0;
  if (summary.calls === 0 && summary.commands === 0) {
    if (explanation.critical_path.length > 0) return [answer(explanation, links), notes];
    const advice = window
      ? "Choose another, or leave out `--since`, `--until` and `--range` to see the whole run."
      : "The program made none, or could not be traced. To find out, run `cltrace doctor -- APP`";
    const title = element("h2", "", `This ${window ? "window" : "trace"} has no OpenCL calls`);
    return [element("div", "card", title, element("p", "", prose(advice)), notes)];
  }
  const isJob = summary.ranks.length > 1;
  const who = isJob
    ? `${summary.ranks.length} ranks; slowest: ${summary.slowest_rank}`
    : `${counted(summary.threads, "thread")}, ${counted(processes.length, "process")}`;
  const isSlowed = summary.wall_ns > SLOWED * explanation.untraced_ns;
  const untraced = isSlowed ? `; untraced ~${duration(explanation.untraced_ns)}` : "";
  const firstFailure = plots.failures
    .filter((it) => it !== null)
    .sort((a, b) => a - b)
    .at(0);
  const tiles = element(
    "div",
    "tiles",
    tile("Wall time", duration(summary.wall_ns), who + untraced),
    busy(summary, explanation.untraced_ns, window ? "this window" : "whole run"),
    tile(
      "Host waited",
      duration(summary.waiting.total_ns),
      `in ${counted(summary.waiting.count, "call")}${summary.waiting.threads > 1 ? `, summed over ${summary.waiting.threads} threads` : ""}`,
    ),
    tile("Building", duration(summary.build_ns), counted(summary.builds, "build")),
    tile("Calls", count(summary.calls), links.toCall(firstFailure ?? null, `${count(summary.failed)} failed`)),
    tile(
      "Peak device memory",
      bytes(summary.peak_memory_bytes),
      processes.length > 1 ? "of one process" : "as asked for",
    ),
  );
  const most = Math.max(
    1,
    ...[summary.kernels, summary.transfers, summary.functions].map((rows) => rows[0]?.total_ns ?? 0),
  );
  const time = (/** @type {{timed: number, total_ns: number}} */ row) =>
    row.timed ? duration(row.total_ns) : "not timed";
  const cards = element(
    "div",
    "cards",
    ranking(
      "Top kernels",
      "kernel",
      summary.kernels
        .slice(0, FEW)
        .map((row, index) => [
          links.toCall(plots.kernels[index].call, row.readable_name, true),
          row.total_ns,
          `${count(row.count)} × · ${row.estimated ? "~" : ""}${time(row)}`,
        ]),
      most,
    ),
    ranking(
      "Transfers",
      "transfer",
      summary.transfers
        .slice(0, FEW)
        .map((row, index) => [
          links.toCall(plots.transfers[index], row.direction, true),
          row.total_ns,
          `${bytes(row.bytes)} · ${time(row)}`,
        ]),
      most,
    ),
    ranking(
      "Host time in calls",
      "call",
      summary.functions
        .slice(0, FEW)
        .map((row, index) => [
          links.toCall(plots.functions[index], row.function),
          row.total_ns,
          duration(row.total_ns),
        ]),
      most,
    ),
  );
  const [errors, warnings] = ["error", "warning"].map((severity) => listed(findings, severity, links));
  // The checks and their builds bound a sanitized run, so advice on its speed would mislead.
  const speed = faults.length === 0 && answer(explanation, links);
  return [errors, ...faults, speed, warnings, tiles, cards, notes].filter((it) => it !== false);
}

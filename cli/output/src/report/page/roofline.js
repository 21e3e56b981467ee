// Shows how near a launch comes to each limit of its device.

import { axis, shape } from "page/charts";
import { element } from "page/dom";
import { bytes, duration, percent, rate, short } from "page/units";

/** @type {Record<string, string>} */
const NAMES = {
  memory: "global memory",
  cache: "requests to the first cache",
  atomics: "atomics on the same memory",
  half: "half arithmetic",
  float: "float arithmetic",
  double: "double arithmetic",
  integer: "integer arithmetic",
  functions: "divisions and math functions",
  "work-groups": "starting work-groups",
};
const ARITHMETIC = ["half", "float", "double", "integer", "functions"];

/** @type {(limit: Limit) => string} */
const nameOf = ({ resource }) => NAMES[resource] ?? resource.replaceAll("-", " ");

/** The nanoseconds that a limit takes at the device's peak, without those of the launch itself. @type {(limit: Limit) => number} */
const atPeak = (it) => (1e9 * it.amount) / it.peak_per_second;

/** A bar for each limit: the share of the launch's time that it takes at the device's peak. @type {(profile: Profile) => HTMLElement[]} */
export const limitBars = ({ limits, empty_launch_ns }) => [
  element("p", "quiet", `Grey is the ${duration(empty_launch_ns ?? 0)} that even an empty launch takes.`),
  ...limits.map((it) => {
    const meter = element("div", "meter");
    const empty = (100 * (empty_launch_ns ?? 0)) / Math.max(1, it.time_ns);
    meter.style.width = `${Math.min(100, 100 * it.share)}%`;
    meter.style.background = `linear-gradient(to right, var(--call) ${empty}%, var(--kernel) ${empty}%)`;
    const need =
      it.resource === "memory"
        ? `${bytes(it.amount)} at ${rate(it.peak_per_second / 1e9)}`
        : `${short(it.amount)} ${it.unit} at ${short(it.peak_per_second)}/s`;
    return element(
      "div",
      "ranked limit",
      element("span", "", `${nameOf(it)} `, element("span", "quiet", `${need} take ${duration(atPeak(it))}`)),
      element("strong", "number", percent(it.share)),
      element("div", "track", meter),
    );
  }),
];

/**
 * Operations a second against operations a byte, on logarithmic axes. A flat roof is the rate at which this
 * kernel's own operations would run if it were bound by that limit alone. The dashed line is a lower
 * one: of another limit, or of the time of an empty launch.
 * @type {(profile: Profile) => SVGElement | null}
 */
export function roofline({ limits, operations, time_ns, empty_launch_ns }) {
  const all = Object.values(operations ?? {}).reduce((sum, it) => sum + it, 0);
  const timed = limits.filter((it) => atPeak(it) > 0);
  const memory = timed.find((it) => it.resource === "memory");
  const arithmetic = timed.find((it) => ARITHMETIC.includes(it.resource));
  if (!time_ns || !all || !memory?.amount || !arithmetic) return null;
  const speed = (/** @type {number} */ time) => Math.log10((1e9 * all) / time);
  const [intensity, reached, top] = [Math.log10(all / memory.amount), speed(time_ns), speed(atPeak(arithmetic))];
  const slope = speed(atPeak(memory)) - intensity;
  const isLaunchBound = (empty_launch_ns ?? 0) > atPeak(timed[0]);
  const other = isLaunchBound ? "an empty launch" : ![memory, arithmetic].includes(timed[0]) && nameOf(timed[0]);
  const [columns, x] = axis([intensity - 0.3, intensity + 0.3, top - slope - 0.5, top - slope + 0.5], 56, 470);
  const [lines, y] = axis([reached - 0.2, top + 0.2, reached + 0.2, top - 1], 230, 24);
  const [left, right] = [Math.max(columns[0], lines[0] - slope), columns[columns.length - 1]];
  const line = (/** @type {string} */ d, stroke = "var(--line)", more = {}) =>
    shape("path", { d, stroke, fill: "none", ...more });
  /** @type {(across: number, down: number, anchor: string, text: string) => SVGElement} */
  const label = (across, down, anchor, text) => shape("text", { x: across, y: down, "text-anchor": anchor }, text);
  const power = (/** @type {number} */ step) => (step < 0 ? `${10 ** -step}`.replace(/^/, "1/") : short(10 ** step));
  const point = `${short(10 ** reached)} operations a second, at ${Number((10 ** intensity).toPrecision(3))} a byte`;
  const roof = `M${x(left)} ${y(left + slope)}L${x(top - slope)} ${y(top)}H${x(right)}`;
  const lower = speed(Math.max(empty_launch_ns ?? 0, atPeak(timed[0])));
  return shape(
    "svg",
    { class: "roofline", viewBox: "0 0 490 266", role: "img", "aria-label": `Roofline: the launch does ${point}` },
    label(56, 14, "start", `Operations a second. The slope is ${rate(memory.peak_per_second / 1e9)} of global memory`),
    label(263, 262, "middle", "Operations for each byte that global memory moves"),
    ...columns.flatMap((step) => [line(`M${x(step)} 24V230`), label(x(step), 244, "middle", power(step))]),
    ...lines.flatMap((step) => [line(`M56 ${y(step)}H470`), label(50, y(step) + 4, "end", power(step))]),
    line(roof, "var(--quiet)", { "stroke-width": 2 }),
    label(466, y(top) - 5, "end", nameOf(arithmetic)),
    ...(other
      ? [
          line(`M${x(Math.max(left, lower - slope))} ${y(lower)}H470`, "var(--wait)", { "stroke-dasharray": "5 3" }),
          label(466, y(lower) + (y(lower) - y(top) > 18 ? -5 : 13), "end", other),
        ]
      : []),
    shape("circle", { cx: x(intensity), cy: y(reached), r: 5, fill: "var(--failed)" }, shape("title", {}, point)),
    label(x(intensity), y(reached) + 18, "middle", "this launch"),
  );
}

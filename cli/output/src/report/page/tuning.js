// What `tune` has found: the best variant of each launch, and all that it ran.

import { element, prose, section } from "page/dom";
import { number, table } from "page/table";
import { count, counted, duration, percent } from "page/units";

/** @type {(variant: Variant) => number | null} */
const median = ({ times_ns }) => times_ns[times_ns.length >> 1] ?? null;

/** @type {(speedup: Speedup) => string} */
const timesAsFast = ({ ratio, range }) =>
  `${ratio.toFixed(2)} times as fast (${range.map((it) => it.toFixed(2)).join(" to ")})`;

/** What sets a variant apart. @type {(variant: Variant, original: Variant) => string} */
function name({ source, defines, options, global_size, local_size }, original) {
  const parts = [
    source,
    ...Object.entries(defines).map((it) => it.join("=")),
    options,
    `${global_size}` !== `${original.global_size}` && `global size ${global_size.join("×")}`,
    `local size ${local_size?.join("×") ?? "auto"}`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** Only equal variants are ranked, since a wrong one may be fast. @type {(variants: Variant[], original: Variant) => HTMLElement} */
function ranking(variants, original) {
  const slowest = variants.reduce((most, it) => Math.max(most, median(it) ?? 0), 1);
  const bar = (/** @type {Variant} */ it) => {
    const meter = element("div", "meter");
    meter.style.cssText = `width: ${(160 * (median(it) ?? 0)) / slowest}px; background: var(--${it.is_original ? "wait" : "kernel"})`;
    return element("div", "timed", meter);
  };
  const ranks = new Map(variants.map((it, index) => [it, index + 1]));
  return table(variants, [
    { title: "Rank", key: (it) => ranks.get(it) ?? null },
    { title: "Variant", key: (it) => name(it, original) + (it.is_original ? " (the original)" : "") },
    number("Median", median, duration),
    { title: "Time", key: median, show: bar },
    number("Runs", (it) => it.times_ns.length),
    {
      title: "Against the original",
      key: (it) => it.speedup?.ratio ?? null,
      show: (it) => (it.speedup ? timesAsFast(it.speedup) : ""),
    },
  ]);
}

/** @type {(other: TunedLaunch["other_launches"][0]) => string} */
const onOther = ({ launch, unconfirmed, speedup }) =>
  unconfirmed
    ? `It is not confirmed on launch ${launch}: ${unconfirmed}.`
    : `On launch ${launch} it is equal${speedup ? `, and ${timesAsFast(speedup)}` : ""}.`;

/** @type {(launch: TunedLaunch, variants: Variant[]) => HTMLElement} */
function tuned(launch, variants) {
  const { best, original, tried, space_size, checks } = launch;
  const [after, before] = [best, original].map((it) => duration(median(it) ?? 0));
  const speedup = launch.is_better && best.speedup;
  const space = `${launch.is_space_size_exact ? "" : "about "}${counted(space_size, "variant")}`;
  const remarks = [
    `It ran ${count(tried)} of ${space} in ${duration(launch.search_ns)}, on ${launch.device}.`,
    ...(speedup && checks.length ? [`The sanitizer found no new fault: ${checks.join(", ")}.`] : []),
    ...(speedup ? launch.other_launches.map(onOther) : []),
    ...launch.notes.map((it) => `Note: ${it}`),
  ];
  const [equal, rejected] = [true, false].map((wanted) => variants.filter((it) => (it.verdict === "equal") === wanted));
  const changes = speedup ? launch.program_changes.map((it) => element("li", "brief", prose(it))) : [];
  return section(
    `${launch.kernel}, launch ${launch.launch}`,
    element(
      "p",
      "verdict",
      speedup
        ? `With ${name(best, original)}, it is ${timesAsFast(speedup)}: ${after} against ${before}.`
        : `No variant is better than the original, which takes ${before}.`,
    ),
    ...remarks.map((it) => element("p", "quiet", prose(it))),
    ...launch.caveats.map((it) => element("p", "note", prose(`Not examined: ${it}`))),
    ...(changes.length ? [element("h3", "", "To change the program itself"), element("ul", "", ...changes)] : []),
    element("h3", "", "Variants with the original's results"),
    ranking(equal, original),
    rejected.length > 0 && element("h3", "", "Rejected variants"),
    rejected.length > 0 &&
      table(rejected, [
        { title: "Verdict", key: (it) => it.verdict },
        { title: "Variant", key: (it) => name(it, original) },
        { title: "Why", key: (it) => it.reason, show: (it) => element("div", "prose", prose(it.reason ?? "")) },
      ]),
  );
}

/** @type {(run: NonNullable<Tuning["whole_run"]>) => HTMLElement} */
function wholeRun({ wall_ns, predicted_ns, kernels }) {
  const less = percent(Math.max(0, wall_ns - predicted_ns) / Math.max(1, wall_ns));
  const covered = kernels.map(
    (it) => `The overrides apply to ${count(it.overridden)} of ${counted(it.launches, "launch")} of ${it.kernel}.`,
  );
  return section(
    "The whole run",
    element("p", "", `It would take about ${duration(predicted_ns)} and not ${duration(wall_ns)}, or ${less} less.`),
    ...covered.map((it) => element("p", "quiet", it)),
  );
}

/** @type {(tuning: Tuning) => HTMLElement[]} */
export const tuning = ({ launches, variants, untuned, whole_run, was_interrupted }) => [
  ...(was_interrupted ? [element("p", "note", "The search was interrupted.")] : []),
  ...untuned.map((it) =>
    element("p", "alarm", prose(`Launch ${it.launch} of ${it.kernel} was not tuned: ${it.reason}`)),
  ),
  ...launches.map((launch, index) =>
    tuned(
      launch,
      variants.filter((it) => it.launch_index === index),
    ),
  ),
  ...(whole_run ? [wholeRun(whole_run)] : []),
];

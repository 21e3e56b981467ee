// The histogram of a kernel's durations, and the chart of bandwidth against size.

import { element } from "page/dom";
import { bytes, count, counted, duration, rate } from "page/units";

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/** @type {(buckets: [number, number][], perDoubling: number) => SVGElement | string} */
export function histogram(buckets, perDoubling) {
  if (buckets.length === 0) return "–";
  const [first, last] = [buckets[0][0], buckets[buckets.length - 1][0]];
  const [width, most] = [Math.min(10, 120 / (last - first + 1)), Math.max(...buckets.map(([, number]) => number))];
  const edge = (/** @type {number} */ bucket) => duration(2 ** (bucket / perDoubling));
  const bars = buckets.map(([bucket, number]) => {
    const height = 2 + (16 * number) / most;
    const title = shape("title", {}, `${count(number)} from ${edge(bucket)} to ${edge(bucket + 1)}`);
    return shape(
      "rect",
      { x: (bucket - first) * width, y: 19 - height, width: width * 0.9, height, fill: "var(--kernel)" },
      title,
    );
  });
  return shape(
    "svg",
    { width: 120, height: 32, role: "img", "aria-label": `Durations from ${edge(first)} to ${edge(last + 1)}` },
    ...bars,
    shape("text", { y: 30, "font-size": 10 }, `${edge(first)} – ${edge(last + 1)}`),
  );
}

/** Integer ticks that span all values, and a map from value to position. @type {(values: number[], start: number, end: number) => [number[], (value: number) => number]} */
export function axis(values, start, end) {
  const [low, high] = [Math.ceil(Math.min(...values)) - 1, Math.floor(Math.max(...values)) + 1];
  return [
    Array.from({ length: high - low + 1 }, (_, step) => low + step),
    (value) => start + ((value - low) / (high - low)) * (end - start),
  ];
}

/** A colour and a mark for each direction. */
const SERIES = [
  ["transfer", "●"],
  ["wait", "■"],
  ["kernel", "▲"],
  ["range", "◆"],
  ["failed", "✚"],
];

/** Both axes are logarithmic. @type {(classes: SizeClass[]) => HTMLElement} */
export function bandwidth(classes) {
  const size = (/** @type {SizeClass} */ it) => Math.log2(it.bytes / it.count) / 2;
  const speed = (/** @type {SizeClass} */ it) => Math.log10(it.bytes / it.total_ns);
  const [[columns, x], [lines, y]] = [axis(classes.map(size), 90, 740), axis(classes.map(speed), 190, 30)];
  const grid = (/** @type {string} */ d) => shape("path", { d, stroke: "var(--line)" });
  const series = [...Map.groupBy(classes, (it) => it.direction)].flatMap(([direction, points], index) => {
    const [colour, mark] = SERIES[index % SERIES.length];
    const paint = `var(--${colour})`;
    const dot = (/** @type {SizeClass} */ it) =>
      shape(
        "text",
        { x: x(size(it)), y: y(speed(it)) + 4, fill: paint, "text-anchor": "middle", "font-size": 13 },
        mark,
        shape(
          "title",
          {},
          `${counted(it.count, "transfer")} of about ${bytes(it.bytes / it.count)}: ${rate(it.bytes / it.total_ns)}`,
        ),
      );
    return [
      shape("polyline", {
        points: points.map((it) => `${x(size(it))},${y(speed(it))}`).join(" "),
        fill: "none",
        stroke: paint,
      }),
      ...points.map(dot),
      shape("text", { x: 770, y: 40 + 18 * index }, shape("tspan", { fill: paint }, mark), ` ${direction}`),
    ];
  });
  const chart = shape(
    "svg",
    { width: 900, viewBox: "0 0 900 215", role: "img", "aria-label": "Bandwidth against size" },
    shape("text", { x: 90, y: 20 }, "Bandwidth against size"),
    ...columns.flatMap((step) => [
      grid(`M${x(step)} 30V190`),
      shape("text", { x: x(step), y: 206, "text-anchor": "middle" }, step < 0 ? "" : bytes(4 ** step)),
    ]),
    ...lines.flatMap((step) => [
      grid(`M90 ${y(step)}H740`),
      shape("text", { x: 82, y: y(step) + 4, "text-anchor": "end" }, rate(10 ** step)),
    ]),
    ...series,
  );
  // On a narrow screen the chart scrolls instead of shrinking.
  const frame = element("div", "wide", chart);
  frame.tabIndex = 0;
  return frame;
}

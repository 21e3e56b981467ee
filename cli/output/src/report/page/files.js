// The user's source files, with each line's cost beside it.

import { element, link, section } from "page/dom";
import { listing } from "page/listing";
import { split, toPlace } from "page/places";
import { duration } from "page/units";

/** Host code that takes this share of its file's costliest line gets a remark. */
const NOTABLE = 0.1;

/** @param {string} text As `file:line in function`, or a module and an offset. @returns {HTMLElement} */
export function toLine(text) {
  const [, path = "", line = "", rest = ""] = text.match(/^(.*):(\d+)( in .*)?$/s) ?? [];
  const place = path ? toPlace(`${path.split("/").at(-1)}:${line}`, `${path}:${line}`) : element("span", "", text);
  place.title = text;
  return element("span", "", place, rest);
}

/** Where a row of the critical path is. Host code lies between two calls. @type {(row: Pick<PathRow, "location" | "place" | "after">) => HTMLElement} */
export function toLines({ location, place, after }) {
  if (!after || !location) return element("span", "", "at ", toLine(location ?? place));
  return after === location
    ? element("span", "", "between the calls at ", toLine(location))
    : element("span", "", "between ", toLine(after), " and ", toLine(location));
}

/** @type {(file: SourceFile, seek: (place: string) => void) => Listing} */
function describe({ path, text, lines }, seek) {
  const notable = Object.keys(lines).map(Number);
  /** @type {(key: "path_ns" | "host_ns" | "device_ns" | "waiting_ns") => (line: number) => string} */
  const time = (key) => (line) => (lines[line]?.[key] ? duration(lines[line][key]) : "");
  const weight = (/** @type {number} */ line) => (lines[line]?.path_ns ?? 0) + (lines[line]?.host_ns ?? 0);
  const most = notable.reduce((most, line) => Math.max(most, weight(line)), 1);
  const stretches = notable.flatMap((line) =>
    (lines[line]?.host_since ?? []).map(([after, total]) => ({ line, after, total })),
  );
  const slow = stretches.filter((it) => it.total >= NOTABLE * most);
  // The remark stands where the host code begins, if that is in this file.
  const remarks = Map.groupBy(slow, ({ line, after }) => {
    const [file, since] = split(after ?? "");
    return file === path ? since : line;
  });
  const remark = (/** @type {typeof slow[0]} */ { line, after, total }) =>
    element(
      "p",
      "note",
      `${duration(total)} of the critical path are host code `,
      toLines({ location: `${path}:${line}`, place: "", after }),
    );
  return {
    source: text?.trimEnd().split("\n") ?? [],
    notable,
    weight,
    columns: [
      ["Host code before", time("host_ns")],
      ["On the path", time("path_ns")],
      ["On devices", time("device_ns")],
      ["Waiting", time("waiting_ns")],
    ],
    number: (line) => link(`${line}`, () => seek(`${path}:${line}`)),
    remarks: (line) => remarks.get(line)?.map(remark) ?? [],
    caveat: text === null ? "The file is gone, has changed since the run, or is too large." : undefined,
  };
}

/** @param {SourceFile[]} files @param {(place: string) => void} seek Leads to a line's calls. @returns {HTMLElement[]} */
export function sourceFiles(files, seek) {
  const folds = files.map((file) => listing(file.path, file.path, () => describe(file, seek)));
  folds[0]?.toggleAttribute("open");
  const remark =
    "A bar is the line's time on the critical path, with the host code before it. A line's number leads to its calls in the timeline.";
  return folds.length ? [section("Source", element("p", "quiet", remark), ...folds)] : [];
}

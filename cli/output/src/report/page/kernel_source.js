// The source of a kernel, in which each `kernel_location` is a line.

import { listing } from "page/listing";
import { split, toPlace } from "page/places";

/** @typedef {{kernel_location: string, source?: string | null}} KnownLine */

/**
 * The lines of the file that a location names. A `#line` can give a file any name and numbers, so a file
 * counts only if it has the text of every line whose text is known.
 * @type {(name: string, known: Map<number, string>, files: KernelFile[]) => string[] | undefined}
 */
function find(name, known, files) {
  const named = files.filter((it) => it.name === name || it.name.endsWith(`/${name}`));
  const fits = (/** @type {string[]} */ lines) => [...known].every(([at, it]) => lines[at - 1]?.trim() === it.trim());
  return [...named, ...(known.size ? files : [])].map((it) => it.text.trimEnd().split("\n")).find(fits);
}

/** @type {(owner: string, location: string) => HTMLElement} */
export const toKernelLine = (owner, location) => toPlace(location, `${owner}/${location}`);

/**
 * An open listing for each file that has one of `lines`, in their order. `owner` tells it from other
 * listings of the same file. `describe` gets a function that gives the location of a line.
 * @type {(owner: string, files: KernelFile[], lines: KnownLine[], describe: (at: (line: number) => string) => Partial<Listing>) => HTMLElement[]}
 */
export function kernelSource(owner, files, lines, describe) {
  return [...Map.groupBy(lines, (it) => split(it.kernel_location)[0])].map(([name, own]) => {
    const number = (/** @type {KnownLine} */ it) => split(it.kernel_location)[1];
    const fold = listing(name, `${owner}/${name}`, () => {
      const known = new Map(own.filter((it) => it.source).map((it) => [number(it), it.source ?? ""]));
      const whole = find(name, known, files);
      const source = whole ?? [];
      if (!whole) for (const [line, text] of known) source[line - 1] = text;
      const caveat = whole
        ? undefined
        : "Only these lines are shown, since no recorded file has them at these numbers.";
      const notable = [...new Set(own.map(number))];
      return { source, notable, columns: [], caveat, ...describe((line) => `${name}:${line}`) };
    });
    fold.toggleAttribute("open");
    return fold;
  });
}

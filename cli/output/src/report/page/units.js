// Formats numbers in human-readable units, as the cltrace command does.

/** @type {(value: number, step: number, units: string[]) => string} */
function scaled(value, step, units) {
  let unit = 0;
  while (value / step ** unit >= 999.5 && unit + 1 < units.length) unit += 1;
  const shown = value / step ** unit;
  const decimals = unit === 0 || shown >= 99.95 ? 0 : shown >= 9.995 ? 1 : 2;
  return `${shown.toFixed(decimals)} ${units[unit]}`;
}

/** @type {(nanoseconds: number) => string} */
export const duration = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);

/** @type {(number: number) => string} */
export const bytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @type {(share: number) => string} */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @type {(number: number) => string} */
export const count = (number) => number.toLocaleString("en");

/** Three digits, with a letter for the thousands. @type {(number: number) => string} */
export const short = (number) => scaled(number, 1000, ["", "k", "M", "G", "T", "P", "E"]).replace(" ", "");

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) =>
  `${count(number)} ${noun}${number === 1 ? "" : /[sh]$/.test(noun) ? "es" : "s"}`;

/** @type {(gigabytesPerSecond: number) => string} */
export const rate = (gigabytesPerSecond) => `${Number(gigabytesPerSecond.toPrecision(3))} GB/s`;

/** Formats a time on the axis, with enough digits to resolve `step`. @type {(time: number, step?: number) => string} */
export function moment(time, step = 1) {
  const decimals = Math.max(0, Math.min(9, 9 - Math.floor(Math.log10(step))));
  return `${(time / 1e9).toFixed(decimals)} s`;
}

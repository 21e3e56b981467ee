// What `sanitize` has found within kernels, each fault at its line of the source.

import { element, prose, section } from "page/dom";
import { kernelSource, toKernelLine } from "page/kernel_source";
import { counted } from "page/units";

/** Which launch and work-item had a fault, and by which calls it got there. @type {(finding: Finding) => import("page/dom").Child[][]} */
export const circumstances = ({ kernel = "", launch, kernel_callers, work_item }) => [
  ...(kernel_callers ?? []).map((it) => ["from ", toKernelLine(kernel, it.kernel_location), ` in ${it.function}`]),
  [`in launch ${launch} of `, element("code", "", kernel), work_item && `, work-item (${work_item.join(", ")})`],
];

/** @type {(finding: Finding, links: Links) => HTMLElement} */
function fault(finding, links) {
  const { severity, rule, message, count, call, location, module_offset, help } = finding;
  const remarks = [
    ...circumstances(finding),
    ["launched at ", links.toLine(location ?? module_offset), count > 1 && `; it occurred ${counted(count, "time")}`],
    [help && prose(`Help: ${help}`)],
  ];
  return element(
    "div",
    severity === "error" ? "alarm" : "note",
    element("span", `severity ${severity}`, `${severity} `),
    links.toCall(call, rule),
    " ",
    prose(message),
    ...remarks.map((parts) => element("p", "quiet", ...parts)),
  );
}

/** Nothing for a run that was not under `sanitize`. @type {(run: Run, links: Links) => HTMLElement[]} */
export function faults({ sanitized, findings, kernel_files }, links) {
  if (sanitized === null) return [];
  const all = findings.filter((it) => it.kernel !== undefined);
  const kernels = [...Map.groupBy(all, (it) => it.kernel ?? "")].flatMap(([kernel, own]) => {
    const lines = own.flatMap(({ kernel_location, kernel_source, kernel_callers }) =>
      kernel_location ? [{ kernel_location, source: kernel_source }, ...(kernel_callers ?? [])] : [],
    );
    const files = Object.hasOwn(kernel_files, kernel) ? kernel_files[kernel] : [];
    const listings = kernelSource(kernel, files, lines, (at) => ({
      remarks: (line) => own.filter((it) => it.kernel_location === at(line)).map((it) => fault(it, links)),
    }));
    const placeless = own.filter((it) => !it.kernel_location).map((it) => fault(it, links));
    return [element("h3", "", `Kernel ${kernel}`), ...placeless, ...listings];
  });
  const made = section(
    "Faults",
    element("p", "", prose(`${all.length ? "" : "No fault was found in what was checked. "}The run ${sanitized}.`)),
    element(
      "p",
      "quiet",
      "The times on this page include the checks. To see why the application is slow, use cltrace run.",
    ),
    ...kernels,
  );
  made.classList.add("apart");
  return [made];
}

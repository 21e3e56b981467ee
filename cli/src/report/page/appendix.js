// The programs with their builds, and the processes with their command lines.

import { element, folded, section } from "page/dom";
import { counted } from "page/units";

/** @type {(source: Source) => HTMLElement} */
function program({ program, pid, kernels, text, builds }) {
  const names =
    kernels.length > 6 ? `${kernels.slice(0, 6).join(", ")} and ${kernels.length - 6} more` : kernels.join(", ");
  const lines = text?.trimEnd().split("\n") ?? [];
  const size = text === null ? "from IL, a binary or linking" : counted(lines.length, "line");
  const hasLog = builds.some((build) => build.log);
  return folded(
    `${program} of process ${pid}${names && `: ${names}`} (${size}${hasLog ? ", with a build log" : ""})`,
    () => [
      ...builds.flatMap(({ options, log }) => [
        element("p", "quiet", options ? "Built with " : "Built without options", element("code", "", options)),
        log && element("pre", "", log),
      ]),
      text &&
        element(
          "div",
          "listing",
          element("pre", "", lines.map((_, index) => index + 1).join("\n")),
          element("pre", "", lines.join("\n")),
        ),
    ],
  );
}

/** @type {(run: Run) => HTMLElement[]} */
export function appendix({ sources, processes, traces }) {
  const cut =
    sources.is_cut &&
    element(
      "p",
      "note",
      "Not all had room here. For the rest: ",
      element("code", "", `cltrace extract ${traces} -o programs`),
    );
  const described = processes.map((it) =>
    folded(`${it.program}, process ${it.pid}${it.rank === null ? "" : `, rank ${it.rank}`}`, () => [
      element("pre", "", it.text),
    ]),
  );
  described[0]?.toggleAttribute("open");
  return [
    (sources.programs.length > 0 || cut) && section("Programs", cut, ...sources.programs.map(program)),
    processes.length > 0 && section("Processes", ...described),
  ].filter((part) => part !== false);
}

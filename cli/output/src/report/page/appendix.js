// The programs with their builds, and the processes with their command lines.

import { block, byId, element, folded, goTo, link, section, unfold } from "page/dom";
import { counted } from "page/units";

/** @type {(build: Source["builds"][0]) => import("page/dom").Child[]} */
const built = ({ options, log }) => [
  element("p", "quiet", options ? "Built with " : "Built without options", element("code", "", options)),
  log && block(log),
];

/** @type {(text: string) => HTMLElement} */
function listing(text) {
  const lines = text.trimEnd().split("\n");
  const numbers = lines.map((_, index) => index + 1).join("\n");
  const made = element("div", "listing", element("pre", "", numbers), element("pre", "", lines.join("\n")));
  made.tabIndex = 0;
  return made;
}

/** @type {(source: Source, index: number) => HTMLElement} */
function program({ program, pid, kernels, text, builds }, index) {
  const names =
    kernels.length > 6 ? `${kernels.slice(0, 6).join(", ")} and ${kernels.length - 6} more` : kernels.join(", ");
  const size = text === null ? "from IL, a binary or linking" : counted(text.trimEnd().split("\n").length, "line");
  const hasLog = builds.some((build) => build.log);
  const title = `${program} of process ${pid}${names && `: ${names}`} (${size}${hasLog ? ", with a build log" : ""})`;
  const made = folded(title, () => [...builds.flatMap(built), text && listing(text)]);
  made.id = `program-${index}`;
  return made;
}

/** A kernel's builds, with links to its source. @type {(sources: Run["sources"], kernel: string) => import("page/dom").Child} */
export function toProgram({ programs, kernels }, kernel) {
  const describe = (/** @type {[number, string]} */ [index, options]) => {
    const { program, text, builds } = programs[index];
    const open = () => {
      const fold = byId(`program-${index}`);
      unfold(fold);
      goTo(fold);
      const [lines, box] = [text?.split("\n") ?? [], fold.querySelector(".listing")];
      const line = lines.findIndex((it) => it.split(/\W+/).includes(kernel));
      box?.scrollTo(0, (box.scrollHeight * (line - 1)) / lines.length);
    };
    return [
      link(`Source, in ${program}`, open),
      ...built(builds.find((it) => it.options === options) ?? { options, log: "" }),
    ];
  };
  return Object.hasOwn(kernels, kernel) && folded("Source and build", () => kernels[kernel].flatMap(describe));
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
    folded(`${it.program}, process ${it.pid}${it.rank === null ? "" : `, rank ${it.rank}`}`, () => [block(it.text)]),
  );
  described[0]?.toggleAttribute("open");
  return [
    (sources.programs.length > 0 || cut) && section("Programs", cut, ...sources.programs.map(program)),
    processes.length > 0 && section("Processes", ...described),
  ].filter((part) => part !== false);
}

// The programs with their builds, and the processes with their command lines.

import { block, element, folded, section, unfold } from "page/dom";
import { listings, toPlace } from "page/places";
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
  listings.set(`program-${index}`, (line) => {
    unfold(made);
    const lines = text?.trimEnd().split("\n") ?? [];
    if (lines[line - 1] === undefined) return made;
    const marked = element("mark", "", lines[line - 1]);
    const [before, after] = [
      [...lines.slice(0, line - 1), ""],
      ["", ...lines.slice(line)],
    ].map((it) => it.join("\n"));
    made.querySelector(".listing pre:last-child")?.replaceChildren(before, marked, after);
    return marked;
  });
  return made;
}

/** The line that defines a kernel. If a macro does that, the first that names it outside comments; else 0. @type {(text: string, kernel: string) => number} */
function lineOf(text, kernel) {
  const code = text.replace(/\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"/g, (it) => it.replace(/[^\n]/g, " "));
  const mentions = [...code.matchAll(/\w+/g)].filter(([word]) => word === kernel).map((it) => it.index);
  const isDefinition = (/** @type {number} */ at) =>
    /\bvoid\b[^;{},]*$/.test(code.slice(Math.max(0, at - 200), at).replace(/\(\(.*?\)\)/gs, "")) &&
    /^\s*\([^;{}]*\{/.test(code.slice(at + kernel.length));
  const at = mentions.find(isDefinition) ?? mentions.at(0);
  return at === undefined ? 0 : code.slice(0, at).split("\n").length;
}

/** A kernel's builds, with links to its source. @type {(sources: Run["sources"], kernel: string) => import("page/dom").Child} */
export function toProgram({ programs, kernels }, kernel) {
  const describe = (/** @type {[number, string, string]} */ [index, options, own]) => {
    const { program, text, builds } = programs[index];
    return [
      toPlace(`Source, in ${own}`, `program-${index}:${lineOf(text ?? "", kernel)}`),
      own !== program && element("p", "quiet", `It has the same code as ${program}.`),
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

// Unpacks the data, and builds the page.

import { appendix } from "page/appendix";
import { byId, element } from "page/dom";
import { alarms, overview } from "page/overview";
import { tables } from "page/tables";
import { Timeline } from "page/timeline";

/** @type {() => Promise<[Run, TimelineData]>} */
function unpack() {
  const packed = Uint8Array.from(atob(byId("data").textContent ?? ""), (character) => character.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const [run, data] = await unpack();
const title = run.command_line ?? run.traces;
const began =
  run.started_unix_ms && `${new Date(run.started_unix_ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
document.title = `${title.slice(0, 80)} · cltrace`;
byId("command").textContent = title;
byId("origin").textContent = [began, run.processes[0]?.host, `cltrace ${run.release}`].filter(Boolean).join(" · ");

byId("timeline").hidden = data.slices.length === 0;
const timeline = new Timeline(run, data);
byId("alarms").append(...alarms(run, timeline));
byId("overview").append(...overview(run, timeline));
byId("tables").append(...tables(run, timeline), ...appendix(run));
for (const part of document.querySelectorAll("section:not([hidden])")) {
  const anchor = element("a", "", part.querySelector("h2")?.textContent);
  anchor.href = `#${part.id}`;
  byId("sections").append(anchor);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => timeline.restyle());
byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  timeline.restyle();
});
document.body.dataset.ready = "";

// Unpacks the data, and builds the page.

import { Address } from "page/address";
import { appendix } from "page/appendix";
import { byId, element } from "page/dom";
import { Files } from "page/files";
import { alarms, overview } from "page/overview";
import { tables } from "page/tables";
import { inflate } from "page/tiles";
import { Timeline } from "page/timeline";

/** @type {[Run, TimelineData]} */
const [run, data] = await inflate(byId("data").textContent ?? "", "gzip").json();
const title = run.command_line ?? run.traces;
const began =
  run.started_unix_ms && `${new Date(run.started_unix_ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
document.title = `${title.slice(0, 80)} · cltrace`;
byId("command").textContent = title;
byId("origin").textContent = [began, run.processes[0]?.host, `cltrace ${run.release}`].filter(Boolean).join(" · ");

byId("timeline").hidden = data.slices.length === 0;
const files = new Files(run.files, (place) => timeline.search.seek(place));
/** @type {Timeline} */
const timeline = new Timeline(run, data, files);
const address = new Address(timeline);
byId("alarms").append(...alarms(run, timeline));
byId("overview").append(...overview(run, timeline));
byId("tables").append(...tables(run, timeline), ...files.section(), ...appendix(run));
for (const part of document.querySelectorAll("section:not([hidden])")) {
  const anchor = element("a", "", part.querySelector("h2")?.textContent);
  anchor.href = `#${part.id}`;
  byId("sections").append(anchor);
}
const bar = byId("sections");
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
await address.follow();

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => timeline.restyle());
byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  timeline.restyle();
});
document.body.dataset.ready = "";

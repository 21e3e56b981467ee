// Unpacks the data, and builds the page.

import { Address } from "page/address";
import { appendix } from "page/appendix";
import { byId, element, prose } from "page/dom";
import { faults } from "page/faults";
import { sourceFiles } from "page/files";
import { kernelPage } from "page/kernel_page";
import { alarms, overview } from "page/overview";
import { tables } from "page/tables";
import { followTheme } from "page/theme";
import { inflate } from "page/tiles";
import { Timeline } from "page/timeline";

/** @type {(title: string, origin: import("page/dom").Child[]) => void} */
function showHeading(title, origin) {
  document.title = `${title.slice(0, 80)} · cltrace`;
  byId("command").textContent = title;
  byId("origin").textContent = origin.filter(Boolean).join(" · ");
}

/** @type {(run: Run, data: TimelineData) => Timeline} */
function showRun(run, data) {
  const began = run.started_unix_ms && new Date(run.started_unix_ms).toISOString().slice(0, 19).replace("T", " ");
  const origin = [began ? `${began} UTC` : null, run.processes[0]?.host, `cltrace ${run.release}`];
  showHeading(run.command_line ?? run.traces, origin);
  byId("timeline").hidden = data.slices.length === 0;
  const timeline = new Timeline(run, data);
  // The listings come first, so that the rest can link to their lines.
  const files = sourceFiles(run.files, (place) => timeline.search.seek(place));
  const [inKernels, programs] = [faults(run, timeline), appendix(run)];
  if (run.window) byId("alarms").append(element("p", "note window", prose(`This page covers only ${run.window}.`)));
  byId("alarms").append(...alarms(run, timeline));
  byId("overview").append(...overview(run, inKernels, timeline));
  byId("tables").append(...tables(run, timeline), ...files, ...programs);
  return timeline;
}

/** @type {[Run, TimelineData] | [KernelPage]} */
const data = await inflate(byId("data").textContent ?? "", "gzip").json();
const timeline = data.length === 2 ? showRun(...data) : null;
if (data.length === 1) {
  showHeading(data[0].title, [`cltrace ${data[0].release}`]);
  byId("tables").append(...kernelPage(data[0]));
}
const bar = byId("sections");
for (const part of document.querySelectorAll("section:not([hidden])")) {
  const anchor = element("a", "", part.querySelector("h2")?.textContent);
  anchor.href = `#${part.id}`;
  bar.append(anchor);
}
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
followTheme(() => timeline?.restyle());
await new Address(timeline).follow();
document.body.dataset.ready = "";

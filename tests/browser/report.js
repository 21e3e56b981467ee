// Drives a report in headless Chromium: node report.js SCENARIO PAGE [ARGUMENT]. tests/e2e/reports.rs
// makes the pages.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { argument, column, file, has, open, page, picture, run, text, view } from "./page.js";

const scenarios = {
  async zooms() {
    const whole = await picture();
    assert.equal(await view(), null);
    await page.keyboard.press("w");
    assert.equal(await view(), null);
    await page.locator("canvas").focus();
    for (const key of "www") await page.keyboard.press(key);
    const near = await view();
    assert.notEqual(await picture(), whole);
    await page.keyboard.press("d");
    assert.ok(Math.abs((await view()).from - near.from - 0.15 * near.length) < 2);

    await page.locator("canvas").click({ position: { x: 500, y: 10 } });
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -500);
    await page.keyboard.up("Control");
    await page.waitForFunction(
      (before) => !document.getElementById("convert").textContent.includes(before),
      `--until ${near.from + near.length}`,
    );
    await picture();
    const nearer = await view();
    assert.ok(nearer.length < near.length / 2);
    const box = await page.locator("canvas").boundingBox();
    await page.mouse.down();
    await page.mouse.move(box.x + 700, box.y + 10);
    await page.mouse.up();
    assert.ok((await view()).from < nearer.from && Math.abs((await view()).length - nearer.length) < 3);
    await page.keyboard.press("0");
    assert.equal(await picture(), whole);
    await page.click("#theme");
    assert.notEqual(await picture(), whole);
  },

  async selects() {
    await page.click("#transfers td .link");
    await has("#details h3", "read buffer");
    await has("#details", "k (event#");
    await has("#details", "k (before it on queue#1)");
    await page.click("#details dd .link:text-is('k')");
    for (const words of ["k(n=", "out=buffer#1", argument, "Queued", "Submitted", "Start", "End"])
      await has("#details", words);

    // The launch is now in the middle, below the heading, two rows of ranges and the thread.
    const described = await text("#details");
    await page.keyboard.press("Escape");
    await has("#details", "Select a call");
    const { width } = await page.locator("canvas").boundingBox();
    await page.locator("canvas").click({ position: { x: (180 + width) / 2, y: 24 + 4.5 * 22 } });
    assert.equal(await text("#details"), described);
    await page.click("#details dt:text('Enqueued by') + dd .link");
    await has("#details h3", "clEnqueueNDRangeKernel");

    await page.click("#zoom-all");
    await page.fill("#search", "CLRELEASEEVENT");
    await has("#matches", "20 matches");
    await page.keyboard.press("Enter");
    await has("#details", "event=event#1)");
    await page.keyboard.press("Shift+Enter");
    await has("#details", "event=event#20)");
    await has("#matches", "20 of 20");
    await page.keyboard.press("Escape");
    assert.equal(await text("#matches"), "");
    await page.click("#ranges td .link:text('step')");
    await has("#details h3", "step");
  },

  async waits() {
    const open = async (words) => {
      await page.click("#zoom-all");
      await page.fill("#search", words);
      await page.keyboard.press("Shift+Enter");
    };
    await open("over 2");
    await has("#details", "barrier (before it on queue#2)");
    await open("over 1");
    for (const words of ["clSetUserEventStatus (event#20)", "and 4 more, which"]) await has("#details", words);
    await open("CL_INVALID_WORK_DIMENSION");
    await has("#details", "CL_INVALID_WORK_DIMENSION");
    assert.doesNotMatch(await text("#details"), /waited for/i);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await has("#details", "Select a call");
  },

  async hostWaits() {
    for (const [call, link] of [
      ["clWaitForEvents", "k (event#1)"],
      ["clFinish", "read buffer (the last on queue#2)"],
    ]) {
      await page.click("#zoom-all");
      await page.fill("#search", call);
      await page.keyboard.press("Enter");
      await has("#details", link);
    }
  },

  async sorts() {
    await page.click("#functions th:has-text('Calls')");
    const counts = (await column("functions", 2)).map(Number);
    assert.deepEqual(
      counts,
      [...counts].sort((a, b) => b - a),
    );
    assert.deepEqual([counts[0], counts.at(-1)], [21, 1]);
    await page.click("#functions th:has-text('Calls')");
    assert.deepEqual((await column("functions", 2)).map(Number), counts.reverse());
    await page.click("#functions th:has-text('Function')");
    assert.equal((await column("functions", 1))[0], "clBuildProgram");
  },

  async crashed() {
    await has("#alarms", "was killed by SIGSEGV");
    await has("#overview .card:has-text('Host time')", "clBuildProgram");
    await page.click("#overview .link:text('died-in-call')");
    await has("#details h3", "clBuildProgram");
    await has("#details", "never returned");
    assert.notEqual(await view(), null);
  },

  async failedBuild() {
    await page.click("#findings .link:text('build-failed')");
    await has("#details", "CL_BUILD_PROGRAM_FAILURE");
    await page.click("#programs summary:has-text('with a build log')");
    await page.waitForSelector("#programs .listing");
    await has("#programs details[open]", "error");
    await has("#programs details[open] .listing", "kernel void");
  },

  async hostile() {
    await page.click("#kernels td .link");
    await page.click("#programs summary");
    await page.waitForSelector("#programs .listing");
    for (const place of ["#command", "#overview", "#kernels", "#details", "#programs", "#processes", "#convert"])
      await has(place, argument);
    assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 4]);
  },

  async large() {
    await has("#omitted", "This trace is large");
    await has("#overview", argument);
    await page.fill("#search", "CL_INVALID_ARG_SIZE");
    await has("#matches", "1 match");
    await page.keyboard.press("Enter");
    await has("#details h3", "clSetKernelArg");

    // Every call is there, although the page has the arguments of few.
    await page.fill("#search", "clSetKernelArg");
    await has("#matches", "300,001 matches");
    await page.keyboard.press("Enter");
    await has("#matches", "150,002 of 300,001");
    await has("#details", "setup.h:");
    await page.click("#zoom-all");
    await page.locator("canvas").press("Enter");
    await has("#details", "300,001 ×");
    await page.click("#details .link:text('clSetKernelArg')");
    await has("#details h3", "clSetKernelArg");

    // Zoomed out, the row of the shorter calls is lit where they match, and only then.
    const lit = async (words) => {
      await page.click("#zoom-all");
      await page.fill("#search", words);
      await picture();
      return page.evaluate(() => {
        const canvas = document.querySelector("canvas");
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(180, 24 + 2.5 * 22, canvas.width - 180, 1);
        return data.filter((red, at) => at % 4 === 0 && red === 0xa9 && data[at + 3] === 255).length;
      });
    };
    assert.ok((await lit("clSetKernelArg")) > 0);
    assert.equal(await lit("clBuildProgram"), 0);

    // The keys step from one tile into another that is out of view.
    const [last, next] = await page.evaluate(async () => {
      const { inflate, Tiles } = await import("page/tiles");
      const tiles = new Tiles((await inflate(document.getElementById("data").textContent, "gzip").json())[1]);
      return [(await tiles.load([tiles.all[0]])).at(-1), (await tiles.load([tiles.all[1]]))[0]];
    });
    const select = (it) => `select=${it.track}_${it.start}_${it.call}`;
    await open(file, `#section=timeline&view=${last.start - 100}_${last.start}&${select(last)}`);
    await page.keyboard.press("]");
    await page.waitForURL((url) => url.hash.includes(select(next)));
  },

  async answers() {
    for (const words of ["is bound by", "start-up", "steady", "Estimated saving"]) await has(".answer", words);
    for (const part of ["#overview", "#findings", "#kernels"]) assert.doesNotMatch(await text(part), /`/);
    await page.click(".answer .phase .link:text('steady')");
    await has("#details", "Kernels");
    const plain = await picture();
    await page.check("#show-path");
    assert.notEqual(await picture(), plain);
    await page.locator("canvas").press("ArrowDown");
    await has("#details", "critical path");

    for (const closed of await page.$$("#source details:not([open]) summary")) await closed.click();
    await page.click(`#source .costly:has-text('${argument}') .link`);
    await has("#matches", " of ");
    await page.click("#details dt:text('Called at') + dd .link");
    await has("#source tr:focus", argument);
    await page.click("#kernels summary");
    await page.click("#kernels details .link");
    await has("#programs mark:focus", "kernel void");
  },

  async addressed() {
    await page.fill("#search", "clReleaseEvent");
    for (const position of [1, 2]) {
      await page.keyboard.press("Enter");
      await has("#matches", `${position} of`);
    }
    await page.click("#copy");
    const before = await view();
    await page.reload();
    await has("#details", "event=event#2)");
    assert.ok(Math.abs((await view()).from - before.from) <= 1);
    assert.equal(await page.inputValue("#search"), "clReleaseEvent");
    await page.goBack();
    await has("#details", "event=event#1)");
    await page.goto(`${pathToFileURL(file).href}#view=9_x&select=%zz&stretch=5_1&section=data`);
    await has("#details", "Select a call");
    assert.equal(await view(), null);
  },

  async job() {
    await has("#overview", "2 ranks");
    assert.deepEqual(
      (await column("ranks", 1)).map((name) => name.slice(0, 6)),
      ["rank 0", "rank 1"],
    );
    await has("#overview", "not in the sample");
    await has("#alarms", argument);
  },

  async occupancy() {
    for (const words of ["65 + ", "scalar", "by registers"]) await has("#kernels tr:has-text('vector65')", words);
    for (const words of ["Advanced Micro Devices", "mock 0", "1.2.3", "OpenCL 3.0"]) await has("#drivers", words);
  },

  async hostCode() {
    await has(".answer ol", "other place");
    const remark = (line) => `#source details[open] tr[data-line='${line}'] + .remark`;
    await has(remark(4), "host code between slow.py:4 and slow.py:8");
    await has(remark(8), "host code between slow.py:8 and slow.py:4");
    await open(argument);
    await has(".verdict", "bound by the host's own code");
  },

  async empty() {
    await has("#overview", "no OpenCL calls");
    assert.equal(await page.locator("canvas").isVisible(), false);
  },
};

await run(scenarios);

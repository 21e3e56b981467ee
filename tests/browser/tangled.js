// Drives the reports of programs/tangled.c: two runs that crash, and one alone that does not.
// The argument has the lines around its slow host code.

import assert from "node:assert/strict";
import { argument, has, inspect, isInSight, open, page, run, text, view } from "./page.js";

const [before, after] = argument.split(",");
const hasFocus = (selector) => page.waitForSelector(`${selector}:focus`);

async function firstScreen() {
  assert.match(await text("#overview .brief"), /died-in-call/);
  assert.match(await text(".phase:has(.link:text('steady'))"), /\d+ steps, median [\d.]+ .s/);
  assert.match(await text(".answer h3:text('Marked ranges') + .phase"), /step\s*[\d.]+ ms\s*24 times, median/);
  await has("#path", `between tangled.c:${before} and tangled.c:${after}`);
  assert.ok((await page.locator(".caveats li").count()) > 0);
  await page.click("nav a:text('Path')");
  await hasFocus("section#path");
}

async function links() {
  await page.click(".tiles .link:text('12 failed')");
  await has("#details", "CL_INVALID_KERNEL");
  await page.click("#functions tr:has-text('clFinish') .link:text-is('4')");
  await has("#details", "CL_INVALID_COMMAND_QUEUE");

  assert.doesNotMatch(await text("#transfers"), /GB\/s/);
  await page.click("#transfers td .link:text-is('map')");
  await has("#details", "4.00 KiB");
  assert.doesNotMatch(await text("#details"), /GB\/s/);

  await page.click("#functions .link:text('clWaitForEvents')");
  await has("#details dt:text('Waited for') + dd > div > div", "event#21");

  await page.click("#zoom-all");
  await page.locator("canvas").press("Enter");
  await page.click("#details summary:has-text('more')");
  await page.click("#details details .link:text('clRetainEvent')");
  await has("#details h3", "clRetainEvent");

  const kernel = page.locator("#kernels tr:has(.link:text-is('two'))");
  await kernel.locator("summary").click();
  await kernel.locator("details .link").click();
  await has("#programs mark:focus", "/* here */");
  assert.ok(await isInSight("#programs mark"));
}

async function source() {
  await open("alone.html");
  await has(".answer ol", `twice as fast between tangled.c:${before} and tangled.c:${after}`);
  const line = (number) => `#source details[open] tr[data-line='${number}']`;
  await has("#source details[open]", `The costliest is line ${after}`);
  await has(`${line(after)}.costliest [data-title='Host code before']`, "24.0 ms");
  await has(`${line(before)} + .remark`, "24.0 ms of the critical path are host code");

  const link = `#path tr:has-text('host code') .link:text('tangled.c:${before}') >> nth=0`;
  await page.click(link);
  await hasFocus(`${line(before)}[aria-current]`);
  await page.reload();
  await hasFocus(`${line(before)}[aria-current]`);
  assert.ok(await isInSight(line(before)));
  await page.goBack();
  await page.waitForSelector("[aria-current]", { state: "detached" });
  assert.ok(await isInSight(link));

  await page.locator(`${line(after)} .link`).press("Enter");
  await hasFocus("canvas");
  await has("#details h3", "clFinish");
}

async function rows() {
  await open("page.html");
  await page.click("#zoom-all");
  // With nothing selected, this goes to the last row.
  await page.locator("canvas").press("ArrowUp");
  await has("#details", "longest idle of device#1");
  await page.click("#copy");
  const scrolled = () => page.evaluate(() => document.getElementById("scroller").scrollTop);
  const wanted = await scrolled();
  assert.ok(wanted > 0);
  await page.reload();
  await hasFocus("canvas");
  assert.equal(await scrolled(), wanted);
  assert.equal(await view(), null);
  await page.keyboard.press("w");
  assert.notEqual(await view(), null);

  const found = await page.evaluate(async () => {
    const [{ inflate }, { Slices }, { layOut }] = await Promise.all(
      ["tiles", "slices", "layout"].map((name) => import(`page/${name}`)),
    );
    const [run, data] = await inflate(document.getElementById("data").textContent, "gzip").json();
    const slices = new Slices(run, data);
    return {
      lit: slices.chosen.filter((it) => it.text.includes("over 5000000") && slices.isOnPath(it)).length,
      queues: layOut(run, data, null).flatMap((row) =>
        row.process ? [] : (row.label.match(/^queue#(\d+)/)?.[1] ?? []),
      ),
    };
  });
  assert.deepEqual(found, { lit: 1, queues: Array.from({ length: 13 }, (_, index) => `${index + 1}`) });
}

async function theme() {
  await page.click("#theme");
  await page.reload();
  await page.waitForSelector("body[data-ready]");
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
}

async function windows() {
  await open("window.html");
  await has(".window", "range step, from ");
  await has(".tiles", "Device busy, this window");
  assert.notEqual(await view(), null);
  await open("late.html");
  await has(".window", "begins after the run's end");
  await has("#overview", "This window has no OpenCL calls");
  assert.doesNotMatch(await text("#overview"), /made none/);
}

await run({
  async all() {
    for (const part of [firstScreen, links, source, rows, theme, inspect, windows]) await part();
  },
});

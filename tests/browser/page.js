// Starts headless Chromium, and has what the scenarios share. Any console message or request is a failure.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { violations } from "./accessibility.js";

export const [scenario, file, argument] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-background-networking"],
});
export const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true });
const complaints = [];
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.stack));
page.on("dialog", (dialog) => complaints.push(dialog.message()));
page.on(
  "request",
  (request) => request.url().startsWith("data:") || request.isNavigationRequest() || complaints.push(request.url()),
);

export const text = (selector) => page.locator(selector).first().innerText();
/** Tiles are decoded in the background, so it may take a moment. */
export async function has(selector, words) {
  for (let tries = 0; tries < 200 && !(await text(selector)).includes(words); tries += 1) await page.waitForTimeout(50);
  assert.ok((await text(selector)).includes(words), `${words} is not in: ${await text(selector)}`);
}
export const column = (table, number) => page.locator(`#${table} td:nth-child(${number})`).allInnerTexts();
export const picture = () =>
  page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    return document.querySelector("canvas").toDataURL();
  });

/** The start and the length of the view, as the command for Perfetto has them. Null for all of it. */
export async function view() {
  const times = (await text("#convert")).match(/--since (\d+)ns --until (\d+)ns/);
  return times && { from: Number(times[1]), length: times[2] - times[1] };
}

/** Whether an element is within the window. */
export const isInSight = (selector) =>
  page
    .locator(selector)
    .first()
    .evaluate((it) => {
      const { x, y, height } = it.getBoundingClientRect();
      return it.contains(document.elementFromPoint(x + 5, y + Math.min(5, height / 2)));
    });

/** Opens a page afresh. */
export async function open(name, fragment = "") {
  await page.goto("about:blank");
  await page.goto(pathToFileURL(name).href + fragment);
  await page.waitForSelector("body[data-ready]");
}

/** Checks what must hold for every page. */
export async function inspect() {
  await page.evaluate(axe.source);
  assert.deepEqual(await page.evaluate(violations), []);
  const ids = await page.evaluate(() => [...document.querySelectorAll("[id]")].map((it) => it.id));
  assert.deepEqual(ids, [...new Set(ids)]);
  await page.setViewportSize({ width: 390, height: 800 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than 390");
  for (const cell of await page.locator("#findings .prose").all()) assert.ok((await cell.boundingBox()).width > 200);
  for (const cell of await page.locator("details[open] tr:first-child .code").all())
    assert.ok((await cell.boundingBox()).width > 270);
  await page.setViewportSize({ width: 1280, height: 800 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than 1280");
}

/** Runs the scenario that the command line names. */
export async function run(scenarios) {
  try {
    await open(file);
    await scenarios[scenario]();
    await inspect();
  } finally {
    await browser.close();
    assert.deepEqual(complaints, []);
  }
}

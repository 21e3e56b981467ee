// Opens a report in headless Firefox, and uses each part of it once: node firefox.js PAGE.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import puppeteer from "puppeteer-core";
import { violations } from "./accessibility.js";

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: "/usr/bin/firefox-esr",
  timeout: 120_000,
});
try {
  const [page, complaints] = [await browser.newPage(), []];
  // `waitForFunction` compiles a string in the page, which Firefox 140 refuses under the page's policy.
  const has = async (id, words) => {
    const deadline = Date.now() + 30_000;
    while (!(await page.evaluate((id) => document.getElementById(id).textContent, id)).includes(words)) {
      assert.ok(Date.now() < deadline, `#${id} never had "${words}"`);
      await setTimeout(50);
    }
  };
  page.on("pageerror", (error) => complaints.push(error.message));
  await page.goto(pathToFileURL(process.argv[2]).href);
  await page.waitForSelector("body[data-ready]");
  if (await page.$("#timeline:not([hidden])")) {
    await page.click("#show-path");
    await page.type("#search", "cl\n");
    await has("matches", "1 of ");
    // Firefox 140 returns from `reload` before the new page is there.
    const address = await page.evaluate(() => location.href);
    await page.goto("about:blank");
    await page.goto(address);
    await has("details", "Duration");
    await page.type("canvas", "0\n");
    await has("details", "Calls");
  }
  await page.evaluate(axe.source);
  assert.deepEqual([await page.evaluate(violations), complaints], [[], []]);
} finally {
  await browser.close();
}

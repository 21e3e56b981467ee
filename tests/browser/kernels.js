// Drives the pages of `sanitize`, `profile`, `tune`, a watch and a difference. tests/e2e/kernel_pages.rs makes them.

import assert from "node:assert/strict";
import { argument, has, inspect, isInSight, open, page, run, text } from "./page.js";

await run({
  async sanitized() {
    await has("#faults", "The run checked 5 launches for out-of-bounds");
    await page.click("#overview .brief .link:text('program1.cl:2')");
    await has("#faults tr:focus", "to[at] = value;");
    for (const words of ["out-of-bounds", "in launch 3 of shift, work-item (63, 0, 0)", "launched at sanitized.c:"])
      await has("#faults tr:focus + .remark", words);
    await has("#faults", "kernel void shift");
    assert.doesNotMatch(await text("#faults"), /Only these lines/);
    assert.equal(await page.locator(".answer").count(), 0);
    await page.click("#faults .remark .link:text('program1.cl:6')");
    await has("#faults tr:focus", "put(");
    assert.ok(await isInSight("#faults tr:focus"));
  },

  async profiled() {
    await has("#tables h2", "accesses, launch 1");
    await has(".limits", "global memory");
    assert.match(await page.getAttribute(".roofline", "aria-label"), /operations a second, at [\d.]+ a byte/);
    assert.doesNotMatch(await page.innerHTML(".limits"), /NaN|Infinity|undefined/);
    await has(".limits", "that even an empty launch takes");
    // The slope is the peak that its label gives, however much of the time the launch itself takes.
    const [drawn, stated] = await page.locator(".roofline").evaluate((chart) => {
      const power = (it) => {
        const [, part, digits, unit] = it.textContent.match(/^(1\/)?([\d.]+)(\w?)$/);
        return Math.log10(digits) * (part ? -1 : 1) + 3 * " kMGTP".indexOf(unit || " ");
      };
      const scale = (selector, attribute, shift) => {
        const [one, next] = chart.querySelectorAll(selector);
        const at = (it) => it.getAttribute(attribute) - shift;
        return (place) => power(one) + (place - at(one)) / (at(next) - at(one));
      };
      const [x, y] = chart.querySelector("[stroke-width='2']").getAttribute("d").slice(1).split(/[ L]/);
      const slope = scale("text[x='50']", "y", 4)(y) - scale("text[y='244']", "x", 0)(x);
      return [10 ** (slope - 9), Number(chart.textContent.match(/The slope is ([\d.]+) GB/)[1])];
    });
    assert.ok(Math.abs(drawn / stated - 1) < 0.02, `${drawn} is not ${stated}`);
    await has("#tables", "Machine code for ");
    await page.locator("[data-title='Instructions'] .link").first().click();
    await page.click("tr:focus [data-title='From'] .link");
    await page.waitForSelector("tr:focus [data-title='Instructions']");
    await inspect();

    // A field of a struct of 32 bytes takes eight times the sectors.
    await open(argument);
    await has("#tables", "were counted as sm_90");
    await has("#tables", "Kernels whose counts");
    await page.click("ol .link:text('program1.cl:15')");
    await has("tr:focus", "bodies[i].mass;                    /* <img src=x onerror=alert(1)> */");
    await has("tr:focus [data-title='Sectors']", "1.02k (8.0×)");
    await has("tr:focus + .remark", "uncoalesced");
    assert.doesNotMatch(await text("#tables"), /\\r|Only these lines/);
    assert.deepEqual([await page.locator("img").count(), await page.locator(".costliest .meter").count()], [0, 1]);
  },

  async drawn() {
    await has("#tables", "NaN: 1, at (401,187)");
    await has("figcaption", "NaN is magenta (1 pixel)");
    const pixel = await page.locator("img").evaluate(async (image) => {
      await image.decode();
      const pen = new OffscreenCanvas(640, 480).getContext("2d");
      pen.drawImage(image, 0, 0);
      return [...pen.getImageData(401, 187, 1, 1).data];
    });
    assert.deepEqual(pixel, [255, 0, 255, 255]);
    await has("tr[data-line='16'] + .remark", "those of lit just before this line");
    await has(".file", "kernel void relief");
    await inspect();
    await open(argument);
    assert.deepEqual(await page.locator("figure h3").allInnerTexts(), ["expected", "got", "difference"]);
  },

  async bisected() {
    assert.deepEqual(await page.locator("figure h3").allInnerTexts(), ["expected", "got", "difference"]);
    await has("tr[data-line='5'] + .remark", "the first expression that differs is native_log(x)");
    await has(".file", "barrier(CLK_LOCAL_MEM_FENCE);");
  },

  async tuned() {
    await has(".verdict", "With COST=2, local size 64, it is 2.00 times as fast");
    const rows = (title) => page.locator(`h3:text("${title}") + .wide [data-title='Variant']`).allInnerTexts();
    assert.deepEqual(await rows("original's results"), [
      "COST=2, local size 64",
      "COST=4, local size 64 (the original)",
    ]);
    assert.deepEqual(await rows("Rejected"), ["COST=1, local size 64"]);
  },
});

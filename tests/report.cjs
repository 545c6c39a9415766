// A reader's way through the report that test_report_page.py has made.

const { chromium, expect } = require("@playwright/test");

const { CHROMIUM, HOSTILE, OUTSIDE, PAWMARK_SHOTS } = process.env;

async function read(page) {
  const shows = (selector, text) => expect(page.locator(selector)).toContainText(text);
  const rows = (list) => page.locator(`${list} button.row`);
  await expect(page).toHaveTitle("project · Pawmark");
  await shows("#last-run", "--all was given");
  await expect(page.locator("#savings").getByRole("img")).toHaveCount(3);
  await shows("#findings", `${HOSTILE}unknownFailed 1 of 2 runs`);
  await shows("#gaps", "refundshop.py:12");

  await page.getByRole("searchbox").fill("TEST_TAX ::");
  await rows("#matches").click();
  await expect(rows("#related").filter({ hasText: "shop.py" })).toContainText("tax");
  await rows("#related").filter({ hasText: "shop.py" }).click();
  await shows("#subject-note", "An input of 2 tests");

  await page.getByRole("button", { name: "data/<b>rates.csv" }).click();
  await expect(rows("#related").locator(".name")).toHaveText([HOSTILE]);
  await expect(page.locator("main img, main b")).toHaveCount(0);

  for (const [colorScheme, width] of [
    ["light", 1200],
    ["dark", 360],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    const path = `${PAWMARK_SHOTS}/report-${colorScheme}.png`;
    if (PAWMARK_SHOTS) await page.screenshot({ path, fullPage: true });
  }
}

async function main() {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  try {
    const page = await browser.newPage({ offline: true });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => faults.push(line.text()));
    page.on("request", (it) => it.url().endsWith("/report.html") || faults.push(it.url()));
    await page.goto(`file://${OUTSIDE}/report.html`);
    expect(faults).toEqual([]);
    await read(page);
    expect(faults).toEqual([]);
  } finally {
    await browser.close();
  }
}

main();

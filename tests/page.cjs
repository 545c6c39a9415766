// A tester's way through the page. test_page.py starts the collector, and plays the services.

const { readFileSync, writeFileSync } = require("node:fs");
const { chromium, expect: impatient } = require("@playwright/test");

const { CHROMIUM, COLLECTOR, TOKEN, HOSTILE, OUTSIDE, PAWMARK_SHOTS } = process.env;
const expect = impatient.configure({ timeout: 30_000 });
const DESKTOP = { width: 1200, height: 800 };
const OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1";

let page;
const button = (name) => page.getByRole("button", { name, exact: true });
const shows = (selector, text) => expect(page.locator(selector)).toContainText(text);
const view = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
const rows = (name) => page.getByRole("region", { name, exact: true }).locator(".choice .name");
const upload = (text) =>
  page
    .locator("#file")
    .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

/** Each view must fit a phone. */
async function look(name) {
  const shoot = (kind) =>
    PAWMARK_SHOTS &&
    page.screenshot({ path: `${PAWMARK_SHOTS}/${name}${kind}.png`, fullPage: true });
  await shoot("");
  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(360);
  await shoot("-phone");
  await page.setViewportSize(DESKTOP);
  await page.emulateMedia({ colorScheme: "light" });
}

async function enter() {
  await page.goto(COLLECTOR);
  await page.getByLabel("Token").fill("wröng");
  await page.keyboard.press("Enter");
  await shows("#gate", "does not take that token");
  await look("token");
  await page.goto(`${COLLECTOR}/#token=${TOKEN}`);
  await shows("#test-count", "4 tests");
  expect(page.url()).toBe(`${COLLECTOR}/`);
}

async function keepTheList() {
  await upload("Name;Minutes\nrefund;soon\n");
  await shows("#notice", "row 2: soon is no duration");
  await upload(
    `Title;Steps;Estimate;Description\n${HOSTILE};"Log in\nAsk for a refund";10m;<b>Money</b> comes back\n`,
  );
  await shows("#notice", "Added 1 test.");
  await button("Add a test").click();
  await page.getByLabel("Name", { exact: true }).fill("search");
  await page.keyboard.press("Enter");
  await shows("#adding", "a test has that name already");
  await look("add");
  await page.getByLabel("Name", { exact: true }).fill("needless");
  await page.keyboard.press("Enter");
  await expect(page.locator("#detail h2")).toHaveText("needless");
  await button("Remove").click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await shows("#test-count", "5 tests");
}

async function runByHand() {
  await page.getByRole("link", { name: HOSTILE }).click();
  await shows("#detail", "<b>Money</b> comes back");
  await shows("#detail", "Check these services: mail");
  await look("tests");
  await page.getByLabel("Address for Pawmark").fill("no address");
  await button("Start").click();
  await shows("#detail .error", "Not started");
  await page.getByLabel("Address for Pawmark").clear();
  await button("Start").click();
  await button("Cancel the run").click();
  await shows("#test-list [aria-current]", "Not run");
  await button("Start").click();
  await button("Set-up: Log in").click();
  await shows(".steps [aria-current]", "Set-up from");
  await expect(button("Set-up: Log in")).toBeFocused();

  await page.goto("about:blank");
  await page.goto(COLLECTOR);
  await expect(page.locator(".running h2")).toHaveText(HOSTILE);
  await button("Begin: Ask for a refund").click();
  await page.getByLabel("Another step").fill("Read the mail");
  await page.keyboard.press("Enter");
  await shows(".steps [aria-current]", "Read the mail");
  await button("Copy").click();
  await shows("#notice", "Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    /^baggage: pawmark\.test=\w+$/,
  );

  await page.getByLabel("Note").fill("no mail");
  await page.context().setOffline(true);
  await expect(page.locator("#gone")).toBeVisible();
  await look("gone");
  await page.context().setOffline(false);
  await expect(page.locator("#gone")).toBeHidden();
  await page.keyboard.type(" came");
  await look("run");
  await button("Failed").click();
  await shows("#detail blockquote", "no mail came");
  await shows("#detail", "mail was not connected");
  await look("incomplete");
}

async function forgetAService() {
  await shows("#brief", "mail not connected");
  await view("Services");
  await shows("#service-list", "By baggage");
  await look("services");
  await button("Forget mail").click();
  await page.getByRole("dialog").getByRole("button", { name: "Forget" }).click();
  await expect(page.locator("#brief li")).toHaveText(["shop connected"]);
}

async function prune() {
  await view("Pruning");
  await shows("#proposals", "Crossed by 4 tests");
  await button("Take out open home").click();
  await page.getByLabel("Add a test that is about home").fill("search");
  await page.keyboard.press("Enter");
  await page.getByRole("checkbox", { name: "home" }).check();
  await look("proposals");
  await button("Accept ticked (1)").click();
  await expect(page.locator("#rules .chip")).toHaveText(["search"]);
  await look("rules");
}

async function retest() {
  await view("Retest");
  await look("retest-empty");
  await page.getByLabel("Compare with").fill("no-such-branch");
  await page.keyboard.press("Enter");
  await shows("#retest-error", "has no revision no-such-branch");
  await page.getByLabel("Compare with").clear();
  writeFileSync("shop/app.py", readFileSync("shop/app.py", "utf8").replace("home 1", "home 2"));
  await button("Compare").click();
  await expect(rows("To repeat")).toHaveText(["search", HOSTILE]);
  await expect(rows("Pruned")).toHaveText(["open home", "pay by card", "sort results"]);
  await shows(".tiles", "15 min of 30 min");
  await look("retest");
  for (const format of ["CSV", "JUnit XML"]) {
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      button(`Export ${format}`).click(),
    ]);
    await file.saveAs(`${OUTSIDE}/${file.suggestedFilename()}`);
  }
  await page.getByLabel("Apply pruning rules").uncheck();
  await expect(page.locator("#stale")).toBeVisible();
  await button("Compare").click();
  await expect(rows("To repeat")).toHaveCount(5);

  await button(`Start ${HOSTILE}`).click();
  await page.getByLabel("Note").fill("works now");
  await button("Passed").click();
  await shows("#detail", "The record is complete");
  await view("Retest");
  await shows("#selection", "Since then:Passed");
  await view("Pruning");
  await button("Remove the rule for home").click();
  await shows("#rules", "There are none yet");
  await button("Accept all").click();
  await shows("#rules", "shop/app.py");
}

async function readVerdicts() {
  await view("In vivo");
  await shows("#bindings", "Matches nothing");
  await page.locator(".cause summary").click();
  await shows(".cause summary", `6 times ${HOSTILE}`);
  await expect(page.locator(".cause pre")).toBeVisible();
  await look("invivo");
  await button("Clear").click();
  await page.getByRole("dialog").getByRole("button", { name: "Clear" }).click();
  await expect(page.locator("#no-bindings")).toBeVisible();
}

async function handleMany() {
  await view("Tests");
  await upload(Array.from({ length: 2000 }, (_, number) => `case ${number}\n`).join(""));
  await shows("#test-count", "2,005 tests");
  await expect(page.locator("#test-list li")).toHaveCount(100);
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(page.locator("#test-list li")).toHaveCount(200);
  await look("many");
  await page.getByLabel("Search tests").fill("1999 CASE");
  await expect(page.locator("#test-list .name")).toHaveText(["case 1999"]);
}

async function main() {
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: [OFFLINE] });
  try {
    const permissions = ["clipboard-read", "clipboard-write"];
    page = await browser.newPage({ viewport: DESKTOP, permissions });
    const faults = [];
    const slowCalls = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "console",
      (line) => /Content.Security.Policy/.test(line.text()) && faults.push(line.text()),
    );
    page.on("request", (it) => it.url().includes("/api/retest") && slowCalls.push(it.url()));
    try {
      for (const part of [
        enter,
        keepTheList,
        runByHand,
        forgetAService,
        prune,
        retest,
        readVerdicts,
        handleMany,
      ]) {
        await part();
      }
    } finally {
      for (const fault of faults) console.error(fault);
    }
    expect(faults).toEqual([]);
    expect(slowCalls).toHaveLength(3);
    await expect(page.locator("main img, main b")).toHaveCount(0);
  } finally {
    await browser.close();
  }
}

main();

"""The pages and the Playwright tests of `test_browser.py`."""

SITE = {
    "web/index.html": """
        <!doctype html><meta charset="utf-8"><link rel="stylesheet" href="look.css">
        <link rel="icon" href="data:,"><script>window.inline = () => 1;</script>
        <script src="build/bundle.js"></script><script type="module" src="plain.js"></script>
    """,
    "web/look.css": "body { color: teal; }",
    "web/next.html": '<link rel="icon" href="data:,"><script src="next.js"></script>',
    "web/framed.html": '<script src="framed.js"></script>',
    "web/next.js": """
        function arrive() {
          return "arrived";
        }
        function wave() {
          return "waved";
        }
        function travel(url) {
          location.href = url;
          wave();
        }
    """,
    "web/framed.js": """
        function greet() {
          parent.postMessage("greeted", "*");
        }
        function sulk() {
          return "sulked";
        }
        greet();
    """,
    "web/worker.js": """
        async function toil() {
          postMessage((await fetch("/api/worker")).status);
        }
        function rest() {
          return "rested";
        }
        toil();
    """,
    "web/popup.html": '<script src="popup.js"></script>',
    "web/popup.js": """
        function pop() {
          opener.postMessage("popped", "*");
        }
        pop();
    """,
    "web/plain.js": """
        const flag = "🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾";
        function logIn() {
          return flag;
        }
        function tidy() {
          return "tidied";
        }
        function leave(url) {
          location.href = url;
          tidy();
        }
        function hide() {
          sessionStorage.hidden = "yes";
        }
        function idle() {
          return "idled";
        }
        function heard(source) {
          return new Promise((resolve) => {
            source.onmessage = resolve;
          });
        }
        async function spread(other) {
          await heard((window.worker = new Worker("worker.js")));
          const frame = document.createElement("iframe");
          frame.src = `${other}/framed.html`;
          document.documentElement.append(frame);
          await heard(window);
        }
        async function ask(api) {
          document.cookie = "taste=sweet";
          const put = { method: "PUT", body: "text", headers: { "x-own": "1" } };
          const answers = [
            await fetch("/api/own", { headers: { baggage: "user=ann" } }),
            await fetch(`${api}/api/simple`),
            await fetch(`${api}/api/moved`, put),
          ];
          return answers.map((it) => it.status).join();
        }
        Object.assign(window, { ask, heard, hide, idle, leave, logIn, spread });
    """,
    "src/main.ts": """
        import { Cart, discount } from "./cart";
        const total = (prices: number[]) => {
          return new Cart(prices).total();
        };
        Object.assign(window, { discount, total });
    """,
    "src/cart.ts": """
        export class Cart {
          constructor(private prices: number[]) {
            this.prices.sort();
          }
          total() {
            let sum = 0;
            for (const price of this.prices) sum += price;
            return sum;
          }
        }
        export const discount = (price: number) => price * 0.9;
    """,
}

SPECS = {
    "playwright.config.js": """
        module.exports = {
          testDir: "tests", workers: 2, retries: 1, reporter: "json", outputDir: "build/results",
          projects: [{ name: "desktop" }],
          use: { baseURL: process.env.SITE, launchOptions: JSON.parse(process.env.LAUNCH) },
        };
    """,
    "tests/pages.ts": "export const other = process.env.SITE.replace('127.0.0.1', 'localhost');",
    "tests/shop.spec.ts": """
        import { expect, test } from "@playwright/test";
        import { other } from "./pages";
        test.beforeEach(async ({ page }) => {
          await page.goto("/");
          await page.evaluate("logIn()");
        });
        test("adds", async ({ page }) => {
          await test.step("Set up a price", () => page.evaluate("discount(10)"));
          await test.step("add", async () => expect(await page.evaluate("total([1, 2])")).toBe(3));
        });
        test("travels", async ({ page }) => {
          await page.evaluate("addEventListener('pagehide', hide); leave('next.html')");
          await page.waitForURL("/next.html");
          await page.evaluate(`travel("${other}/next.html")`);
          await page.waitForURL(`${other}/next.html`);
          await page.evaluate("arrive()");
        });
        test("spreads", async ({ page }) => {
          await page.evaluate(`spread("${other}")`);
          expect(await page.evaluate(`ask("${process.env.API}")`)).toBe("200,200,200");
        });
        test("pops up", async ({ page }) => {
          await page.evaluate("idle(); open('popup.html'); heard(window).then(() => 1)");
        });
    """,
    "tests/route.mjs": 'export const route = "/api/direct";',
    "tests/order.json": "{}",
    "tests/api.spec.mjs": """
        import { readFileSync } from "node:fs";
        import { expect, test } from "@playwright/test";
        import { route } from "./route.mjs";
        test.use({ extraHTTPHeaders: { baggage: "user=bob" } });
        test("asks", async ({ request }) => {
          readFileSync("tests/order.json");
          await expect(await request.get(route)).toBeOK();
        });
        test("wobbles", () => expect(test.info().retry).toBe(1));
        test.describe.serial("in turn", () => {
          test("first", () => {});
          test("second", () => test.skip(!process.env.WILLING));
        });
    """,
}

# The page does what a tester would, and waits wherever the test has something to do.
TESTER = {
    "web/tester.html": """
        <!doctype html><link rel="icon" href="data:,"><link rel="stylesheet" href="look.css">
        <script src="build/bundle.js"></script><script type="module" src="plain.js"></script>
        <script type="module">
          logIn();
          await fetch("/api/wait");
          total([1]);
          const other = location.origin.replace("127.0.0.1", "localhost");
          await spread(other);
          await fetch(`/api/asked?${await ask(location.hash.slice(1))}`);
          leave(`${other}/last.html`);
        </script>
    """,
    "web/last.html": """
        <link rel="icon" href="data:,"><script src="next.js"></script>
        <script>
          onload = async () => {
            window.answer = await fetch("/api/closing");
            arrive();
            close();
          };
        </script>
    """,
}

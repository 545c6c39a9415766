import { expect, test } from "@playwright/test";
import { find, follow, sees, startAtHome } from "./steps.mjs";

const lists = (page, names) => expect(page.locator(".products a")).toHaveText(names);

startAtHome();

test("finds a product by part of its name", async ({ page }) => {
  await find(page, "BAS");
  await lists(page, ["Wicker basket"]);
});

test("says when nothing is found", async ({ page }) => {
  await find(page, "catnip");
  await sees(page, "Nothing found");
});

test("narrows to a category", async ({ page }) => {
  await follow(page, "Toys");
  await lists(page, ["Tennis balls", "Squeaky badger"]);
});

test("sorts by price", async ({ page }) => {
  await find(page, "l");
  await follow(page, "Cheapest first");
  await lists(page, ["Tennis balls", "Rope lead", "Reflective harness", "Wool blanket"]);
});

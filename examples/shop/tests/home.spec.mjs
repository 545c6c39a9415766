import { expect, test } from "@playwright/test";
import { enter } from "./steps.mjs";

test("shows the offers", async ({ page }) => {
  await enter(page);
  const offers = ["Reflective harness €24.00", "Wool blanket €40.50"];
  await expect(page.locator(".products li")).toHaveText(offers);
});

test("lists the categories", async ({ page }) => {
  await enter(page);
  await expect(page.locator(".categories li")).toHaveText(["Walking", "Toys", "Sleeping"]);
});

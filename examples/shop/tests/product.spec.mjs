import { test } from "@playwright/test";
import { open, press, sees, startAtHome } from "./steps.mjs";

startAtHome();

test("shows the reduced price", async ({ page }) => {
  await open(page, "Wool blanket");
  await sees(page, "€40.50");
});

test("cannot sell what is sold out", async ({ page }) => {
  await open(page, "Squeaky badger");
  await sees(page, "Sold out");
});

test("shows the mean of the reviews", async ({ page }) => {
  await open(page, "Rope lead");
  await sees(page, "4.5 stars");
});

test("takes a review", async ({ page }) => {
  await open(page, "Tennis balls");
  await Promise.all([page.waitForResponse("**/review?*"), press(page, "Give five stars")]);
  await sees(page, "5.0 stars");
});

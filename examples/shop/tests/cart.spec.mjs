import { test } from "@playwright/test";
import { buy, press, sees, startAtHome } from "./steps.mjs";

startAtHome();

test("takes a product", async ({ page }) => {
  await buy(page, "Rope lead");
  await sees(page, "1 × Rope lead €18.00");
  await sees(page, "Total €18.00");
});

test.describe("with a lead in it", () => {
  test.beforeEach(({ page }) => buy(page, "Rope lead"));

  async function redeem(page, code) {
    await page.getByLabel("Coupon").fill(code);
    await press(page, "Redeem");
  }

  test("takes one more", async ({ page }) => {
    await press(page, "One more");
    await sees(page, "Total €36.00");
  });

  test("can be emptied", async ({ page }) => {
    await press(page, "Remove");
    await sees(page, "Your cart is empty");
  });

  test("takes a coupon", async ({ page }) => {
    await redeem(page, "puppy");
    await sees(page, "Total €16.20");
  });

  test("refuses an unknown coupon", async ({ page }) => {
    await redeem(page, "kitten");
    await sees(page, "No such coupon");
  });
});

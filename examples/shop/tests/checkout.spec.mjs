import { test } from "@playwright/test";
import { buy, follow, press, sees, startAtHome } from "./steps.mjs";

startAtHome();
test.beforeEach(({ page }) => buy(page, "Wicker basket"));

async function sendTo(page, country, postcode) {
  await follow(page, "Check out");
  await page.getByLabel("Country").fill(country);
  await page.getByLabel("Postcode").fill(postcode);
  await press(page, "Show postage");
}

test("gives the postage at home", async ({ page }) => {
  await sendTo(page, "IE", "d02 x285");
  await sees(page, "Postage €6.50");
});

test("gives the postage abroad", async ({ page }) => {
  await sendTo(page, "FR", "75011");
  await sees(page, "Postage €16.50");
});

test("refuses a wrong postcode", async ({ page }) => {
  await sendTo(page, "FR", "7501");
  await sees(page, "Check the postcode");
});

test("places an order and empties the cart", async ({ page }) => {
  await sendTo(page, "IE", "D02 X285");
  await press(page, "Order");
  await sees(page, "Thank you for order");
  await follow(page, "Cart");
  await sees(page, "Your cart is empty");
});

test("tracks the parcel", async ({ page }) => {
  await sendTo(page, "FR", "75011");
  await press(page, "Order");
  await follow(page, "Track the parcel");
  await sees(page, "Arrives in 5 days");
});

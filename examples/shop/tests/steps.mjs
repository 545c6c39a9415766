import { expect, test } from "@playwright/test";

export const sees = (page, text) => expect(page.getByText(text)).toBeVisible();
export const press = (page, name) => page.getByRole("button", { name }).click();
export const follow = (page, name) => page.getByRole("link", { name }).click();

/** As in the scripts of most testers, every test starts on the home page. */
export async function enter(page) {
  await page.goto("/");
  await sees(page, "Welcome");
}

export function startAtHome() {
  test.beforeEach(({ page }) => enter(page));
}

export async function find(page, text) {
  await page.getByLabel("Find").fill(text);
  await press(page, "Search");
  await sees(page, "Results");
}

export async function open(page, product) {
  await find(page, product);
  await follow(page, product);
  await expect(page.getByRole("heading", { name: product })).toBeVisible();
}

export async function buy(page, product) {
  await open(page, product);
  await press(page, "Add to cart");
  await sees(page, "Total");
}

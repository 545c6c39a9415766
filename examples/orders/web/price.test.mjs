import assert from "node:assert/strict";
import { test } from "node:test";
import { price } from "./form.mjs";

test("a price has two decimals", () => {
  assert.equal(price(1250), "€12.50");
});

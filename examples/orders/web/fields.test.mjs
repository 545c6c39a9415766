import assert from "node:assert/strict";
import { test } from "node:test";
import { starredFields } from "./form.mjs";

test("the items are starred", () => {
  assert.ok(starredFields().includes("items"));
});

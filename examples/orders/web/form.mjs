import { readFileSync } from "node:fs";

/** @returns {string[]} */
export function starredFields() {
  return JSON.parse(readFileSync(new URL("../schema/order.json", import.meta.url), "utf8"))
    .required;
}

/** @param {number} cents */
export function price(cents) {
  return `€${(cents / 100).toFixed(2)}`;
}

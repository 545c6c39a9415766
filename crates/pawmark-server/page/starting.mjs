// Starts a tester's run.

import { post } from "./api.mjs";
import { el } from "./dom.mjs";
import { addressOf, refresh } from "./state.mjs";

/** The application's address is the same from test to test, and from day to day. */
const ADDRESS = "address";

export function addressField() {
  const input = el("input", {
    className: "address",
    inputMode: "url",
    placeholder: "http://localhost:8080/",
    spellcheck: false,
    value: localStorage.getItem(ADDRESS) ?? "",
  });
  input.oninput = () => {
    localStorage.setItem(ADDRESS, input.value);
    for (const other of document.querySelectorAll("input.address")) {
      if (other !== input && other instanceof HTMLInputElement) other.value = input.value;
    }
  };
  const label = el("label", "wide", "Address for Pawmark to open in a browser (optional)", input);
  return { label, input };
}

/**
 * @param {string} test
 * @param {string} address Empty for no browser.
 */
export async function start(test, address) {
  await post("runs", { test, manual: true, browser: address.trim() || undefined });
  await refresh();
  location.hash = addressOf(test);
}

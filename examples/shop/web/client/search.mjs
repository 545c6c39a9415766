import { call, element, productList } from "./page.mjs";

/** @param {Record<string, string>} query */
export async function search(query) {
  const found = await call("catalog/search", query);
  const href = `#search?${new URLSearchParams({ ...query, sort: "price" })}`;
  const results = [element("a", { href }, "Cheapest first"), productList(found)];
  return [element("h1", {}, "Results"), ...(found.length > 0 ? results : [nothingFound()])];
}

function nothingFound() {
  return element("p", {}, "Nothing found");
}

import { button, call, element, field, productList } from "./page.mjs";

export async function home() {
  return [element("h1", {}, "Welcome"), searchBox(), ...(await offers()), await categories()];
}

function searchBox() {
  const { label, input } = field("Find");
  const go = button("Search", () => {
    location.hash = `search?${new URLSearchParams({ text: input.value })}`;
  });
  return element("p", {}, label, go);
}

async function offers() {
  return [element("h2", {}, "This week's offers"), productList(await call("catalog/offers"))];
}

async function categories() {
  /** @type {string[]} */
  const names = await call("catalog/categories");
  const links = names.map((category) =>
    element("li", {}, element("a", { href: `#search?category=${category}` }, category)),
  );
  return element("ul", { className: "categories" }, ...links);
}

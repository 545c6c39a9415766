import { button, call, element, euros } from "./page.mjs";

/** @param {Record<string, string>} query */
export async function product({ id }) {
  const { product, inStock } = await call("catalog/details", { id });
  const buy = button("Add to cart", async () => {
    await call("orders/add", { id });
    location.hash = "cart";
  });
  const offer = element("p", {}, euros(product.price), inStock ? buy : " Sold out");
  return [element("h1", {}, product.name), offer, await rating(id)];
}

/** @param {string} id */
async function rating(id) {
  const shown = element("span", {}, stars(await call("catalog/rating", { id })));
  const praise = button("Give five stars", async () => {
    shown.textContent = stars(await call("catalog/review", { id, stars: "5" }));
  });
  return element("p", {}, shown, praise);
}

/** @param {number} mean */
function stars(mean) {
  return mean === 0 ? "No reviews yet" : `${mean.toFixed(1)} stars`;
}

import { cart } from "./cart.mjs";
import { checkout, parcel } from "./checkout.mjs";
import { home } from "./home.mjs";
import { product } from "./product.mjs";
import { search } from "./search.mjs";

/** @type {Record<string, (query: Record<string, string>) => Promise<Node[]>>} */
const VIEWS = { cart, checkout, home, parcel, product, search };

async function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const nodes = await (VIEWS[name] ?? home)(Object.fromEntries(new URLSearchParams(query)));
  document.querySelector("main")?.replaceChildren(...nodes);
}

addEventListener("hashchange", route);
route();

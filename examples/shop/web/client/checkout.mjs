import { button, call, element, euros, field } from "./page.mjs";

export async function checkout() {
  const [country, postcode, outcome] = [
    field("Country", "IE"),
    field("Postcode"),
    element("p", {}),
  ];
  const ask = button("Show postage", async () => {
    const address = { country: country.input.value, postcode: postcode.input.value };
    const { postage, error } = await call("orders/quote", address);
    const buy = button("Order", () => order(address, outcome));
    const problem = element("span", { role: "alert" }, error ?? "");
    outcome.replaceChildren(...(error ? [problem] : [`Postage ${euros(postage)}`, buy]));
  });
  return [element("h1", {}, "Checkout"), country.label, postcode.label, ask, outcome];
}

/** @param {Record<string, string>} address @param {HTMLElement} outcome */
async function order(address, outcome) {
  const { order } = await call("orders/order", address);
  const link = element("a", { href: `#parcel?order=${order}` }, "Track the parcel");
  outcome.replaceChildren(`Thank you for order ${order}. `, link);
}

/** @param {Record<string, string>} query */
export async function parcel({ order }) {
  const { status } = await call("shipping/track", { order });
  return [element("h1", {}, `Order ${order}`), element("p", {}, status)];
}

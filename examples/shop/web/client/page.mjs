// What all views share.

/** @param {string} tag @param {object} properties @param {(Node | string)[]} children */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A labelled field, and its input. @param {string} label @param {string} value */
export function field(label, value = "") {
  const input = Object.assign(document.createElement("input"), { value });
  return { input, label: element("label", {}, label, input) };
}

/** @param {string} text @param {() => unknown} onclick */
export function button(text, onclick) {
  return element("button", { onclick }, text);
}

/** @param {number} cents */
export function euros(cents) {
  return `€${(cents / 100).toFixed(2)}`;
}

/** @param {{id: number, name: string, price: number}[]} products */
export function productList(products) {
  const items = products.map(({ id, name, price }) =>
    element("li", {}, element("a", { href: `#product?id=${id}` }, name), ` ${euros(price)}`),
  );
  return element("ul", { className: "products" }, ...items);
}

/** @param {string} route @param {Record<string, string>} query */
export async function call(route, query = {}) {
  sessionStorage.customer ??= crypto.randomUUID();
  const search = new URLSearchParams({ ...query, customer: sessionStorage.customer });
  return (await fetch(`/api/${route}?${search}`)).json();
}

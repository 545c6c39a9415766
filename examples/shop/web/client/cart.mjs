import { button, call, element, euros, field } from "./page.mjs";

/** @typedef {{id: number, name: string, count: number, price: number}} Line */
/** @typedef {(route: string, query?: Record<string, string>) => Promise<void>} Change */

export async function cart() {
  const [content, problem] = [element("div", {}), element("p", { role: "alert" })];
  /** @type {Change} */
  const change = async (route, query) => {
    const answer = await call(`orders/${route}`, query);
    problem.textContent = answer.error ?? "";
    if (!answer.error) content.replaceChildren(...summary(answer, change));
  };
  await change("cart");
  return [element("h1", {}, "Your cart"), content, problem];
}

/** @param {{lines: Line[], total: number}} cart @param {Change} change */
function summary({ lines, total }, change) {
  if (lines.length === 0) return [element("p", {}, "Your cart is empty")];
  const coupon = field("Coupon");
  const redeem = button("Redeem", () => change("coupon", { code: coupon.input.value }));
  return [
    element("ul", {}, ...lines.map((it) => line(it, change))),
    element("p", {}, coupon.label, redeem),
    element("p", {}, `Total ${euros(total)}`),
    element("a", { href: "#checkout" }, "Check out"),
  ];
}

/** @param {Line} line @param {Change} change */
function line({ id, name, count, price }, change) {
  const more = button("One more", () => change("count", { id: `${id}`, count: `${count + 1}` }));
  const remove = button("Remove", () => change("remove", { id: `${id}` }));
  return element("li", {}, `${count} × ${name} ${euros(price)}`, more, remove);
}

// Builds and updates elements. Text only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

const PAGE = 100;
const FOCUSABLE = "a, button, input, textarea, summary, [tabindex]";

/** @param {Child[]} children */
const present = (children) => children.flatMap((child) => child || []);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or just its classes.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
  return parent;
}

/** @param {string} id */
export const find = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (find(id));

/**
 * Leaves the same text alone, so that it stays selected and is not read out again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {WeakMap<Element, {key: string, shown: string}>} */
const sources = new WeakMap();

/**
 * Gives `parent` one child for each item. A child is built anew only if its item has changed, and
 * then takes over the focus.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => Element} build
 */
export function sync(parent, items, keyOf, build) {
  const known = new Map([...parent.children].map((child) => [sources.get(child)?.key, child]));
  const focused = document.activeElement;
  /** @type {Element | undefined} */
  let heir;
  const wanted = items.map((item) => {
    const [key, shown] = [keyOf(item), JSON.stringify(item)];
    const old = known.get(key);
    if (old && sources.get(old)?.shown === shown) return old;
    const child = build(item);
    sources.set(child, { key, shown });
    if (focused && old?.contains(focused)) {
      const position = [...old.querySelectorAll(FOCUSABLE)].indexOf(focused);
      heir = child.querySelectorAll(FOCUSABLE)[position];
    }
    return child;
  });
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * Shows a long list a hundred items at a time, with a button after it for more.
 * @template Item
 * @param {Element} list It must have a parent.
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => Element} build
 * @returns {(items: Item[], options?: {fromStart?: boolean}) => void}
 */
export function paged(list, keyOf, build) {
  /** @type {Item[]} */
  let all = [];
  let limit = PAGE;
  const more = el("button", { type: "button", className: "more", hidden: true });
  const draw = () => {
    sync(list, all.slice(0, limit), keyOf, build);
    more.hidden = all.length <= limit;
    setText(more, `Show more (${(all.length - limit).toLocaleString("en")} left)`);
  };
  more.onclick = () => {
    const first = limit;
    limit *= 2;
    draw();
    /** @type {?HTMLElement} */ (list.children[first].querySelector(FOCUSABLE))?.focus();
  };
  list.after(more);
  return (items, { fromStart = false } = {}) => {
    [all, limit] = [items, fromStart ? PAGE : limit];
    draw();
  };
}

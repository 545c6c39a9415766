// The tests that a rule is about.

import { notify, onSubmit } from "./actions.mjs";
import { el, fill } from "./dom.mjs";
import { state } from "./state.mjs";

const FEW = 6;

/**
 * @param {string[]} names
 * @param {(name: string) => void} [remove]
 */
export function aboutList(names, remove) {
  const chip = (/** @type {string} */ name) => {
    const properties = {
      className: "plain",
      ariaLabel: `Take out ${name}`,
      onclick: () => remove?.(name),
    };
    return el(
      "span",
      { className: "chip", title: name },
      el("span", "clip", name),
      remove && el("button", properties, "×"),
    );
  };
  const more = el("button", "plain small", `${names.length - FEW} more`);
  more.onclick = () => more.replaceWith(...names.slice(FEW).map(chip));
  const title = names.length
    ? "Tests about it:"
    : "No test is about it. A change still selects one that runs it.";
  return el(
    "div",
    "chips",
    el("span", "quiet", title),
    ...names.slice(0, FEW).map(chip),
    names.length > FEW && more,
  );
}

/**
 * @param {string[]} first
 * @param {string} subject The function's name.
 * @param {(names: string[]) => void} keep Is told of every change.
 */
export function aboutEditor(first, subject, keep) {
  let names = first;
  const input = el("input", {
    ariaLabel: `Add a test that is about ${subject}`,
    placeholder: "A test, or a pattern with *",
  });
  input.setAttribute("list", "test-names");
  const set = (/** @type {string[]} */ changed) => {
    names = changed;
    keep(names);
    fill(list, aboutList(names, remove));
  };
  const remove = (/** @type {string} */ name) => {
    set(names.filter((it) => it !== name));
    input.focus();
  };
  const list = el("div", {}, aboutList(names, remove));
  const add = () => {
    const name = input.value.trim();
    if (state.tests.has(name) || name.includes("*")) {
      input.value = "";
      set([...new Set([name, ...names])]);
    } else if (name) {
      notify(
        `No test is called “${name}”. Pick one from the list, or write a pattern with *.`,
        "bad",
      );
    }
  };
  // A name that was typed must count, even if the next click is on Accept.
  input.onchange = add;
  const form = el(
    "form",
    "adder",
    input,
    el("button", { type: "submit", className: "small" }, "Add"),
  );
  return el("div", "about", list, onSubmit(form, add));
}

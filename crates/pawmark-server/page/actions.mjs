// Buttons that ask the collector for something, and what is said when it answers.

import { el, fill, find } from "./dom.mjs";

const NOTICE_MS = 6000;

/**
 * A message of the collector, with its `quoted` parts as code.
 * @param {string} message
 */
export function prose(message) {
  const parts = message.split(/`([^`]+)`/);
  return parts.map((part, position) => (position % 2 ? el("code", {}, part) : part));
}

/**
 * An error stays until it is dismissed, or something else is tried.
 * @param {string} message
 * @param {"done" | "bad"} [tone]
 */
export function notify(message, tone = "done") {
  const close = el("button", { type: "button", className: "plain", ariaLabel: "Dismiss" }, "×");
  const toast = el("div", `toast ${tone}`, el("p", {}, ...prose(message)), close);
  close.onclick = () => toast.remove();
  fill(find("notice"), toast);
  if (tone === "done") setTimeout(() => toast.remove(), NOTICE_MS);
}

/**
 * Does the work unless the control is still busy. Disabling it would drop the focus.
 * @param {HTMLElement} control
 * @param {string} failure What did not happen, as in `Not imported`.
 * @param {() => unknown} work
 * @param {HTMLElement} [slot] Takes the error, in place of a notice.
 */
export async function attempt(control, failure, work, slot) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  fill(slot ?? find("notice"));
  try {
    await work();
  } catch (error) {
    const message = `${failure}: ${error instanceof Error ? error.message : error}`;
    if (slot) fill(slot, ...prose(message));
    else notify(message, "bad");
  } finally {
    control.ariaBusy = null;
  }
}

/**
 * @param {string} text
 * @param {Partial<HTMLButtonElement>} properties
 * @param {string} failure
 * @param {() => unknown} work
 */
export function action(text, properties, failure, work) {
  const button = el("button", { type: "button", ...properties }, text);
  button.onclick = () => attempt(button, failure, work);
  return button;
}

/**
 * @param {HTMLElement} form
 * @param {() => unknown} work
 */
export function onSubmit(form, work) {
  form.onsubmit = (event) => {
    event.preventDefault();
    work();
  };
  return form;
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function agrees(question, consequence, verb) {
  const dialog = el("dialog", { ariaLabel: question });
  const answers = [
    el("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    el("button", { type: "button", className: "danger", onclick: () => dialog.close(verb) }, verb),
  ];
  const text = [el("h2", {}, question), el("p", "quiet", consequence)];
  document.body.append(
    fill(dialog, el("div", "stack", ...text, el("div", "actions end", ...answers))),
  );
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    };
  });
}

// A run under way: its steps, its baggage and its end.

import { action, attempt, notify, onSubmit } from "./actions.mjs";
import { post } from "./api.mjs";
import { el, sync } from "./dom.mjs";
import { badge, clock, timer } from "./format.mjs";
import { refresh, state } from "./state.mjs";

/** @import {Run, Test, Verdict} from "./api.mjs" */

/** In letters of up to four bytes, within the collector's limits. */
const MAX_STEP = 240;
const MAX_NOTE = 2500;

/**
 * By run. A panel outlives a look at another test, and so does a half-written note.
 * @type {Map<string, {element: HTMLElement, update: (run: Run) => void}>}
 */
const panels = new Map();

/**
 * @param {Run} run
 * @param {Test | undefined} test Missing if it was removed meanwhile.
 */
export function runPanel(run, test) {
  for (const id of panels.keys()) if (!state.runs.some((it) => it.id === id)) panels.delete(id);
  const panel = panels.get(run.id) ?? build(run, test);
  panels.set(run.id, panel);
  panel.update(run);
  return panel.element;
}

/**
 * @param {Run} run
 * @param {Test | undefined} test
 */
function build(run, test) {
  const list = el("ol", { className: "steps", ariaLabel: "Steps" });
  const inSetup = el(
    "p",
    "note",
    "All that you do counts as set-up, until you begin an ordinary step.",
  );
  const element = el(
    "div",
    "card stack running",
    el("div", "heading", el("h2", { tabIndex: -1 }, run.test), timer(run.began)),
    test?.description && el("p", "text", test.description),
    el("h3", {}, "Steps"),
    el(
      "p",
      "quiet",
      "Marking steps is optional. Mark one before you do it, and as set-up if it only leads to what this test is about.",
    ),
    list,
    stepForm(run),
    inSetup,
    el("hr", {}),
    baggage(run),
    el("hr", {}),
    ...ending(run),
  );
  const update = (/** @type {Run} */ current) => {
    sync(
      list,
      steps(current, test?.steps ?? []),
      (step) => step.name,
      (step) => stepRow(run, step),
    );
    inSetup.hidden = !current.steps.at(-1)?.setup;
  };
  return { element, update };
}

/**
 * The listed steps, and then those that the tester named.
 * @param {Run} run
 * @param {string[]} listed
 */
function steps(run, listed) {
  const nameOf = (/** @type {string} */ text, /** @type {number} */ position) =>
    [...`${position + 1}. ${text}`].slice(0, MAX_STEP).join("").trim();
  const texts = new Map(listed.map((text, position) => [nameOf(text, position), text]));
  for (const { name } of run.steps) if (!texts.has(name)) texts.set(name, name);
  const marks = new Map(run.steps.map((step) => [step.name, step]));
  const current = run.steps.at(-1)?.name;
  return [...texts].map(([name, text]) => ({
    name,
    text,
    mark: marks.get(name),
    isCurrent: name === current,
  }));
}

/**
 * @param {Run} run
 * @param {string} name
 * @param {boolean} setup
 */
async function markStep(run, name, setup) {
  await post(`runs/${run.id}/steps`, { name, setup });
  await refresh({ tests: false });
}

/**
 * @param {Run} run
 * @param {ReturnType<typeof steps>[number]} step
 */
function stepRow(run, { name, text, mark, isCurrent }) {
  const button = (/** @type {string} */ label, /** @type {boolean} */ setup) =>
    action(label, { className: "small", ariaLabel: `${label}: ${text}` }, "Not marked", () =>
      markStep(run, name, setup),
    );
  return el(
    "li",
    { className: mark ? "step marked" : "step", ariaCurrent: isCurrent ? "step" : null },
    el("span", "text", text),
    el(
      "span",
      "actions",
      mark &&
        badge(
          `${mark.setup ? "Set-up from" : "From"} ${clock(mark.began - run.began)}`,
          isCurrent ? "live" : "",
        ),
      button("Begin", false),
      button("Set-up", true),
    ),
  );
}

/** @param {Run} run */
function stepForm(run) {
  const name = el("input", {
    ariaLabel: "Another step",
    placeholder: "Another step",
    required: true,
    maxLength: MAX_STEP,
  });
  const setup = el("input", { type: "checkbox" });
  const button = el("button", { type: "submit" }, "Mark step");
  const form = el(
    "form",
    "fields",
    el("div", "wide", name),
    el("label", "check", setup, "As set-up"),
    button,
  );
  const mark = async () => {
    await markStep(run, name.value, setup.checked);
    form.reset();
  };
  return onSubmit(form, () => attempt(button, "Not marked", mark));
}

/** @param {Run} run */
function baggage(run) {
  const input = el("input", {
    readOnly: true,
    className: "code",
    value: `baggage: ${run.baggage}`,
  });
  const copy = async () => {
    input.select();
    // Browsers offer it only on localhost and over HTTPS.
    if (!navigator.clipboard)
      throw new Error("this browser does not allow it; copy the selected text");
    await navigator.clipboard.writeText(input.value);
    notify("Copied the header.");
  };
  const label = el("label", "wide", "Header for requests from your own client", input);
  return el("div", "fields", label, action("Copy", {}, "Not copied", copy));
}

/** @param {Run} run */
function ending(run) {
  const note = el("textarea", { rows: 2, maxLength: MAX_NOTE });
  const end = async (/** @type {Verdict} */ verdict) => {
    await post(`runs/${run.id}/end`, { verdict, note: note.value.trim() });
    await refresh();
    if (verdict === "cancelled") notify("Cancelled. This run does not count.");
  };
  const buttons = [
    action("Passed", { className: "primary" }, "Not ended", () => end("passed")),
    action("Failed", { className: "danger" }, "Not ended", () => end("failed")),
    action("Cancel the run", { className: "plain" }, "Not cancelled", () => end("cancelled")),
  ];
  return [el("label", {}, "Note", note), el("div", "actions", ...buttons)];
}

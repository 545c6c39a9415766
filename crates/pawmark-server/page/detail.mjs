// The chosen test: what it is, how it last went, and its runs under way.

import { action, agrees, attempt, notify, onSubmit, prose } from "./actions.mjs";
import { post } from "./api.mjs";
import { el, find, sync } from "./dom.mjs";
import { duration, moment, outcome, SECOND } from "./format.mjs";
import { runPanel } from "./run.mjs";
import { addressField, start } from "./starting.mjs";
import { place, refresh, state } from "./state.mjs";

/** @import {Run, Service, Test} from "./api.mjs" */

const RECORDS = {
  running: "",
  waiting: "Waiting for the services' last reports.",
  complete: "The record is complete.",
  incomplete: "The record is incomplete, so this test stays due until it is repeated:",
};

/** The name of the test that is shown. */
let shown = "";

/** @param {string} name */
async function remove(name) {
  if (!(await agrees(`Remove “${name}”?`, "Its record goes with it.", "Remove"))) return;
  await post("tests/remove", { name });
  location.hash = "#tests";
  await refresh();
  find("tests-title").focus();
  notify("Removed the test.");
}

/** @param {Omit<Test, "last">} test */
function startCard({ name, description, steps, minutes }) {
  const { label, input } = addressField();
  const button = el("button", { type: "submit", className: "primary" }, "Start");
  const [form, error] = [
    el("form", "fields", label, button),
    el("p", { className: "error", role: "alert" }),
  ];
  const removal = action("Remove", { className: "plain" }, "Not removed", () => remove(name));
  return el(
    "div",
    "card stack",
    el("div", "heading", el("h2", { tabIndex: -1 }, name), removal),
    description && el("p", "text", description),
    steps.length > 0 && el("ol", "listed", ...steps.map((step) => el("li", "text", step))),
    minutes !== null && el("p", "quiet", `Takes about ${duration(minutes * 60)}.`),
    onSubmit(form, () => attempt(button, "Not started", () => start(name, input.value), error)),
    error,
  );
}

/** @param {Run} run */
function lastCard(run) {
  const ended = run.ended ?? run.began;
  return el(
    "div",
    "card stack",
    el("div", "heading", el("h3", {}, "Last run"), ...outcome(run)),
    el("p", "quiet", `${moment(ended)}, after ${duration((ended - run.began) / SECOND)}`),
    run.note && el("blockquote", "text", run.note),
    el("p", {}, RECORDS[run.state]),
    run.state === "incomplete" &&
      el("ul", "note", ...run.problems.map((it) => el("li", {}, ...prose(it)))),
  );
}

/**
 * Comes before the start, since a tester would learn it only after all the work.
 * @param {Service[]} services
 */
function warning(services) {
  const trouble = services.filter((it) => !it.connected || it.problem).map((it) => it.name);
  if (trouble.length)
    return `A record made now may be incomplete. Check these services: ${trouble.join(", ")}.`;
  return services.length
    ? ""
    : "No service has reported. Start each with `pawmark service --name NAME -- COMMAND`.";
}

/** @param {?string} name */
function hint(name) {
  const title = name === null ? "Pick a test" : "No test has that name";
  const text =
    "Start it, work through it in your application, and end it with a verdict. Pawmark records what it reaches.";
  return el("div", "card empty", el("h2", { tabIndex: -1 }, title), el("p", {}, text));
}

export function showDetail() {
  const name = place().test;
  const test = state.tests.get(name ?? "");
  const runs = state.runs.filter((run) => run.test === name);
  /** @type {{key: string, shows?: unknown, build: () => Element}[]} */
  const parts = [
    { key: "back", build: () => el("a", { href: "#tests", className: "back" }, "‹ All tests") },
  ];
  const caution = test && warning(state.services);
  if (caution)
    parts.push({ key: "caution", shows: caution, build: () => el("p", "note", ...prose(caution)) });
  if (runs.length) {
    for (const run of runs) {
      const panel = runPanel(run, test);
      parts.push({ key: run.id, build: () => panel });
    }
  } else if (test) {
    const { last, ...described } = test;
    parts.push({ key: `test ${name}`, shows: described, build: () => startCard(described) });
    if (last?.ended) parts.push({ key: "last", shows: last, build: () => lastCard(last) });
  } else {
    parts.push({ key: "hint", shows: name, build: () => hint(name) });
  }
  const hadFocus = find("detail").contains(document.activeElement);
  find("tests").classList.toggle("has-choice", name !== null);
  sync(
    find("detail"),
    parts,
    (part) => part.key,
    (part) => part.build(),
  );

  // The focus follows the user's choice, but a run that begins elsewhere does not take it.
  const lostFocus = hadFocus && !find("detail").contains(document.activeElement);
  if (name !== null && (name !== shown || lostFocus)) find("detail").querySelector("h2")?.focus();
  shown = name ?? "";
}

// Flaky tests, failures and gaps.

import { el, fill, find, paged } from "../dom.mjs";
import { badge } from "../format.mjs";
import { data } from "./data.mjs";

/** @typedef {{name: string, note?: string, mark?: string}} Finding */

/** @param {Finding} finding */
const findingRow = ({ name, note, mark }) =>
  el(
    "li",
    "",
    el("div", "heading", el("span", "name", name), mark && badge(mark, "warn")),
    note && el("p", "quiet", note),
  );

/**
 * @param {string} title
 * @param {string} ifNone
 * @param {Finding[]} findings
 */
function findingsCard(title, ifNone, findings) {
  const [list, total] = [el("ul", "rows"), findings.length.toLocaleString("en")];
  const card = el(
    "div",
    "card flush",
    el(
      "div",
      "padded",
      el("div", "heading", el("h2", "", title), findings.length > 0 && badge(total)),
      findings.length === 0 && el("p", "quiet", ifNone),
    ),
    el("div", "scrolls", list),
  );
  paged(list, (/** @type {Finding} */ it) => `${it.name} ${it.note}`, findingRow)(findings);
  return card;
}

/** @param {?string[]} changed */
function explain(changed) {
  if (!changed) return "There is no pass to compare it with.";
  if (changed.length === 0) return "It has passed with the same code and project files.";
  return `Changed since it passed: ${changed.join(", ")}.`;
}

export function showFindings() {
  const flaky = data.flaky.map(({ cause, evidence, failures, name, passes }) => ({
    name,
    note: `Failed ${failures} of ${failures + passes} runs; ${evidence}.`,
    mark: cause,
  }));
  const failures = data.failures.map(({ changed, name }) => ({ name, note: explain(changed) }));
  fill(
    find("findings"),
    findingsCard("Flaky tests", "No test has both passed and failed on the same inputs.", flaky),
    findingsCard("Failing tests", "No test failed in its latest run.", failures),
  );
  if (!data.gaps) {
    fill(find("gaps"), findingsCard("Gaps", `They are not known: ${data.gaps_error}.`, []));
    return;
  }
  const { changes, fixtures, since } = data.gaps;
  const untested = changes.map((gap) =>
    gap.function ? { name: gap.function, note: `${gap.file}:${gap.line}` } : { name: gap.file },
  );
  const unread = fixtures.map((name) => ({ name }));
  fill(
    find("gaps"),
    findingsCard(
      `Changed since ${since}, and run by no test`,
      "There is no such change.",
      untested,
    ),
    findingsCard("Fixtures that no test reads", "There is no such fixture.", unread),
  );
}

// The last run, and the time that recent ones saved.

import { el, fill, find } from "../dom.mjs";
import { badge, count, moment, SECOND } from "../format.mjs";
import { briefly, data } from "./data.mjs";

/** @import {Entry} from "./data.mjs" */

const LEADING_REASONS = 6;

/** @param {[string, string | number | undefined][]} entries */
function figures(entries) {
  const known = entries.filter(([, value]) => value !== undefined);
  const figure = (/** @type {typeof entries[0]} */ [label, value]) =>
    el("div", "", el("dt", "", label), el("dd", "", value?.toLocaleString("en")));
  return el("dl", "figures", ...known.map(figure));
}

/** @param {Entry} run */
function showLastRun({ name, passed, seconds, summary, time }) {
  const leading = summary.reasons.slice(0, LEADING_REASONS);
  const others = leading.reduce((rest, { tests }) => rest - tests, summary.ran);
  const reasons = others > 0 ? [...leading, { reason: "other reasons", tests: others }] : leading;
  const reason = (/** @type {typeof leading[0]} */ it) =>
    el("li", "", el("span", "", it.tests.toLocaleString("en")), el("span", "", it.reason));
  const verdict = passed ? badge("Passed", "good") : badge("Failed", "bad");
  fill(
    find("last-run"),
    el("div", "heading", el("h2", "", "Last run"), verdict),
    el("p", "quiet", el("code", "", name), ` · ${moment(time * SECOND)} · ${briefly(seconds)}`),
    figures([
      ["Ran", summary.ran],
      ["Failed", summary.failed],
      ["Skipped", summary.skipped],
      ["Left out, still due", summary.left_out],
    ]),
    summary.ran === 0 && !summary.left_out && el("p", "quiet", "No change reached any test."),
    el("ul", "reasons", ...reasons.map(reason)),
  );
}

function showSavings() {
  const runs = [...data.runs].reverse();
  const most = Math.max(...runs.map((run) => run.seconds + run.summary.saved_seconds));
  const part = (/** @type {string} */ kind, /** @type {number} */ seconds) => {
    const element = el("div", kind);
    element.style.height = `${(100 * seconds) / most}%`;
    return element;
  };
  const bar = (/** @type {Entry} */ { passed, seconds, summary, time }) => {
    const saved = summary.saved_seconds;
    const title = `${moment(time * SECOND)}: took ${briefly(seconds)}, saved ${briefly(saved)}`;
    const parts = [part("saved", saved), part(passed ? "spent" : "bad", seconds)];
    return el("div", { title, role: "img", ariaLabel: title }, ...parts);
  };
  const key = (/** @type {string} */ kind, /** @type {string} */ text) =>
    el("span", `key dot ${kind}`, text);
  fill(
    find("savings"),
    el("h2", "", `Time saved in ${count(runs.length, "recent run")}`),
    figures([
      ["Saved", briefly(runs.reduce((sum, run) => sum + run.summary.saved_seconds, 0))],
      ["Spent", briefly(runs.reduce((sum, run) => sum + run.seconds, 0))],
    ]),
    el("div", "chart", ...runs.map(bar)),
    el(
      "div",
      "fields",
      key("saved", "Saved"),
      key("spent", "Spent"),
      key("bad", "Spent, and failed"),
    ),
  );
}

export function showRuns() {
  find("runs").hidden = data.runs.length === 0;
  if (data.runs.length === 0) return;
  showLastRun(data.runs[0]);
  showSavings();
}

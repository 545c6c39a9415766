// The verdicts of in-vivo tests, by binding, and their failures by cause.

import { action, agrees } from "./actions.mjs";
import { post } from "./api.mjs";
import { el, fill, find, setText, sync } from "./dom.mjs";
import { badge, count } from "./format.mjs";
import { refresh, state, watch } from "./state.mjs";

/**
 * @typedef {{cause: string, message: string, stack: string, count: number,
 *   has_state: boolean}} Cause
 * @typedef {{method: string, test: string, instances: number, passed: number, failed: number,
 *   inconclusive: number, skipped: Record<string, number>, reasons: Record<string, number>,
 *   causes: Cause[], disabled: ?string}} Counts
 */

/** @type {Record<string, string>} */
const SKIPS = { seen: "Seen before", policy: "Declined by policy", torn: "Lock held" };

/** @param {Counts} counts */
const keyOf = ({ method, test }) => `${test} ${method}`;

/** @param {Counts} counts */
function health({ instances, failed, passed, disabled }) {
  if (failed) return badge("Fails", "bad");
  if (disabled) return badge("Disabled", "warn");
  if (!instances) return badge("Matches nothing", "warn");
  return passed ? badge("Passes", "good") : badge("No verdict yet", "warn");
}

/** @param {Counts} counts */
function summary(counts) {
  const figures = [
    ["Instances", counts.instances],
    ["Passed", counts.passed],
    ["Failed", counts.failed],
    ["Inconclusive", counts.inconclusive],
    ...Object.entries(counts.skipped).map(([why, number]) => [SKIPS[why] ?? why, number]),
  ].map(([term, number]) =>
    el("div", {}, el("dt", {}, String(term)), el("dd", {}, number.toLocaleString("en"))),
  );
  const reasons = Object.entries(counts.reasons).map(([reason, number]) =>
    el("p", "quiet", `Inconclusive ${count(number, "time")}: ${reason}.`),
  );
  return [
    el("div", "heading", el("h2", {}, counts.test), health(counts)),
    el("p", "quiet", "Before ", el("code", {}, counts.method)),
    el("dl", "figures", ...figures),
    counts.disabled && el("p", "note", `Disabled: ${counts.disabled}.`),
    ...reasons,
  ];
}

/** Its count is set apart, so that an open stack stays open. @param {Omit<Cause, "count">} failure */
function details({ cause, message, stack, has_state }) {
  return el(
    "details",
    "cause",
    el("summary", {}, el("strong", {}), " ", message),
    el("pre", { tabIndex: 0 }, stack),
    has_state && el("p", {}, "Replay it with ", el("code", {}, `pawmark invivo replay ${cause}`)),
  );
}

/** @param {Element} card @param {Counts} counts */
function draw(card, counts) {
  const [head, causes] = card.children;
  sync(head, [counts], keyOf, (it) => el("div", "stack", ...summary(it)));
  const sorted = [...counts.causes].sort((one, other) => other.count - one.count);
  const failures = sorted.map(({ count: _, ...failure }) => failure);
  sync(causes, failures, (it) => it.cause, details);
  for (const [position, label] of causes.querySelectorAll("strong").entries()) {
    setText(label, count(sorted[position].count, "time"));
  }
}

async function clear() {
  const consequence = "Instances that still run will send their counts again.";
  if (!(await agrees("Clear all verdicts and states?", consequence, "Clear"))) return;
  await post("invivo/clear", {});
  await refresh();
}

fill(find("invivo-actions"), action("Clear", {}, "Not cleared", clear));

watch(() => {
  const bindings = state.bindings ?? [];
  const card = () => el("li", "card", el("div", {}), el("div", {}));
  sync(find("bindings"), bindings.map(keyOf), String, card);
  for (const [position, counts] of bindings.entries())
    draw(find("bindings").children[position], counts);
  find("no-bindings").hidden = state.bindings?.length !== 0;
  find("invivo-actions").hidden = bindings.length === 0;
});

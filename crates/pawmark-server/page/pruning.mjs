// Proposals for pruning, and the rules that were made of them.

import { aboutEditor, aboutList } from "./about.mjs";
import { action, attempt, notify } from "./actions.mjs";
import { get, post } from "./api.mjs";
import { el, fill, find, paged, setText } from "./dom.mjs";
import { badge, count } from "./format.mjs";
import { state } from "./state.mjs";

/** @import {Proposal, Pruning, Rule} from "./api.mjs" */

/**
 * The user's choices outlast a new answer. Both are by `keyOf`.
 * @type {Map<string, string[]>}
 */
const edited = new Map();
/** @type {Set<string>} */
const chosen = new Set();

/** The version of the tests that the proposals are for. */
let version = -1;

/** @param {Rule} rule */
const keyOf = (rule) => JSON.stringify([rule.file, rule.function]);

/** @param {Proposal} proposal */
const aboutOf = (proposal) => edited.get(keyOf(proposal)) ?? proposal.about;

export function openPruning() {
  if (version !== state.version) look();
}

function look() {
  if (version < 0)
    fill(find("proposals"), el("p", "card quiet", "Looking at what the tests share…"));
  const load = async () => {
    try {
      show(await get("pruning"));
    } finally {
      if (version < 0) fill(find("proposals"));
    }
  };
  attempt(find("look"), "No proposals", load, find("pruning-error"));
}

/**
 * @param {string} route
 * @param {object} body
 * @param {string} message
 */
async function change(route, body, message) {
  const answer = await post(route, body);
  state.version++;
  show(answer);
  find("pruning-title").focus({ preventScroll: true });
  notify(message);
}

/** @param {Pruning} pruning */
function show({ proposals, rules }) {
  version = state.version;
  fill(find("test-names"), ...[...state.tests.keys()].map((value) => el("option", { value })));
  showProposals(proposals);
  showRules(rules);
}

/**
 * One list, with a heading wherever another file begins.
 * @template {Rule} Item
 * @param {Item[]} items
 * @param {string} title
 * @param {(item: Item) => HTMLElement} build
 */
function byFile(items, title, build) {
  /** @type {Map<string, Item[]>} */
  const files = new Map(items.map((item) => [item.file, []]));
  for (const item of items) files.get(item.file)?.push(item);
  const list = el("ul", { className: "rows by-file", ariaLabel: title });
  const card = el("div", "card flush", list);
  const row = (/** @type {Item} */ item) =>
    el("li", {}, files.get(item.file)?.[0] === item && el("h3", "file", item.file), build(item));
  paged(list, keyOf, row)([...files.values()].flat());
  return card;
}

/** @param {Proposal[]} proposals */
function showProposals(proposals) {
  const ticked = () => proposals.filter((it) => chosen.has(keyOf(it)));
  const accept = async (/** @type {Proposal[]} */ accepted) => {
    if (!accepted.length) throw new Error("no proposal is ticked");
    const rules = accepted.map((it) => ({ ...it, about: aboutOf(it) }));
    await change(
      "pruning",
      { rules },
      `Added ${count(rules.length, "rule")} to \`pawmark-pruning.toml\`.`,
    );
    for (const rule of rules) chosen.delete(keyOf(rule));
  };
  const some = action("", { className: "primary" }, "Not accepted", () => accept(ticked()));
  const all = action("Accept all", {}, "Not accepted", () => accept(proposals));
  const showCount = () => setText(some, `Accept ticked (${ticked().length})`);
  const row = (/** @type {Proposal} */ proposal) => {
    const box = el("input", { type: "checkbox", checked: chosen.has(keyOf(proposal)) });
    box.onchange = () => {
      if (box.checked) chosen.add(keyOf(proposal));
      else chosen.delete(keyOf(proposal));
      showCount();
    };
    const name = el("label", "check", box, el("code", "function", proposal.function));
    const heading = el(
      "div",
      "heading",
      name,
      scope(proposal),
      badge(`Crossed by ${count(proposal.tests, "test")}`, "live"),
    );
    const about = aboutEditor(aboutOf(proposal), proposal.function, (names) =>
      edited.set(keyOf(proposal), names),
    );
    return el("div", "rule", heading, el("p", "quiet", proposal.why), about);
  };
  showCount();
  const none = el(
    "div",
    "card stack",
    el("h3", {}, "Nothing to propose"),
    el(
      "p",
      "quiet",
      "A function is proposed once half of the recorded tests cross it, and at least four, or when tests cross it in steps that are marked as set-up.",
    ),
  );
  const heading = el(
    "div",
    "heading",
    el("h2", {}, `Proposals (${proposals.length})`),
    proposals.length > 0 && el("div", "actions", all, some),
  );
  fill(find("proposals"), heading, proposals.length ? byFile(proposals, "Proposals", row) : none);
}

/** @param {Rule} rule */
const scope = (rule) => rule.setup && badge("In set-up only");

/** @param {Rule[]} rules */
function showRules(rules) {
  const row = (/** @type {Rule} */ rule) => {
    const properties = { className: "small", ariaLabel: `Remove the rule for ${rule.function}` };
    const remove = () =>
      change("pruning/remove", { file: rule.file, function: rule.function }, "Removed the rule.");
    const heading = el(
      "div",
      "heading",
      el("code", "function", rule.function),
      scope(rule),
      action("Remove", properties, "Not removed", remove),
    );
    return el(
      "div",
      "rule",
      heading,
      rule.why && el("p", "quiet", rule.why),
      aboutList(rule.about),
    );
  };
  const file = el("code", {}, "pawmark-pruning.toml");
  fill(
    find("rules"),
    el("h2", {}, "Rules"),
    el(
      "p",
      "quiet",
      rules.length ? "These are in " : "There are none yet. Accepted proposals go into ",
      file,
      ", for you to review and commit.",
    ),
    rules.length > 0 && byFile(rules, "Rules", row),
  );
}

find("look").onclick = look;

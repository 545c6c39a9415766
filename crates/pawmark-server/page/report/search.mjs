// From a test to its inputs, and back.

import { el, field, find, paged, setText } from "../dom.mjs";
import { badge, count } from "../format.mjs";
import { briefly, data, filesOf, INHERITED, NOT, testsOf } from "./data.mjs";

/**
 * @typedef {object} Row
 * @property {"test" | "file"} kind
 * @property {number} at
 * @property {number} [standing]
 * @property {string} [detail]
 */

const nameOf = (/** @type {Row} */ { kind, at }) =>
  kind === "test" ? data.tests[at][0] : data.files[at].path;
const secondsOf = (/** @type {Row} */ { kind, at }) =>
  kind === "test" ? data.tests[at][1] : data.files[at].seconds;
const isLibrary = (/** @type {Row} */ { kind, at }) =>
  kind === "file" && data.files[at].bytes === null;
const keyOfRow = (/** @type {Row} */ { kind, at }) => `${kind} ${at}`;

/**
 * @param {Row} one
 * @param {Row} other
 */
const nearestFirst = (one, other) =>
  Number(isLibrary(one)) - Number(isLibrary(other)) ||
  (other.standing ?? 0) - (one.standing ?? 0) ||
  Number(Boolean(other.detail)) - Number(Boolean(one.detail)) ||
  secondsOf(other) - secondsOf(one);

/** @param {Row} row */
function searchRow(row) {
  const detail =
    row.detail && el("span", { className: "quiet clip", title: row.detail }, row.detail);
  const button = el(
    "button",
    { type: "button", className: "row", onclick: () => choose(row) },
    el("span", "", el("span", row.kind === "test" ? "name" : "code", nameOf(row)), detail),
    row.standing === INHERITED && badge("inherited"),
    el("span", "quiet", briefly(secondsOf(row))),
  );
  return el("li", "", button);
}

const showMatches = paged(find("matches"), keyOfRow, searchRow);
const showRelated = paged(find("related"), keyOfRow, searchRow);

/** @param {Row} subject */
export function choose(subject) {
  /** @type {Row[]} */
  const rows = [];
  if (subject.kind === "test") {
    for (const [at, { functions, standing }] of filesOf(subject.at))
      rows.push({ kind: "file", at, standing, detail: [...functions].sort().join(", ") });
    const own = rows.filter((row) => !isLibrary(row)).length;
    const note = `It depends on ${count(own, "file")} of the project, and ${rows.length - own} more.`;
    setText(find("subject-note"), note);
  } else {
    testsOf(subject.at).forEach((standing, at) => {
      if (standing !== NOT) rows.push({ kind: "test", at, standing });
    });
    const seconds = rows.reduce((sum, row) => sum + secondsOf(row), 0);
    setText(
      find("subject-note"),
      `An input of ${count(rows.length, "test")}, with ${briefly(seconds)} in all.`,
    );
  }
  setText(find("subject"), nameOf(subject));
  showRelated(rows.sort(nearestFirst), { fromStart: true });
  find("related").parentElement?.scrollTo(0, 0);
  find("subject").focus();
}

export function showSearch() {
  /** @type {(kind: Row["kind"], all: unknown[]) => Row[]} */
  const rowsOf = (kind, all) => all.map((_, at) => ({ kind, at })).sort(nearestFirst);
  const rows = [...rowsOf("test", data.tests), ...rowsOf("file", data.files)];
  const texts = rows.map((row) => nameOf(row).toLowerCase());
  const search = () => {
    const words = field("query").value.toLowerCase().split(/\s+/);
    const found = rows.filter((_, at) => words.every((word) => texts[at].includes(word)));
    const tests = found.filter((row) => row.kind === "test").length;
    setText(find("match-count"), `${count(tests, "test")}, ${count(found.length - tests, "file")}`);
    showMatches(found, { fromStart: true });
  };
  field("query").oninput = search;
  search();
}

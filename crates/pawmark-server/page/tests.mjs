// The list of tests: searching, adding and importing.

import { attempt, notify, onSubmit } from "./actions.mjs";
import { post } from "./api.mjs";
import { showDetail } from "./detail.mjs";
import { el, field, fill, find, paged, setText, sync } from "./dom.mjs";
import { count, outcome, timer } from "./format.mjs";
import { addressOf, place, refresh, state, watch } from "./state.mjs";

/** @import {Run, Test} from "./api.mjs" */

/** The collector would hang up on a much larger file before it could say why. */
const MAX_FILE_MIB = 16;
const MOST_UNDER_WAY = 8;

const dialog = /** @type {HTMLDialogElement} */ (find("adding"));
const form = /** @type {HTMLFormElement} */ (find("new-test"));
const showRows = paged(find("test-list"), (/** @type {Test} */ test) => test.name, row);

/** @param {Test} test */
function row({ name, last }) {
  const badges = el("span", "badges", ...outcome(last));
  return el(
    "li",
    {},
    el("a", { href: addressOf(name), className: "entry" }, el("span", "name", name), badges),
  );
}

/** @param {Pick<Run, "test" | "began">} run */
function chip({ test, began }) {
  const properties = { href: addressOf(test), className: "chip dot live" };
  return el("li", {}, el("a", properties, el("span", "clip", test), timer(began)));
}

/** @param {string} text */
const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toLowerCase();

function showList({ fromStart = false } = {}) {
  const words = folded(field("search").value).split(/\s+/);
  const found = [...state.tests.values()].filter((test) => {
    const text = folded(`${test.name} ${test.description}`);
    return words.every((word) => text.includes(word));
  });
  showRows(found, { fromStart });
  const all = count(state.tests.size, "test");
  setText(find("test-count"), found.length < state.tests.size ? `${found.length} of ${all}` : all);
  const chosen = addressOf(place().test ?? "");
  for (const link of find("test-list").querySelectorAll("a")) {
    link.ariaCurrent = link.getAttribute("href") === chosen ? "true" : null;
  }
}

async function add() {
  const name = field("new-name").value.trim();
  await refresh();
  if (state.tests.has(name)) throw new Error("a test has that name already; choose another");
  const lines = field("new-steps").value.split("\n");
  const steps = lines.map((line) => line.trim()).filter(Boolean);
  const description = field("new-description").value.trim();
  const minutes = field("new-minutes").value ? field("new-minutes").valueAsNumber : null;
  await post("tests", { tests: [{ name, description, steps, minutes }] });
  await refresh();
  dialog.close();
  form.reset();
  location.hash = addressOf(name);
}

/** @param {File} file */
async function importFile(file) {
  if (file.size > MAX_FILE_MIB * 2 ** 20) {
    throw new Error(`the file is over the limit of ${MAX_FILE_MIB} MiB; split the list`);
  }
  const { added, updated } = await post("import", new Blob([await file.arrayBuffer()]));
  await refresh();
  notify(`Added ${count(added, "test")}${updated ? `, and updated ${updated}` : ""}.`);
}

find("search").oninput = () => showList({ fromStart: true });
find("add").onclick = () => {
  fill(find("adding-error"));
  dialog.showModal();
};
find("stop-adding").onclick = () => dialog.close();
onSubmit(form, () => attempt(find("save"), "Not added", add, find("adding-error")));
find("import").onclick = () => find("file").click();
find("file").onchange = async () => {
  const file = field("file").files?.[0];
  if (file) await attempt(find("import"), "Nothing was imported", () => importFile(file));
  // Otherwise the same file, once mended, could not be chosen again.
  field("file").value = "";
};

watch(() => {
  const isEmpty = state.tests.size + state.runs.length === 0;
  find("no-tests").hidden = !isEmpty;
  find("panes").hidden = isEmpty;
  const elsewhere = state.runs.filter((run) => run.test !== place().test).slice(0, MOST_UNDER_WAY);
  const chips = elsewhere.map(({ id, test, began }) => ({ id, test, began }));
  sync(find("under-way"), chips, (run) => run.id, chip);
  showList();
  showDetail();
});

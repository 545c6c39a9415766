// What the collector last said, and where in the page the user is.

import { get } from "./api.mjs";

/** @import {Run, Service, Test} from "./api.mjs" */

const PATIENCE_MS = 10_000;

/** The list of tests is long, so it is fetched this seldom unless there is a sign of change. */
const TESTS_LIFE_MS = 15_000;

export const state = {
  /** @type {Service[]} */
  services: [],
  /** @type {Run[]} */
  runs: [],
  /** @type {Map<string, Test>} */
  tests: new Map(),
  /** Only fetched for their view. @type {?import("./invivo.mjs").Counts[]} */
  bindings: null,
  /** Counts the changes to tests and rules, after which a selection no longer holds. */
  version: 0,
};

/** @type {(() => void)[]} */
const watchers = [];
let queue = Promise.resolve();
let testsFetched = -Infinity;
let testsText = "";

/** @param {() => void} watcher Is called whenever the state or the place may have changed. */
export const watch = (watcher) => watchers.push(watcher);

export function announce() {
  for (const watcher of watchers) watcher();
}

/** One at a time, so that an older answer never replaces a newer one. */
export function refresh({ tests = true } = {}) {
  const done = queue.then(() => load(tests));
  queue = done.catch(() => {});
  return done;
}

/** @param {boolean} wantsTests */
async function load(wantsTests) {
  const ask = (/** @type {string} */ route) =>
    get(route, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const [{ services }, { runs }] = await Promise.all([ask("services"), ask("runs")]);
  const ids = (/** @type {Run[]} */ all) => all.map((run) => run.id).join();
  const isWaiting = [...state.tests.values()].some((test) => test.last?.state === "waiting");
  const isOld = performance.now() - testsFetched > TESTS_LIFE_MS;
  if (wantsTests || isWaiting || isOld || ids(runs) !== ids(state.runs)) {
    /** @type {Test[]} */
    const tests = (await ask("tests")).tests;
    const text = JSON.stringify(tests);
    if (text !== testsText) state.version++;
    [testsText, testsFetched] = [text, performance.now()];
    state.tests = new Map(tests.map((test) => [test.name, test]));
  }
  if (place().view === "invivo") state.bindings = (await ask("invivo")).bindings;
  Object.assign(state, { services, runs });
  announce();
}

/** The fragment is a view, or `#tests?name=NAME`. */
export function place() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, test: new URLSearchParams(query).get("name") };
}

/** @param {string} name */
export const addressOf = (name) => `#tests?${new URLSearchParams({ name })}`;

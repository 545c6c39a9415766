// Skips the tests of a Playwright worker, and follows the others by what it tells its runner.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const files = require("./playwright-files.cjs");
const requests = require("./playwright-requests.cjs");
const { Run, complain } = require("./playwright-run.cjs");

const INDEX = /\/playwright\/lib\/index\.js$/;
const SET_UP = /^set ?up/i;
const REASON = "Pawmark: no change reaches this test";
const LEFT_OUT = "Pawmark: left out by the budget, and still due";

/** The suite of each file, with all its tests. @type {Map<string, any>} */
const suites = new Map();
/** @type {Set<string>} */
let skips;
/** Those of the skips that are due. @type {Set<string>} */
let leftOut;
/** @type {{ info: any, file: string, name: string, hasSetUp: boolean, run?: Run } | undefined} */
let current;
/** The step after which the test's own body goes on. @type {string | undefined} */
let setUpStep;

function start() {
  const prototype = /** @type {any} */ (Module).prototype;
  const { load } = prototype;
  prototype.load = function (/** @type {string} */ path) {
    const result = load.call(this, path);
    if (INDEX.test(path)) safely(() => adopt(this));
    return result;
  };
  safely(files.watch);
}

/** @param {() => void} action */
function safely(action) {
  try {
    action();
  } catch (error) {
    complain(`cannot follow this Playwright: ${error}`);
  }
}

/** @param {NodeJS.Module} index */
function adopt(index) {
  const { test } = index.exports;
  [skips, leftOut] = [process.env.PAWMARK_SKIP, process.env.PAWMARK_LEFT_OUT].map(
    (list) => new Set(list ? JSON.parse(fs.readFileSync(list, "utf8")) : []),
  );
  const symbols = Object.getOwnPropertySymbols(test);
  const type = symbols.map((symbol) => test[symbol]).find((it) => it.fixtures);
  const prototype = Object.getPrototypeOf(type);
  const { _currentSuite } = prototype;
  prototype._currentSuite = function (/** @type {unknown[]} */ ...given) {
    const suite = _currentSuite.apply(this, given);
    if (suite?._type === "file") suites.set(suite.title, suite);
    return suite;
  };
  requests.watch(index.require("playwright-core"), () => current?.run);
  const options = { auto: "all-hooks-included", box: true, timeout: 0 };
  const location = { file: __filename, line: 1, column: 1 };
  type.fixtures.push({ fixtures: { _pawmark: [fixture, options] }, location });
  listen(test);
}

/** @param {any} test */
function listen(test) {
  const send = /** @type {(...given: any[]) => boolean} */ (process.send).bind(process);
  process.send = (/** @type {any[]} */ ...given) => {
    const { method, params } = given[0]?.method === "__dispatch__" ? given[0].params : given[0];
    if (method === "done") {
      // The runner may end the worker once it has heard this.
      Run.idle().then(() => process.connected && send(...given));
      return true;
    }
    safely(() => {
      if (method === "testBegin") begin(test.info());
      else if (method === "stepBegin") beginStep(params);
      else if (method === "stepEnd") endStep(params);
      else if (method === "testEnd") end(params);
    });
    return send(...given);
  };
}

/** Playwright reads the names of the fixtures from this text. @param {any} fixtures @param {() => Promise<void>} use */
async function fixture({ browserName, connectOptions }, use) {
  // It is set up anew for each `beforeAll` and `afterAll`.
  if (current && !current.run) {
    const run = new Run(current.name, browserName === "chromium" && !connectOptions);
    current.run = run;
    const started = run.baggage();
    if (current.hasSetUp) run.step("beforeEach", true);
    await started;
    await requests.retag();
  }
  await use();
}

/** @param {string[]} titles @param {any} info */
function nameOf(titles, info) {
  return [...titles, info.project.name].filter(Boolean).join(" › ").trim();
}

/** @param {any} info */
function begin(info) {
  files.beginTest();
  setUpStep = undefined;
  const name = nameOf(info.titlePath, info);
  const isThis = (/** @type {any} */ it) => nameOf(it.titlePath(), info) === name;
  const test = suites.get(info.titlePath[0]).allTests().find(isThis);
  const around = [];
  for (let suite = test.parent; suite; suite = suite.parent) around.unshift(suite);
  const hasSetUp = around.some((suite) => hasHook(suite, "beforeEach"));
  current = { info, file: test._requireFile, name, hasSetUp };
  if (info.expectedStatus === "skipped" || isNeededByOthers(info)) return;
  // The work of `beforeAll` is in the record of only one test.
  const group = around.find((it) => it._parallelMode === "serial" || hasHook(it, "beforeAll"));
  const isSpared = (/** @type {any} */ it) => skips.has(nameOf(it.titlePath(), info)) || isOff(it);
  if (skips.has(name) && (!group || group.allTests().every(isSpared))) {
    info.annotations.push({ type: "skip", description: leftOut.has(name) ? LEFT_OUT : REASON });
    info.expectedStatus = "skipped";
  }
}

/** @param {any} suite @param {string} type */
function hasHook(suite, type) {
  return suite._hooks.some((/** @type {any} */ hook) => hook.type === type);
}

/** Whether its file always skips a test or a suite. @param {any} entry @returns {boolean} */
function isOff(entry) {
  const notes = [...(entry.annotations ?? []), ...(entry._staticAnnotations ?? [])];
  const isMarked = notes.some((note) => note.type === "skip" || note.type === "fixme");
  return isMarked || (entry.parent !== undefined && isOff(entry.parent));
}

/** @param {any} info */
function isNeededByOthers({ config, project }) {
  const needs = (/** @type {any} */ it) => [...it.dependencies, it.teardown].includes(project.name);
  return config.projects.some(needs);
}

/** @param {any} step */
function beginStep({ category, parentStepId, stepId, title }) {
  if (parentStepId) return;
  if (category === "test.step") {
    const isSetUp = SET_UP.test(title);
    setUpStep = isSetUp ? stepId : undefined;
    current?.run?.step(title, isSetUp);
  } else if (title === "Before Hooks" && current?.hasSetUp) setUpStep = stepId;
}

/** @param {any} step */
function endStep({ stepId }) {
  if (stepId === setUpStep) current?.run?.step(current.info.title, false);
}

/** @param {any} result */
function end({ status, expectedStatus }) {
  if (!current) return;
  const { info, file, name, run } = current;
  current = undefined;
  const hasFailed = ![expectedStatus, "skipped", "interrupted"].includes(status);
  if (!run && !hasFailed) return;
  // A later attempt that passes must not hide one that failed.
  const counts = status === expectedStatus && status !== "skipped";
  const isFirst = info.retry === 0 && info.repeatEachIndex === 0;
  const verdict = hasFailed ? "failed" : counts && isFirst ? "passed" : "cancelled";
  (run ?? new Run(name, false)).end(verdict, files.sites([file, info.config.configFile]));
}

module.exports = { start };

// Mocha's main process. It loads every test file, and the suites of those that are skipped are then
// taken out. With `--parallel`, skipped files are never handed to a worker.
"use strict";

const { setTimeout } = require("node:timers");
const { mark } = require("./channel.cjs");
const injection = require("./injection.cjs");
const files = require("./mocha-files.cjs");
const runner = require("./runner.cjs");

/** Options that only choose test files, order them or report on them. */
const IDLE =
  `$0 _ b bail c color diff diffs exclude exit extension files full-trace fullTrace ignore inline-diffs
  inlineDiffs j jobs O R recursive reporter reporter-option reporter-options reporterOption reporterOptions rootHooks s S slow
  sort spec watch-ignore watchIgnore`.split(/\s+/);
const LINGER_MILLISECONDS = 1000;
const SHARED_FILES = "the list of files that set Mocha up";

/** @type {object | undefined} */
let orders;

/** @param {string} script */
function start(script) {
  const version = runner.fittingVersion("Mocha", script, 10, 12);
  if (!version) return;
  // The variables stay for now: Mocha starts itself again if it has flags for Node.js.
  runner.join("Mocha");
  runner.wrap(require("node:child_process"), "spawn", (call, [, words]) =>
    /\/mocha\/lib\/cli\/cli/.test(String(words)) ? runner.within("runner", call) : call(),
  );
  runner.joinWorkers(/\/mocha\/lib\/nodejs\/worker\.c?js$/, () => orders);
  files.prepare(!runner.isUnderCoverage(), (prototype) => patch(prototype, version));
  const hideFromSetUp = (/** @type {() => unknown} */ call) => {
    injection.hide();
    return call();
  };
  runner.afterLoading([
    [
      /\/mocha\/lib\/cli\/run-helpers\.c?js$/,
      (module) => runner.wrap(module.exports, "handleRequires", hideFromSetUp),
    ],
    [
      /\/mocha\/lib\/cli\/collect-files\.c?js$/,
      (module) => runner.wrap(module, "exports", (call) => runner.within("aside", call)),
    ],
  ]);
}

/** Only the first instance is the command's. Tests may make others.
 * @param {any} prototype @param {string} version */
function patch(prototype, version) {
  /** @type {unknown} */
  let first;
  let hasRun = false;
  runner.wrap(prototype, "loadFilesAsync", (call, _, mocha) => {
    if (first || mocha.options.watch) return call();
    first = mocha;
    injection.hide();
    return files.load(mocha, call);
  });
  runner.wrap(prototype, "run", (call, [done], mocha) => {
    const { delay, parallel, watch } = mocha.options;
    const isLoaded = mocha === first;
    if (hasRun || !(isLoaded || (parallel && !first))) return call();
    hasRun = true;
    injection.hide();
    if (delay || mocha.suite.hasOnly())
      runner.giveUp(`Mocha runs with ${delay ? "--delay" : ".only"}`);
    if (delay || watch || mocha.suite.hasOnly()) return call();
    const total = mocha.suite.total();
    const due = isLoaded ? chooseSuites(mocha, version) : chooseFiles(mocha, version);
    const events = mocha.suite.total() < total ? call([standInForSkipped(mocha, done)]) : call();
    if (due) files.follow(events, due);
    return events;
  });
}

/** A skipped file may have opened a server as it loaded, and left the closing to a hook. Returns
 * what to call when the run has ended. @param {any} mocha @param {Function} [done] */
function standInForSkipped(mocha, done) {
  // Mocha leaves out the root's hooks where it finds no test.
  runner.wrap(mocha._runnerClass.prototype, "runSuite", (call, [suite], events) => {
    if (suite !== mocha.suite || suite.total() > 0) return call();
    events.grepTotal = () => 1;
    try {
      return call();
    } finally {
      delete events.grepTotal;
    }
  });
  return (/** @type {number} */ failures) => {
    done?.(failures);
    setTimeout(() => process.exit(), LINGER_MILLISECONDS).unref();
  };
}

/** @param {any} mocha @param {string} version @param {string[]} tests @param {Record<string, string>} [settings] */
function ask({ options }, version, tests, settings) {
  const mode = settings ? "serial" : "parallel";
  const facts = { Mocha: `${version}, ${mode}`, "Mocha's options": runner.describe(options, IDLE) };
  const skipped = runner.ask({ tests, nests: [], facts, settings });
  if (skipped?.size) options.failZero = false;
  return skipped;
}

/** @param {any} mocha @param {string} version */
function chooseFiles(mocha, version) {
  /** @type {string[]} */
  const names = mocha.files.map((/** @type {string} */ file) => runner.nameOf(files.pathOf(file)));
  const skipped = ask(mocha, version, names);
  if (!skipped) return undefined;
  mocha.files = skipped.due([...names.keys()], (at) => names[at]).map((at) => mocha.files[at]);
  orders = { runner: "mocha", probes: !runner.isUnderCoverage() };
  return undefined;
}

/** Takes the skipped files out, and returns the others. @param {any} mocha @param {string} version */
function chooseSuites(mocha, version) {
  const found = files.gather(mocha);
  const shared = [];
  for (const [file, { members, name, scope }] of found) {
    if (members.length === 0) found.delete(file);
    // A file without tests is there for the others, and a hook at the root runs for all.
    if (members.length === 0 || files.hooked.has(file)) {
      mark("link", "runner", scope);
      shared.push(name);
    }
  }
  const names = [...found.values()].map((file) => file.name);
  const skipped = ask(mocha, version, names, { [SHARED_FILES]: shared.join("\n") });
  if (!skipped) return undefined;
  mark("setting", SHARED_FILES);
  const nameOf = (/** @type {any} */ member) => found.get(member.file)?.name;
  mocha.suite.tests = skipped.due(mocha.suite.tests, nameOf);
  mocha.suite.suites = skipped.due(mocha.suite.suites, nameOf);
  return new Map([...found].filter(([, file]) => !skipped.has(file.name)));
}

module.exports = { start };

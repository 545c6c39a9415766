// Mocha loads every test file into one process. The suites of the files that are skipped are then
// taken out.
"use strict";

const { realpathSync } = require("node:fs");
const { mark, send } = require("./channel.cjs");
const injection = require("./injection.cjs");
const modules = require("./modules.cjs");
const probes = require("./probes.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");

/** Options that only choose test files, order them or report on them. */
const IDLE =
  `$0 _ b bail c color diff diffs exclude exit extension files full-trace fullTrace ignore inline-diffs
  inlineDiffs O R recursive reporter reporter-option reporter-options reporterOption reporterOptions rootHooks s S slow
  sort spec watch-ignore watchIgnore`.split(/\s+/);
const HOOKS = ["_beforeAll", "_beforeEach", "_afterEach", "_afterAll"];
const SHARED_FILES = "the list of files that set Mocha up";

/** The files that added a hook to the root suite. @type {Set<string>} */
const hooked = new Set();

/** @param {string} script */
function start(script) {
  const version = runner.fittingVersion("Mocha", script, 10, 12);
  if (!version) return;
  // The variables stay for now: Mocha starts itself again if it has flags for Node.js.
  runner.join("Mocha");
  runner.wrap(require("node:child_process"), "spawn", (call, [, words]) =>
    /\/mocha\/lib\/cli\/cli/.test(String(words)) ? runner.within("runner", call) : call(),
  );
  /** @type {import("./hooks.cjs").Manner} */
  const manner = { probes: !runner.isUnderCoverage(), shared: true, tests: [] };
  probes.state.outlastsTest = true;
  modules.followCommonJs(manner);
  runner.afterLoading([
    [
      /\/mocha\/lib\/cli\/collect-files\.c?js$/,
      (module) => runner.wrap(module, "exports", (call) => runner.within("aside", call)),
    ],
    [/\/mocha\/lib\/mocha\.c?js$/, (module) => patch(module.exports.prototype, manner, version)],
  ]);
}

/** @param {any} prototype @param {import("./hooks.cjs").Manner} manner @param {string} version */
function patch(prototype, manner, version) {
  /** @type {unknown} */
  let loaded;
  runner.wrap(prototype, "loadFilesAsync", async (call, _, mocha) => {
    if (loaded || mocha.options.watch) return call();
    loaded = mocha;
    injection.hide();
    manner.tests.push(
      ...mocha.files.map((/** @type {string} */ file) =>
        runner.within("aside", () => realpathSync(file)),
      ),
    );
    modules.followEsm(manner);
    const countHooks = () => HOOKS.flatMap((kind) => mocha.suite[kind]).length;
    let hooks = countHooks();
    mocha.suite.on("post-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
      if (countHooks() > hooks) hooked.add(file);
      hooks = countHooks();
    });
    mocha.suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
      const path = manner.tests[mocha.files.indexOf(file)];
      const scope = sources.scopeOf(path);
      send(["entry", path], ["background", scope], ["uses", modules.MEMORY]);
      runner.renew(true);
    });
    try {
      return await call();
    } finally {
      mark("background");
      runner.renew(false);
    }
  });
  runner.wrap(prototype, "run", (call, _, mocha) => {
    if (mocha.options.parallel && mocha.options.jobs !== 1)
      runner.giveUp("Mocha runs with --parallel");
    const files =
      mocha === loaded &&
      !mocha.options.delay &&
      !mocha.suite.hasOnly() &&
      choose(mocha, manner.tests, version);
    loaded &&= true;
    const events = call();
    if (files) follow(events, files);
    return events;
  });
}

/**
 * @typedef {object} File
 * @property {string} name
 * @property {string} scope
 * @property {any[]} members its suites and tests at the top level
 * @property {number} ended how many of its tests have an outcome
 * @property {boolean} [hasFailed]
 * @property {boolean} [wasRetried]
 */

/** Takes the skipped files out, and returns the others by Mocha's name for them.
 * @param {any} mocha @param {string[]} paths @param {string} version */
function choose({ suite, files, options }, paths, version) {
  /** @type {Map<string, File>} */
  const found = new Map();
  const shared = [];
  for (const [position, file] of files.entries()) {
    const [name, scope] = [runner.nameOf(paths[position]), sources.scopeOf(paths[position])];
    const members = [...suite.tests, ...suite.suites].filter((member) => member.file === file);
    if (members.length > 0) found.set(file, { name, scope, members, ended: 0 });
    // A file without tests is there for the others, and a hook at the root runs for all.
    if (members.length === 0 || hooked.has(file)) {
      mark("link", "runner", scope);
      shared.push(name);
    }
  }
  const tests = [...found.values()].map((file) => file.name);
  const facts = { Mocha: version, "Mocha's options": runner.describe(options, IDLE) };
  const skipped = runner.ask({ tests, facts, settings: { [SHARED_FILES]: shared.join("\n") } });
  if (!skipped) return undefined;
  mark("setting", SHARED_FILES);
  const isDue = (/** @type {any} */ member) => !skipped.has(found.get(member.file)?.name);
  const before = suite.total();
  suite.tests = suite.tests.filter(isDue);
  suite.suites = suite.suites.filter(isDue);
  if (suite.total() < before) options.failZero = false;
  return new Map([...found].filter(([, file]) => !skipped.has(file.name)));
}

/** @param {any} events Mocha's runner @param {Map<string, File>} files */
function follow(events, files) {
  const grep = (/** @type {any} */ member) =>
    member.eachTest
      ? events.grepTotal(member)
      : events.grepTotal({ eachTest: (/** @type {Function} */ each) => each(member) });
  const expected = new Map(
    [...files.values()].map((file) => [file, file.members.reduce((sum, it) => sum + grep(it), 0)]),
  );
  /** @type {File | undefined} */
  let current;
  /** @param {File} [file] */
  function enter(file) {
    if (file === current) return;
    if (current) mark("leave", `test:${current.name}`);
    current = file;
    probes.endTest();
    probes.state.outlastsTest = !file;
    runner.renew(Boolean(file));
    if (file) send(["resume", file.name], ["uses", file.scope]);
  }
  /** @param {any} member */
  function fileOf(member) {
    let top = member;
    while (top?.parent && !top.parent.root) top = top.parent;
    return files.get(top?.file);
  }
  events.prependListener("suite", (/** @type {any} */ it) => it.parent?.root && enter(fileOf(it)));
  events.prependListener("test", (/** @type {any} */ it) => it.parent?.root && enter(fileOf(it)));
  events.prependListener(
    "hook",
    (/** @type {any} */ it) => it.parent?.root && /^"(before|after) all"/.test(it.title) && enter(),
  );
  for (const event of ["pass", "pending"]) {
    events.on(event, (/** @type {any} */ it) =>
      Object.assign(fileOf(it) ?? {}, { ended: (fileOf(it)?.ended ?? 0) + 1 }),
    );
  }
  events.on("retry", (/** @type {any} */ it) =>
    Object.assign(fileOf(it) ?? {}, { wasRetried: true }),
  );
  events.on("fail", (/** @type {any} */ it) => {
    for (const file of [fileOf(it), current]) Object.assign(file ?? {}, { hasFailed: true });
  });
  events.prependOnceListener("end", () => {
    for (const file of files.values()) {
      // A file that the filter leaves no test of has passed too.
      if (expected.get(file) === 0) enter(file);
      if (file.hasFailed) mark("failed", file.name);
      else if (file.ended >= (expected.get(file) ?? 0)) mark("passed", file.name);
      if (file.wasRetried) mark("doubt", file.name);
    }
    enter();
    mark("background", "aside");
  });
}

module.exports = { start };

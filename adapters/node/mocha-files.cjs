// Follows the test files that one process of Mocha loads and runs. They share all their modules.
"use strict";

const { realpathSync } = require("node:fs");
const { mark, send } = require("./channel.cjs");
const modules = require("./modules.cjs");
const probes = require("./probes.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");

const HOOKS = ["_beforeAll", "_beforeEach", "_afterEach", "_afterAll"];

/**
 * @typedef {object} File
 * @property {string} name
 * @property {string} scope
 * @property {any[]} members its suites and tests at the top level
 * @property {number} ended how many of its tests have an outcome
 * @property {boolean} [hasFailed]
 * @property {boolean} [wasRetried]
 */

/** @type {import("./hooks.cjs").Manner} */
const manner = { probes: false, shared: true, tests: [] };
/** The files that added a hook to the root suite. @type {Set<string>} */
const hooked = new Set();

/** @param {boolean} hasProbes @param {(prototype: any) => void} patch is given Mocha's class */
function prepare(hasProbes, patch) {
  manner.probes = hasProbes;
  probes.state.outlastsTest = true;
  modules.followCommonJs(manner);
  runner.afterLoading([
    [/\/mocha\/lib\/mocha\.c?js$/, (module) => patch(module.exports.prototype)],
  ]);
}

/** @param {string} file as Mocha names it */
function pathOf(file) {
  return runner.within("aside", () => realpathSync(file));
}

/** @param {any} mocha @param {() => Promise<unknown>} call loads its files */
async function load({ files, suite }, call) {
  const isFirst = manner.tests.length === 0;
  manner.tests.push(...files.map(pathOf));
  if (isFirst) modules.followEsm(manner);
  const countHooks = () => HOOKS.flatMap((kind) => suite[kind]).length;
  let hooks = 0;
  suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
    const path = pathOf(file);
    send(["entry", path], ["background", sources.scopeOf(path)], ["uses", modules.MEMORY]);
    runner.renew(true);
    hooks = countHooks();
  });
  suite.on("post-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
    if (countHooks() > hooks) hooked.add(file);
  });
  try {
    return await call();
  } finally {
    mark("background");
    runner.renew(false);
  }
}

/** The loaded files, by Mocha's names for them. @param {any} mocha @returns {Map<string, File>} */
function gather({ files, suite }) {
  const found = new Map();
  for (const file of files) {
    const path = pathOf(file);
    const members = [...suite.tests, ...suite.suites].filter((member) => member.file === file);
    found.set(file, { name: runner.nameOf(path), scope: sources.scopeOf(path), members, ended: 0 });
  }
  return found;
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

module.exports = { follow, gather, hooked, load, pathOf, prepare };

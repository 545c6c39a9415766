// Follows one test file through Jest's sandbox. All that happens outside the sandbox is cached for
// later files, so it belongs to the runner.
"use strict";

const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { runInContext } = require("node:vm");
const { mark, send } = require("./channel.cjs");
const probes = require("./probes.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");
const variables = require("./variables.cjs");

const RESOLVER = "loader:Jest's resolver";

/** @typedef {{runner: string, probes: boolean, isolated: boolean, projects: Record<string, string>}} Orders */

/** @type {{name: string, path: string, orders: Orders, isSettingUp: boolean, onEnd?: Function} | undefined} */
let test;
/** How many stretches of work for all tests have begun and not ended. */
let stretches = 0;

function prepare() {
  probes.install(globalThis, Function);
  mark("uses", RESOLVER);
  runner.wrap(Module.prototype, "load", (call) =>
    test?.isSettingUp === false ? runner.within("runner", call) : call(),
  );
  runner.afterLoading([
    [/\/jest-resolve\/build\/index\.js$/, (module) => patchResolver(module.exports.default)],
    [/\/jest-runtime\/build\/index\.js$/, patchRuntime],
  ]);
}

/** Whether nothing that a test can call lives on after it. @param {any} test */
function isSealed({ context: { config } }) {
  return (
    /\/jest-environment-(node|jsdom)\/build\/index\.js$/.test(config.testEnvironment) &&
    !process.versions.pnp
  );
}

/** @param {any} config @param {Record<string, string>} projects */
function settingsOf(config, projects) {
  const project = runner.nameOf(config.rootDir, projects[config.id]) || ".";
  return [
    `Jest's configuration for ${project}`,
    `the manual mocks and named packages of ${project}`,
  ];
}

/** @param {string} path @param {any} config @param {Orders} orders */
function begin(path, config, orders) {
  test = { name: runner.nameOf(path, orders.projects[config.id]), path, orders, isSettingUp: true };
  const settings = settingsOf(config, orders.projects).map((name) => ["setting", name]);
  send(
    ["forgetful"],
    ...(orders.isolated ? [["isolated"]] : []),
    ["enter", `test:${test.name}`],
    ...settings,
  );
  sources.countWhole(path);
  send(["enter", "runner"], ["background", "runner"], ["entry", path], ["source", path]);
  runner.renew(false);
}

function endSetUp() {
  if (test?.isSettingUp) send(["source"], ["background"], ["leave", "runner"]);
  if (test) test.isSettingUp = false;
}

function end() {
  endSetUp();
  test?.onEnd?.();
  if (test) mark("leave", `test:${test.name}`);
  test = undefined;
  runner.renew(false);
}

/** @param {any} Resolver */
function patchResolver(Resolver) {
  runner.wrap(Resolver, "findNodeModule", (call) => runner.within(RESOLVER, call));
  runner.wrap(Resolver, "findNodeModuleAsync", (call, [, options]) =>
    options.resolver
      ? forAllTests(() => runner.within(RESOLVER, call))
      : runner.within(RESOLVER, call),
  );
  const known = new Set();
  runner.wrap(Resolver, "unstable_shouldLoadAsEsm", (call, [path]) =>
    known.size === known.add(path).size ? call() : runner.within(RESOLVER, call),
  );
}

/** Asynchronous work cannot be told from the test's own, so both count for all. @param {() => Promise<any>} work */
async function forAllTests(work) {
  if (stretches++ === 0) send(["enter", "runner"], ["background", "runner"]);
  runner.renew();
  try {
    return await work();
  } finally {
    if (--stretches === 0) send(["background"], ["leave", "runner"]);
    runner.renew();
  }
}

/** @param {any} module */
function patchRuntime(module) {
  module.exports.default = new Proxy(module.exports.default, {
    construct(Runtime, given, target) {
      const [, environment, , transformer, contents] = given;
      const context = test?.isSettingUp && environment.getVmContext();
      if (test && context) {
        endSetUp();
        runner.renew(true);
        probes.install(environment.global, runInContext("Function", context));
        if (environment.global.process?.env) variables.watch(environment.global);
        patchLoading(transformer, contents, test.orders.probes ? test.path : undefined);
        // A file may name an environment of its own, which could keep what the test reads.
        if (
          test.orders.isolated &&
          !/^(Node|JSDOM)Environment$/.test(environment.constructor.name)
        ) {
          forAllTests(
            () => new Promise((resolve) => Object.assign(test ?? {}, { onEnd: resolve })),
          );
        }
      }
      return Reflect.construct(Runtime, given, target);
    },
  });
}

/** @param {any} transformer @param {Map<string, string>} contents @param {string | undefined} testPath missing without probes */
function patchLoading(transformer, contents, testPath) {
  /** @type {string | undefined} */
  let transforming;
  runner.wrap(contents, "get", (call, [path]) => {
    // A type checker reads other modules through this cache.
    if (transforming && path !== transforming && contents.has(path)) mark("whole", path);
    if (transforming === undefined && !contents.has(path) && sources.isOwn(path)) {
      contents.set(
        path,
        sources.whileLoading(path, () => readFileSync(path, "utf8")),
      );
    }
    return call();
  });
  /** @param {string} path @param {() => any} call */
  function transform(path, call) {
    // A transformer keeps its configuration, and whatever else it reads, for all its files.
    const tool = transformer.shouldTransform(path) && transformer._getTransformPath?.(path);
    const scope =
      typeof tool === "string" ? `module:the transformer ${runner.nameOf(tool)}` : "runner";
    transforming = path;
    try {
      mark("uses", scope);
      return runner.within(scope, () => sources.whileLoading(path, call));
    } finally {
      transforming = undefined;
    }
  }
  /** @param {string} path @param {any} result */
  function account(path, result) {
    if (!testPath || path === testPath) {
      sources.countWhole(path);
      return result;
    }
    return { ...result, code: sources.load(path, result.code, { map: result.sourceMapPath }) };
  }
  const matters = (/** @type {string} */ path) =>
    sources.isOwn(path) || transformer.shouldTransform(path);
  runner.wrap(transformer, "transform", (call, [path]) =>
    matters(path) ? account(path, transform(path, call)) : call(),
  );
  runner.wrap(transformer, "transformAsync", async (call, [path]) =>
    matters(path) ? account(path, await forAllTests(() => transform(path, call))) : call(),
  );
  runner.wrap(transformer, "transformJson", (call, [path]) => {
    sources.countWhole(path);
    return transform(path, call);
  });
}

module.exports = { begin, end, isSealed, isTesting: () => Boolean(test), prepare, settingsOf };

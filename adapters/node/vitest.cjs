// Vitest's main process: asks which test files to run, tells how each ended, and reads the sources
// for its workers.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { dirname } = require("node:path");
const { pathToFileURL } = require("node:url");
const { mark, send } = require("./channel.cjs");
const injection = require("./injection.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");
const worker = require("./vitest-worker.cjs");

const VITE = "loader:Vite";
const ESBUILD = "bundler:esbuild";
const ENDINGS = "/.json/.yaml/.yml/.js/.cjs/.mjs/.ts/.cts/.mts";
const POOLS = ["forks", "threads", "vmForks", "vmThreads"];
/** Options that only choose test files, order them or report on them. */
const IDLE = [
  "bail",
  "benchmark",
  "diff",
  "logHeapUsage",
  "maxWorkers",
  "printConsoleTrace",
  "root",
  "sequence",
  "slowTestThreshold",
];

/** @type {worker.Orders | undefined} */
let orders;
/** Vitest reads each for the comment that names its environment. @type {Set<string>} */
const testFiles = new Set();

/** @param {string} script */
function start(script) {
  const version = runner.fittingVersion("Vitest", script, 3, 4);
  if (!version) return;
  injection.hide();
  runner.join("Vitest");
  runner.wrap(require("node:child_process"), "spawn", (call, [program]) =>
    /\/bin\/esbuild$/.test(program) ? runner.within(ESBUILD, call) : call(),
  );
  runner.joinWorkers(/\/tinypool\/dist\/entry\/|\/vitest\/dist\/workers\//, () => orders);
  send(["uses", VITE], ["uses", ESBUILD]);
  // Vitest exports its main class only as a type, so it is looked for before the command starts.
  runner.wrap(Module, "runMain", async (call) => {
    const Vitest = await findClass(
      `${script.replace(/(vitest\.mjs|dist\/cli\.js)$/, "")}dist/chunks`,
    );
    if (Vitest?.prototype.runFiles) patch(Vitest.prototype, version);
    else runner.giveUp(`the adapter does not fit Vitest ${version}`);
    return call();
  });
}

/** @param {string} folder @returns {Promise<any>} */
async function findClass(folder) {
  try {
    const chunk = fs.readdirSync(folder).find((name) => name.startsWith("cli-api."));
    const exported = Object.values(await import(pathToFileURL(`${folder}/${chunk}`).href));
    return exported.find((it) => typeof it === "function" && it.name === "Vitest");
  } catch {
    return undefined;
  }
}

/** @param {any} prototype @param {string} version */
function patch(prototype, version) {
  runner.wrap(prototype, "start", (call, _, vitest) => {
    for (const search of ["getRelevantTestSpecifications", "globTestSpecifications"]) {
      runner.wrap(vitest.specifications, search, searching);
    }
    runner.wrap(vitest.cache?.stats, "populateStats", searching);
    return call();
  });
  runner.wrap(prototype, "resolveWorkspaceConfigPath", (call, _, vitest) => {
    const folder = dirname(vitest.vite.config.configFile ?? `${vitest.config.root}/.`);
    mark("names", folder, "vitest.workspace/vitest.projects", ENDINGS);
    return searching(call);
  });
  runner.wrap(prototype, "initCoverageProvider", async (call) => {
    const provider = await call();
    if (typeof provider?.coverageFilesDirectory === "string")
      mark("temporary", provider.coverageFilesDirectory);
    runner.wrap(provider ?? {}, "clean", searching);
    return provider;
  });
  runner.wrap(prototype, "runFiles", async (call, _, vitest) => {
    if (vitest.config.watch || vitest.config.mode === "benchmark" || vitest.mode === "benchmark")
      return call();
    /** @type {any[]} */
    const due = [];
    runner.wrap(vitest.config.sequence.sequencer.prototype, "sort", async (sort) => {
      const sorted = await sort();
      const chosen = choose(vitest, sorted, version);
      due.push(...chosen);
      // Vitest fails a run without tests.
      if (sorted.length > 0 && due.length === 0)
        runner.wrap(vitest._testRun, "hasFailed", (check, [all]) => all.length > 0 && check());
      return chosen;
    });
    runner.wrap(vitest, "report", (report, [event, module]) => {
      if (event === "onTestModuleEnd" && orders) finish(module);
      return report();
    });
    runner.wrap(vitest.cache.results, "updateResults", (update) => {
      if (orders) send(["leave", VITE], ["background", "aside"]);
      return update();
    });
    try {
      return await call();
    } finally {
      const isSpoilt = vitest.state.getUnhandledErrors().length > 0 || vitest.isCancelling;
      for (const { testModule } of due.filter((it) => orders && it.testModule)) {
        finish(testModule);
        if (isSpoilt) mark("doubt", nameOf(testModule));
      }
      orders = undefined;
      mark("background");
    }
  });
}

let searches = 0;

/** Vite goes on starting meanwhile, so what is opened still counts. @param {() => Promise<unknown>} search */
async function searching(search) {
  if (searches++ === 0) mark("background", "search");
  try {
    return await search();
  } finally {
    if (--searches === 0) mark("background");
    runner.renew();
  }
}

/** @param {any} file a specification or a module */
function nameOf(file) {
  return runner.nameOf(file.moduleId, file.project.name);
}

/** @param {any} vitest @param {any[]} files @param {string} version */
function choose(vitest, files, version) {
  const known = files.filter((file) => POOLS.includes(file.pool) && !file.testLines?.length);
  /** @type {Record<string, string>} */
  const settings = {};
  for (const { name, serializedConfig, vite } of vitest.projects) {
    // Vite looks for this while the test files are being searched for.
    mark("names", vite.config.root, ".postcssrc/postcss.config", ENDINGS);
    const { seed, ...sequence } = serializedConfig.sequence;
    const launch = {
      file: vite.config.configFile,
      order: sequence,
      seed: sequence.shuffle ? seed : undefined,
    };
    settings[worker.settingOf(name)] = runner.describe(
      { ...serializedConfig, coverage: serializedConfig.coverage.enabled, launch },
      IDLE,
    );
  }
  const { coverage } = vitest.config;
  const all =
    coverage.enabled && Object.keys(coverage.thresholds ?? {}).length > 0
      ? "coverage has a threshold"
      : undefined;
  const isWhole =
    known.length > 0 && known.length === files.filter((file) => POOLS.includes(file.pool)).length;
  const skipped =
    isWhole && runner.ask({ tests: known.map(nameOf), facts: { Vitest: version }, settings, all });
  if (!skipped) return files;
  if (coverage.enabled && skipped.size > 0)
    mark("notice", "coverage counts only the tests that ran; give --all for the total");
  if (!orders) beginServing(vitest);
  for (const file of known) testFiles.add(file.moduleId);
  send(...known.map((file) => ["entry", file.moduleId]));
  // V8 reports coverage by offsets, which probes would move.
  orders = {
    runner: "vitest",
    probes: !(coverage.enabled && coverage.provider !== "istanbul") && !runner.isUnderCoverage(),
  };
  return files.filter((file) => !known.includes(file) || !skipped.has(nameOf(file)));
}

/** From here on, this process works for every test. Each worker tells which modules it ran.
 * @param {any} vitest */
function beginServing(vitest) {
  const loading = new Set();
  const fileOf = (/** @type {string} */ id) => id.replace(/[?#].*$/s, "");
  for (const { vite } of vitest.projects) {
    const environments = /** @type {any[]} */ (Object.values(vite.environments ?? { vite }));
    for (const { pluginContainer } of environments) {
      runner.wrap(pluginContainer, "load", (load, [id]) => {
        loading.add(fileOf(id));
        return load();
      });
      runner.wrap(pluginContainer, "transform", (transform, [, id]) => {
        loading.delete(fileOf(id));
        return transform();
      });
    }
  }
  runner.wrap(fs.promises, "readFile", async (read, [path, options]) =>
    loading.delete(path) || testFiles.has(path)
      ? sources.whileLoading(path, () => fs.readFileSync(path, options))
      : read(),
  );
  Module.syncBuiltinESMExports();
  worker.onModule((path, code) => {
    if (worker.isFile(path)) sources.countWhole(path);
    return code;
  });
  send(["enter", VITE], ["background", VITE]);
  runner.renew();
}

/** @param {any} module */
function finish(module) {
  const state = module.state();
  if (state === "pending" || state === "queued") return;
  const isFlaky = [...module.children.allTests()].some((test) => test.diagnostic()?.flaky);
  const name = nameOf(module);
  send(
    [state === "failed" || !module.ok() ? "failed" : "passed", name],
    ...(isFlaky ? [["doubt", name]] : []),
  );
}

module.exports = { start };

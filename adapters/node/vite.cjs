// Vitest's main process searches the project, and reads and transforms the sources for its workers.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { resolve } = require("node:path");
const { mark, send } = require("./channel.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");
const { caller } = require("./variables.cjs");
const worker = require("./vitest-worker.cjs");

const VITE = "loader:Vite";
const ESBUILD = "bundler:esbuild";
/** These go through every folder, for its `tsconfig.json` alone. */
const CRAWLERS = /\/node_modules\/(tsconfck\/src\/find-all|vite-tsconfig-paths\/)/;

/** Vitest reads each for the comment that names its environment. @type {Set<string>} */
const testFiles = new Set();

function prepare() {
  send(["uses", VITE], ["uses", ESBUILD]);
  runner.wrap(require("node:child_process"), "spawn", (call, [program]) =>
    /\/bin\/esbuild$/.test(program) ? runner.within(ESBUILD, call) : call(),
  );
  runner.wrap(fs, "readdir", (call, [folder, options, done]) => {
    const entries = done && crawl(folder, options);
    return entries ? process.nextTick(done, null, entries) : call();
  });
  runner.wrap(fs.promises, "readdir", (call, [folder, options]) => {
    const entries = crawl(folder, options);
    return entries ? Promise.resolve(entries) : call();
  });
  // The search reads each file of `includeSource`, to see whether it holds tests.
  runner.wrap(fs.promises, "readFile", (call, [path, options]) =>
    searches > 0 && /\/vitest\/dist\/chunks\/cli-api/.test(callers())
      ? (async () => runner.within("aside", () => fs.readFileSync(path, options)))()
      : call(),
  );
  Module.syncBuiltinESMExports();
}

/** The file of the first frame outside the adapter. */
function callers() {
  return caller(callers, 10, (file) => !file?.includes(__dirname));
}

/** Lists a folder for a crawler, and for nobody else. @param {string} folder @param {any} options */
function crawl(folder, options) {
  if (!CRAWLERS.test(callers())) return undefined;
  try {
    const entries = runner.within("aside", () => fs.readdirSync(folder, options));
    mark("names", resolve(folder), "*", "config.json");
    return entries;
  } catch {
    return undefined;
  }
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

/** @param {string[]} paths */
function addTestFiles(paths) {
  for (const path of paths) testFiles.add(path);
  send(...paths.map((path) => ["entry", path]));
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

function endServing() {
  send(["leave", VITE], ["background", "aside"]);
}

module.exports = { addTestFiles, beginServing, endServing, prepare, searching };

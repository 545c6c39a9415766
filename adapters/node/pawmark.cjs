// Every Node.js process of the command loads this. It waits, at almost no cost, to see whether the
// process becomes a test runner. Old versions must be able to parse it.
"use strict";

const LEAST_VERSION = 18;

function start() {
  const isMain = require("worker_threads").isMainThread;
  const orders = process.env.PAWMARK_WORKER;
  if (orders) {
    const given = JSON.parse(orders);
    return require(`./${given.runner}-worker.cjs`).start(given);
  }
  if (!isMain) return undefined;
  if (!process.argv[1]) return awaitJest();
  if (process.env.NODE_TEST_CONTEXT) return require("./node-test.cjs").start();
  const script = realPath(process.argv[1]);
  if (/\/node_modules\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(script))
    return require("./vitest.cjs").start(script);
  if (/\/node_modules\/mocha\/(bin\/|lib\/cli\/cli)/.test(script))
    return require("./mocha.cjs").start(script);
  if (/\/node_modules\/jest(-cli)?\/bin\/jest\.js$/.test(script))
    return require("./jest.cjs").start(script, true);
  if (/\/yarn(pkg|-[\w.-]+)?(\.c?js)?$/.test(script)) keepShimsFirst();
  return awaitJest();
}

/** Yarn puts a `node` of its own first in `PATH`, which would go round the shim. */
function keepShimsFirst() {
  const processes = /** @type {any} */ (require("child_process"));
  const { spawn } = processes;
  const shims = process.env.PAWMARK_SHIMS;
  processes.spawn = (/** @type {any[]} */ ...given) => {
    const { env: variables } = given[2] || given[1] || {};
    const folders = variables ? String(variables.PATH).split(":") : [];
    if (shims && folders.includes(shims))
      variables.PATH = [shims, ...folders.filter((it) => it !== shims)].join(":");
    return spawn(...given);
  };
}

/** @param {string} path */
function realPath(path) {
  try {
    return require("fs").realpathSync.native(path);
  } catch (_) {
    return path;
  }
}

/** Other tools, such as react-scripts, start Jest in their own process. */
function awaitJest() {
  const prototype = /** @type {any} */ (require("module")).prototype;
  const load = prototype.load;
  let isWaiting = true;
  prototype.load = function (/** @type {string} */ path) {
    if (
      isWaiting &&
      /\/node_modules\/(jest|jest-cli)\/build\/(index|jest)\.js$/.test(path) &&
      process.env.PAWMARK_SOCKET
    ) {
      isWaiting = false;
      require("./jest.cjs").start(path, false);
    }
    return load.call(this, path);
  };
}

if (process.env.PAWMARK_SOCKET && Number.parseInt(process.versions.node, 10) >= LEAST_VERSION)
  start();

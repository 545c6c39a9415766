// A worker of Jest. It is a runner only if it is given tests.
"use strict";

const injection = require("./injection.cjs");
const sandbox = require("./jest-sandbox.cjs");
const runner = require("./runner.cjs");

/** @param {sandbox.Orders} orders */
function start(orders) {
  injection.hide();
  runner.join("a worker of Jest");
  sandbox.prepare();
  /** @param {any} module */
  function patch(module) {
    runner.wrap(module.exports, "worker", async (call, [{ config, path }]) => {
      sandbox.begin(path, config, orders);
      try {
        return await call();
      } finally {
        sandbox.end();
      }
    });
  }
  runner.afterLoading([[/\/jest-runner\/build\/testWorker\.js$/, patch]]);
}

module.exports = { start };

// A worker of `mocha --parallel`. It loads and runs one file at a time.
"use strict";

const injection = require("./injection.cjs");
const files = require("./mocha-files.cjs");
const runner = require("./runner.cjs");

/** @param {{probes: boolean}} orders */
function start(orders) {
  injection.hide();
  runner.join("a worker of Mocha");
  files.prepare(orders.probes, (prototype) => {
    runner.wrap(prototype, "loadFilesAsync", (call, _, mocha) =>
      mocha.isWorker ? files.load(mocha, call) : call(),
    );
    runner.wrap(prototype, "run", (call, _, mocha) => {
      const found = mocha.isWorker && !mocha.options.delay && files.gather(mocha);
      const events = call();
      if (found) files.follow(events, found);
      return events;
    });
  });
}

module.exports = { start };

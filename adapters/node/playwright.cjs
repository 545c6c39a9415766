// Every Node.js process beneath `pawmark run --services` loads this. It acts only in the workers of
// Playwright. Old versions must be able to parse it.
"use strict";

const WORKER = /\/playwright\/lib\/(worker\/workerProcessEntry|common\/process)\.js$/;

if (process.env.PAWMARK_COLLECTOR && process.send && WORKER.test(process.argv[1]))
  require("./playwright-worker.cjs").start();

// The adapter for services, which every thread of every Node.js process loads first.
// docs/service-scripts.md says what it sees. Old versions must be able to parse this file.
"use strict";

const LEAST_VERSION = 20;

function start() {
  if (Number.parseInt(process.versions.node, 10) < LEAST_VERSION)
    throw new Error(`it is older than version ${LEAST_VERSION}`);
  const relay = require("./service-relay.cjs");
  relay.start();
  try {
    // Each takes what it needs of the runtime before any of them changes that.
    const names = ["hits", "probes", "io", "modules"];
    for (const part of names.map((name) => require(`./service-${name}.cjs`))) part.start();
  } catch (error) {
    relay.lose(`its adapter could not start: ${error}`);
    throw error;
  }
}

// Each kit in NODE_OPTIONS asks for it.
if (
  (process.env.PAWMARK_RELAY || process.env.PAWMARK_SERVICE) &&
  !("__pawmark_service__" in globalThis)
) {
  try {
    start();
  } catch (error) {
    const why = /** @type {Error} */ (error).message;
    process.stderr.write(`pawmark: this Node.js runs without probes: ${why}\n`);
  }
}

// Hides Pawmark's variables from tests, and hands them to the runner's own workers.
"use strict";

/** Not the one that is watched. */
const real = process.env;
const own = /** @type {Record<string, string>} */ (Object.fromEntries(Object.entries(real).filter(([name]) => name.startsWith("PAWMARK_"))));
const option = own.PAWMARK_NODE ?? "";

/** A list, its separator, and which of its entries are Pawmark's. @type {[string, string, (entry: string) => boolean][]} */
const ADDED = [
  ["NODE_OPTIONS", " ", (entry) => entry === option],
  ["PATH", ":", (entry) => entry === own.PAWMARK_SHIMS],
  ["PYTHONPATH", ":", (entry) => entry === own.PAWMARK_PYTHON],
  ["GODEBUG", ",", (entry) => entry.startsWith("pawmark=")],
  ["MAVEN_OPTS", " ", (entry) => entry.includes("libpawmark.so")],
  ["GRADLE_OPTS", " ", (entry) => entry.includes("libpawmark.so")],
];

/** @param {NodeJS.ProcessEnv} variables */
function hide(variables = real) {
  for (const name of Object.keys(own)) delete variables[name];
  for (const [name, separator, isOurs] of ADDED) {
    const entries = variables[name]?.split(separator) ?? [];
    const others = entries.filter((entry) => !isOurs(entry));
    if (others.length > 0) variables[name] = others.join(separator);
    else delete variables[name];
  }
  return variables;
}

/** Brings the adapter into the processes and threads that start from a matching script.
 * @param {RegExp} entry
 * @param {() => object | undefined} orders nothing while tests are not recorded */
function joinWorkers(entry, orders) {
  /** @param {unknown} script @param {any} options */
  function extended(script, options) {
    const given = entry.test(String(script)) && orders();
    if (!given) return options;
    const variables = typeof options?.env === "object" ? options.env : real;
    const NODE_OPTIONS = [option, variables.NODE_OPTIONS].filter(Boolean).join(" ");
    return { ...options, env: { ...variables, ...own, NODE_OPTIONS, PAWMARK_WORKER: JSON.stringify(given) } };
  }
  const processes = /** @type {any} */ (require("node:child_process"));
  const threads = /** @type {any} */ (require("node:worker_threads"));
  processes.fork = new Proxy(processes.fork, {
    apply: (fork, self, given) =>
      Reflect.apply(fork, self, Array.isArray(given[1]) ? [given[0], given[1], extended(given[0], given[2])] : given),
  });
  threads.Worker = new Proxy(threads.Worker, {
    construct: (Worker, [script, options], target) => Reflect.construct(Worker, [script, extended(script, options)], target),
  });
  require("node:module").syncBuiltinESMExports();
}

module.exports = { hide, joinWorkers, own };

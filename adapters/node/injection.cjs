// Hides Pawmark's variables from tests, and hands them to the runner's own workers.
"use strict";

/** The user's own, such as a token, stay as they are. */
const INJECTED = /^PAWMARK_(ISOLATE|JVM|NODE|ORDER|PROBES|PYTHON|ROOT|SHIMS|SOCKET|STDIN|WORKER)$/;

/** Not the one that is watched. */
const real = process.env;
const own = /** @type {Record<string, string>} */ (
  Object.fromEntries(Object.entries(real).filter(([name]) => INJECTED.test(name)))
);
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

/** The variables for a worker that is to load the adapter. @param {unknown} given @param {object} orders */
function forWorker(given, orders) {
  const variables = /** @type {NodeJS.ProcessEnv} */ (
    typeof given === "object" && given !== process.env ? given : real
  );
  const NODE_OPTIONS = [option, variables.NODE_OPTIONS].filter(Boolean).join(" ");
  return { ...variables, ...own, NODE_OPTIONS, PAWMARK_WORKER: JSON.stringify(orders) };
}

module.exports = { forWorker, hide, own };

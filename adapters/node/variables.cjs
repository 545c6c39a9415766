// Sees which environment variables are read.
"use strict";

const { types } = require("node:util");
const { MessagePort } = require("node:worker_threads");
const { mark, send } = require("./channel.cjs");

/** Node.js and its libraries read these from native code. */
const STEERING = [
  ..."HOME ICU_DATA LANG LANGUAGE LC_ALL LC_MESSAGES LD_LIBRARY_PATH LD_PRELOAD".split(" "),
  ..."NODE_DEBUG NODE_EXTRA_CA_CERTS NODE_ICU_DATA NODE_NO_WARNINGS NODE_OPTIONS NODE_PATH".split(
    " ",
  ),
  ..."NODE_PENDING_DEPRECATION NODE_PRESERVE_SYMLINKS OPENSSL_CONF SSL_CERT_DIR SSL_CERT_FILE".split(
    " ",
  ),
  ..."TEMP TMP TMPDIR TZ UV_THREADPOOL_SIZE".split(" "),
];

/** These go through all variables only to set up logging, or for a child, which counts them itself. */
const SKIMS =
  /^node:(child_process|internal\/(worker|child_process))|\/node_modules\/(debug|obug)\//;
/** A runner copies the variables for its workers, where each read is seen. */
const RUNNERS =
  /\/node_modules\/(jest-(runner|util|worker)|mocha|tinypool|vite|vite-node|vitest|yargs-parser)\//;
/** These ask for the ids of CI jobs, or for the shell, only to choose how to report. */
const DETECTORS = /\/node_modules\/(ci-info|std-env|yargs)\//;
/** Addons that resolve and transform modules for a runner. */
const COMPILERS = /\/node_modules\/@(oxc-[a-z]+|rolldown|rollup|swc|unrs)\//;

const reported = new Set();
/** @type {WeakMap<object, object>} */
const originals = new WeakMap();
let isTesting = false;

/**
 * The file of the innermost caller of a function.
 * @param {Function} callee @param {number} depth @param {(file: string | null) => unknown} counts
 */
function caller(callee, depth = 3, counts = Boolean) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = /** @type {{stack?: string}} */ ({});
  try {
    Error.stackTraceLimit = depth;
    Error.prepareStackTrace = (_, frames) =>
      frames.map((frame) => frame.getFileName()).find(counts);
    Error.captureStackTrace(holder, callee);
    return holder.stack ?? "";
  } catch {
    return "";
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/** @param {NodeJS.ProcessEnv} variables */
function watched(variables) {
  // A copy reads every name in order, which says nothing about any one of them.
  const sweeps = {
    values: /** @type {unknown[]} */ ([]),
    descriptors: /** @type {unknown[]} */ ([]),
  };
  /** @param {string | symbol} name @param {unknown[]} sweep @param {Function} trap */
  function note(name, sweep, trap) {
    if (sweep.at(-1) === name) {
      sweep.pop();
      return;
    }
    sweep.length = 0;
    if (typeof name !== "string" || reported.has(name)) return;
    if (!isTesting && name !== "CI" && DETECTORS.test(caller(trap))) return;
    reported.add(name);
    mark("variable", name);
  }
  /** @type {Required<Pick<ProxyHandler<NodeJS.ProcessEnv>, "get" | "has" | "getOwnPropertyDescriptor" | "ownKeys" | "set">>} */
  const traps = {
    get(target, name) {
      note(name, sweeps.values, traps.get);
      return Reflect.get(target, name);
    },
    has(target, name) {
      note(name, [], traps.has);
      return Reflect.has(target, name);
    },
    getOwnPropertyDescriptor(target, name) {
      note(name, sweeps.descriptors, traps.getOwnPropertyDescriptor);
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    ownKeys(target) {
      const [names, file] = [Reflect.ownKeys(target), caller(traps.ownKeys)];
      if (!SKIMS.test(file) && (isTesting || !RUNNERS.test(file))) mark("environment");
      sweeps.values = [...names].reverse();
      sweeps.descriptors = [...names].reverse();
      return names;
    },
    set: (target, name, value, receiver) =>
      Reflect.set(target, name, value, receiver === proxy ? target : receiver),
  };
  const proxy = new Proxy(variables, traps);
  originals.set(proxy, variables);
  return proxy;
}

/** @param {any} global a realm's, which has a `process` of its own */
function watch(global) {
  global.process.env = watched(global.process.env);
  letClone(global, "structuredClone");
}

/** A proxy cannot be cloned, so a call that fails for that is tried again without it.
 * @param {any} owner @param {string} name */
function letClone(owner, name) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(clone, self, given) {
      try {
        return Reflect.apply(clone, self, given);
      } catch (error) {
        if (/** @type {any} */ (error)?.name !== "DataCloneError") throw error;
        return Reflect.apply(clone, self, [unwatched(given[0], new Map()), ...given.slice(1)]);
      }
    },
  });
}

/** @param {any} value @param {Map<object, any>} copies */
function unwatched(value, copies) {
  if (originals.has(value)) {
    mark("environment");
    return originals.get(value);
  }
  if (
    !["[object Object]", "[object Array]"].includes(Object.prototype.toString.call(value)) ||
    types.isProxy(value) ||
    value instanceof MessagePort
  )
    return value;
  if (!copies.has(value)) {
    copies.set(value, Array.isArray(value) ? [] : {});
    for (const [key, inner] of Object.entries(value))
      copies.get(value)[key] = unwatched(inner, copies);
  }
  return copies.get(value);
}

/** Returns the variables as they are at the start. */
function start() {
  const variables = { ...process.env };
  send(...STEERING.map((name) => ["variable", name]));
  watch(globalThis);
  letClone(MessagePort.prototype, "postMessage");
  // A thread gets a copy from native code, and so may an addon.
  process.on(
    "worker",
    (worker) => isTesting && worker.constructor.name !== "InternalWorker" && mark("environment"),
  );
  process.dlopen = new Proxy(process.dlopen, {
    apply(open, self, given) {
      if (isTesting && !COMPILERS.test(given[1])) mark("environment");
      return Reflect.apply(open, self, given);
    },
  });
  return variables;
}

/** Tells that reads go to another scope from now on. @param {boolean} [testing] */
function renew(testing = isTesting) {
  isTesting = testing;
  reported.clear();
}

module.exports = { caller, renew, start, watch };

// Follows Node.js's own loaders.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const Module = /** @type {any} */ (require("node:module"));
const { dirname, isAbsolute, resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const threads = /** @type {any} */ (require("node:worker_threads"));
const { beginImport } = require("./service-probes.cjs");
const sources = require("./service-sources.cjs");

const OWN_IMPORT = /\bimport\s*\(|^\s*(import|export)\b/m;
/** A library cannot name the service's files. */
const COMPUTED_IMPORT = /\bimport\(\s*[^\s"')]/;
const ES_OPTION = /--(import|(experimental-)?loader|input-type|experimental-default-type)|import\(/;

const { register, registerHooks } = Module;
const { state } = sources;
/** @type {any} */
let hooks;
let generation = 0;

/** @param {string} url @param {any} context @param {Function} next */
function load(url, context, next) {
  const path = sources.pathOf(url);
  if (!path || sources.isLibrary(path) || ![...context.conditions].includes("import"))
    return next(url, context);
  state.loading.add(path);
  try {
    return sources.finish(path, next(url, context));
  } finally {
    state.loading.delete(path);
  }
}

function hookIn() {
  generation += 1;
  if (registerHooks) {
    hooks?.deregister();
    hooks = registerHooks({ load });
  } else {
    const url = `${pathToFileURL(`${__dirname}/service-hooks.mjs`)}?${generation}`;
    register?.(url, { data: { main: state.main } });
  }
}

/** Before Node.js 22.15 the hooks cost a thread, so they wait for a sign of ES modules. */
function needHooks() {
  if (generation === 0) hookIn();
}

/** @param {string} path @returns {boolean} */
function isInEsPackage(path) {
  const folder = dirname(path);
  if (!existsSync(`${folder}/package.json`)) return folder !== path && isInEsPackage(folder);
  return /"type"\s*:\s*"module"/.test(readFileSync(`${folder}/package.json`, "utf8"));
}

/** @param {string | undefined} given */
function findMain(given) {
  try {
    state.main = given ? require.resolve(resolve(given)) : "";
    return /\.m[jt]s$/.test(state.main) || (state.main !== "" && isInEsPackage(state.main));
  } catch {
    return false;
  }
}

function followCommonJs() {
  const { load: loadFile, _compile: compile } = Module.prototype;
  /** @param {string} path */
  Module.prototype.load = function (path) {
    if (sources.isLibrary(path)) return loadFile.call(this, path);
    const opening = this.id === "." || path === state.main ? undefined : beginImport();
    state.loading.add(path);
    try {
      return loadFile.call(this, path);
    } finally {
      if (state.loading.delete(path))
        sources.report(path.endsWith(".json") ? "read" : "whole", path);
      opening?.leave();
    }
  };
  /** @param {string} code @param {string} path @param {unknown[]} others */
  Module.prototype._compile = function (code, path, ...others) {
    const isOwn = isAbsolute(path) && !sources.isLibrary(path);
    if (generation === 0 && !isHooksThread() && (isOwn ? OWN_IMPORT : COMPUTED_IMPORT).test(code))
      needHooks();
    state.loading.delete(path);
    return compile.call(this, isOwn ? sources.probed(path, code) : code, path, ...others);
  };
}

function isHooksThread() {
  return threads.isInternalThread ?? (!threads.isMainThread && !threads.parentPort);
}

function start() {
  followCommonJs();
  if (isHooksThread()) return;
  const isEs = threads.isMainThread ? findMain(process.argv[1]) : false;
  if (registerHooks || isEs || ES_OPTION.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`)) {
    hookIn();
  } else if (!threads.isMainThread) {
    const { runMain } = Module;
    Module.runMain = (/** @type {string} */ path) => {
      if (findMain(path)) needHooks();
      return runMain(path);
    };
  }
  // The latest hooks see the results of all others, and probes must come after every transform.
  const name = registerHooks ? "registerHooks" : "register";
  const original = Module[name];
  if (!original) return;
  Module[name] = (/** @type {unknown[]} */ ...given) => {
    const registered = original(...given);
    hookIn();
    return registered;
  };
  Module.syncBuiltinESMExports();
}

module.exports = { start };

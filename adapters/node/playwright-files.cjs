// Finds the project's files that a worker has loaded for a test file, and those that it has read.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { MessageChannel, receiveMessageOnPort } = require("node:worker_threads");

const CODE = /\.[cm]?[jt]sx?$/;
const HOOKS = `let port;
export function initialize(given) { port = given; }
export async function resolve(specifier, context, next) {
  const { parentURL } = context;
  const found = await next(specifier, context);
  port.postMessage([parentURL, found.url]);
  return found;
}`;

const root = path.join(fs.realpathSync(process.env.PAWMARK_SOURCES ?? "."), "/");
/** What each ES module imports. @type {Map<string, Set<string>>} */
const imports = new Map();
/** A helper may keep what it read, so these count for all later tests. @type {Set<string>} */
const read = new Set();
/** Playwright reads every module that it loads, so these count only within a test. @type {Set<string>} */
const readCode = new Set();
/** @type {import("node:worker_threads").MessagePort[]} */
const ports = [];

function watch() {
  watchImports();
  for (const name of ["createReadStream", "readFile", "readFileSync"]) watchReads(fs, name);
  // Playwright only looks at a file to upload, which the browser then reads.
  for (const name of ["open", "readFile", "stat"]) watchReads(fs.promises, name);
}

/** Each hook of Playwright's gets one of the same kind on top, which sees what it resolves. */
function watchImports() {
  const modules = /** @type {any} */ (Module);
  const { register, registerHooks } = modules;
  if (register)
    modules.register = (/** @type {unknown[]} */ ...given) => {
      register(...given);
      const { port1, port2 } = new MessageChannel();
      ports.push(port1);
      const url = `data:text/javascript,${encodeURIComponent(HOOKS)}`;
      register(url, { data: port2, transferList: [port2] });
    };
  /** @param {string} specifier @param {any} context @param {Function} next */
  const resolve = (specifier, context, next) => {
    const { parentURL } = context;
    const found = next(specifier, context);
    addImport([parentURL, found.url]);
    return found;
  };
  if (registerHooks)
    modules.registerHooks = (/** @type {unknown} */ hooks) => {
      const registered = registerHooks(hooks);
      registerHooks({ resolve });
      return registered;
    };
}

/** @param {(string | undefined)[]} urls */
function addImport(urls) {
  if (!urls.every((url) => url?.startsWith("file:///"))) return;
  const [parent, child] = urls.map((url) => fileURLToPath(String(url)));
  imports.set(parent, (imports.get(parent) ?? new Set()).add(child));
}

/** @param {any} owner @param {string} name */
function watchReads(owner, name) {
  owner[name] = new Proxy(owner[name], {
    apply(real, self, given) {
      const isUrl = given[0] instanceof URL && given[0].href.startsWith("file:///");
      const file = isUrl ? fileURLToPath(given[0]) : given[0];
      if (typeof file === "string") (CODE.test(file) ? readCode : read).add(path.resolve(file));
      return Reflect.apply(real, self, given);
    },
  });
}

/** @param {string} file */
function isOwn(file) {
  return file.startsWith(root) && !file.includes("/node_modules/");
}

/** @param {(string | undefined)[]} entries The test file and the configuration. */
function sites(entries) {
  for (const port of ports)
    for (let got = receiveMessageOnPort(port); got; got = receiveMessageOnPort(port))
      addImport(got.message);
  const loaded = new Set(entries.flatMap((file) => (file ? [file, fs.realpathSync(file)] : [])));
  for (const file of loaded) {
    const required = require.cache[file]?.children.map((child) => child.filename) ?? [];
    for (const child of [...required, ...(imports.get(file) ?? [])])
      if (child && !child.includes("/node_modules/")) loaded.add(child);
  }
  return [
    ...[...loaded].filter(isOwn).map((file) => ({ kind: "whole", file })),
    ...[...read, ...readCode].filter(isOwn).map((file) => ({ kind: "read", file })),
  ];
}

function beginTest() {
  readCode.clear();
}

module.exports = { beginTest, sites, watch };

// Accounts for the project's modules as they load: with probes, or else as whole files.
"use strict";

const { Buffer } = require("node:buffer");
const { readFileSync } = require("node:fs");
const { mark, request, send } = require("./channel.cjs");
const { own } = require("./injection.cjs");
const { TAG_DIGITS } = require("./probes.cjs");
const variables = require("./variables.cjs");

const INLINE_MAP = /\/\/# sourceMappingURL=data:[^,\n]*base64,([\w+/=]+)/;
const SCRIPT = /\.([cm]?[jt]s|[jt]sx)$/;

/** By path: the latest code, and what became of it. @type {Map<string, [string, string | undefined]>} */
const latest = new Map();

/** The path from the project's root, if it lies there. @param {string} path */
function inProject(path) {
  return path.startsWith(`${own.PAWMARK_ROOT}/`)
    ? path.slice(own.PAWMARK_ROOT.length + 1)
    : undefined;
}

/** Whether it is one of the project's own scripts. @param {string} path */
function isOwn(path) {
  return SCRIPT.test(path) && !/(^|\/)node_modules\//.test(inProject(path) ?? "node_modules/");
}

/** @param {string} path */
function mayHaveProbes(path) {
  return Boolean(own.PAWMARK_PROBES) && isOwn(path);
}

/** @param {string} path */
function scopeOf(path) {
  return `module:${inProject(path) ?? path}`;
}

/** @param {string} code */
function inlineMap(code) {
  const found = INLINE_MAP.exec(code.slice(code.lastIndexOf("//# sourceMappingURL=data:")));
  return found ? Buffer.from(found[1], "base64").toString() : undefined;
}

/** A test may have mocked the file system. @param {string} [path] */
function readMap(path) {
  try {
    return path ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** Returns the code with probes, if it can have them, and fills its scope.
 * @param {string} path
 * @param {string} code as it is about to run
 * @param {{shared?: boolean, map?: string}} how `map` is the path of a source map */
function weave(path, code, { shared = false, map }) {
  const known = latest.get(path);
  if (known?.[0] === code) return known[1];
  const { woven } =
    request("script ", { path, code, shared, map: inlineMap(code) ?? readMap(map) }) ?? {};
  latest.set(path, [code, woven?.code]);
  if (!woven) return undefined;
  const tag = woven.name.slice(0, TAG_DIGITS);
  const always = woven.always.map((/** @type {number} */ unit) => tag + unit);
  send(
    ["enter", scopeOf(path)],
    ["probed", tag, path, path, ""],
    ["ran", ...always],
    ["leave", scopeOf(path)],
  );
  return /** @type {string} */ (woven.code);
}

/** In a scope of its own, so that no other test inherits it as data. @param {string} path */
function countWhole(path) {
  const scope = `${scopeOf(path)}\twhole`;
  send(["enter", scope], ["whole", path], ["leave", scope], ["uses", scope]);
}

/** Makes the current scope rest on a module, and returns the code to run.
 * @type {(...given: Parameters<typeof weave>) => string} */
function load(path, code, how) {
  const woven = mayHaveProbes(path) ? weave(path, code, how) : undefined;
  if (woven === undefined) countWhole(path);
  else mark("uses", scopeOf(path));
  return woven ?? code;
}

/** What this thread does with the file meanwhile is no use of it as data.
 * @template T @param {string} path @param {() => T} work */
function whileLoading(path, work) {
  mark("source", path);
  try {
    return work();
  } finally {
    mark("source");
  }
}

/** @template T @param {string} scope @param {() => T} work */
function within(scope, work) {
  mark("enter", scope);
  variables.renew();
  try {
    return work();
  } finally {
    mark("leave", scope);
    variables.renew();
  }
}

module.exports = { countWhole, isOwn, load, mayHaveProbes, scopeOf, weave, whileLoading, within };

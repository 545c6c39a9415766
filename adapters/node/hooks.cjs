// Hooks for the loader of ES modules. Older versions of Node.js run them on a thread of their own.
"use strict";

const { Buffer } = require("node:buffer");
const { fileURLToPath } = require("node:url");
const { mark, send } = require("./channel.cjs");
const sources = require("./sources.cjs");

const RESOLVER = "loader:the resolver of Node.js";
const EVERY_MODULE = "module:every ES module";

/**
 * @typedef {object} Manner
 * @property {boolean} probes
 * @property {boolean} shared one process runs several test files
 * @property {string[]} tests their paths
 */

/** The modules that somebody is known to rest on. @type {Set<string>} */
const followed = new Set();

/** Of several copies of the hooks on one thread, only the latest weaves. */
const state = { latest: "" };

/** @param {unknown} url */
function pathOf(url) {
  return typeof url === "string" && url.startsWith("file:") ? fileURLToPath(url) : undefined;
}

/** Fills a module's scope, and returns the code to run.
 * @param {string} path @param {string} code @param {Manner} manner */
function account(path, code, { probes, shared, tests }) {
  const [isTest, scope] = [tests.includes(path), sources.scopeOf(path)];
  const isDivided =
    sources.isOwn(path) && (isTest ? shared : probes && sources.mayHaveProbes(path));
  const woven = isDivided ? sources.weave(path, code, { shared }) : undefined;
  followed.add(path);
  // Pawmark knows what a file does to other modules only if it can divide it.
  if (shared && isDivided && !woven) mark("link", "runner", scope);
  if (woven && !isTest) return woven;
  send(["enter", scope], ["whole", path], ["leave", scope]);
  return code;
}

/** @param {any} context @param {any} resolution @param {Manner} manner */
function link(context, resolution, { tests }) {
  const [from = "", to] = [pathOf(context.parentURL), pathOf(resolution.url)];
  if (to && /\/node_modules\/mocha\/lib\/nodejs\/esm-utils\./.test(from)) {
    // A thread for hooks has only the test files that were known when it started.
    if (!tests.includes(to)) tests.push(to);
  } else if (to) {
    const importer = followed.has(from) || tests.includes(from) ? sources.scopeOf(from) : "runner";
    send(["link", importer, sources.scopeOf(to)], ["link", EVERY_MODULE, sources.scopeOf(to)]);
  }
  return resolution;
}

/** @param {string} path @param {any} loaded @param {Manner} manner */
function finish(path, loaded, manner) {
  // The loader of CommonJS has it next.
  if (
    loaded.format === "commonjs" &&
    (loaded.source == null || "registerHooks" in require("node:module"))
  )
    return loaded;
  const code =
    typeof loaded.source === "string" ? loaded.source : Buffer.from(loaded.source ?? "").toString();
  const woven = account(path, code, manner);
  return woven === code ? loaded : { ...loaded, source: woven };
}

/** @param {Manner} manner */
function synchronous(manner) {
  const isImport = (/** @type {any} */ context) => [...context.conditions].includes("import");
  return {
    /** @param {string} request @param {any} context @param {Function} next */
    resolve(request, context, next) {
      if (!isImport(context)) return next(request, context);
      return link(
        context,
        sources.within(RESOLVER, () => next(request, context)),
        manner,
      );
    },
    /** @param {string} url @param {any} context @param {Function} next */
    load(url, context, next) {
      const path = pathOf(url);
      if (!path || !isImport(context)) return next(url, context);
      return finish(
        path,
        sources.within("runner", () => sources.whileLoading(path, () => next(url, context))),
        manner,
      );
    },
  };
}

module.exports = { EVERY_MODULE, RESOLVER, account, finish, link, pathOf, state, synchronous };

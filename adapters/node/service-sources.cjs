// Accounts for the service's modules as they load: with probes, or else as whole files.
"use strict";

const { Buffer } = require("node:buffer");
const { realpathSync } = require("node:fs");
const { dirname, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { add, current, reach } = require("./service-hits.cjs");
const { beginImport } = require("./service-probes.cjs");
const relay = require("./service-relay.cjs");

const LIBRARY = /\/(node_modules|\.yarn|corepack)\/|\/\.pnp\.|\/tsx-\d+\//;
/** OpenTelemetry's hook makes up a module that imports the real one. */
const STAND_IN = /[?&]iitm=/;
const BEGIN_IMPORT = "__pawmark_service__.beginImport()";
/** Ends code that has its probes. A source may well mention the name alone. */
const WOVEN = /__pawmark_service__\(\s*["'][0-9a-f]+["'],/;
/** What must stay in front: a line for the shell, and the directive after any comments. */
const PROLOGUE = /^(?:#!.*\n)?(?:(?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(["'])use strict\1;?)?/;

const root = join(real(process.env.PAWMARK_SOURCES || "."), "/");
const state = {
  /** The path of the main module. */
  main: "",
  /** Of several copies of the hooks on one thread, only the latest weaves. */
  latestHooks: "",
  /** The files that a loader is reading. @type {Set<string>} */
  loading: new Set(),
};
/** By kind and path. @type {Map<string, import("./service-hits.cjs").Site>} */
const files = new Map();

/** @param {string} path */
function real(path) {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

/** @param {string} path */
function isLibrary(path) {
  return LIBRARY.test(path) || dirname(path) === __dirname;
}

/** @param {string} url */
function pathOf(url) {
  return url.startsWith("file:") && !STAND_IN.test(url) ? fileURLToPath(url) : undefined;
}

/** @param {string} kind @param {string} file */
function report(kind, file) {
  const site = files.get(kind + file) ?? {
    description: { kind, file: Buffer.from(file).toString() },
  };
  files.set(kind + file, site);
  reach(site);
}

/** Reports a module, and returns the code to run. @param {string} path @param {string} code */
function probed(path, code) {
  if (WOVEN.test(code)) return code;
  const plan = path.startsWith(root) ? relay.ask("script ", { path, code }) : undefined;
  /** @type {object[]} */
  const sites = plan?.sites ?? [{ kind: "whole", file: path }];
  const opening = beginImport();
  add(
    current(),
    sites.map((description) => ({ description })),
  );
  opening.leave();
  return /** @type {string} */ (plan?.code ?? code);
}

/** No hook sees a module of the ES loader run, so its code says when it does.
 * @param {string} code */
function asImport(code) {
  const start = PROLOGUE.exec(code)?.[0].length ?? 0;
  const begin = `;const $$import=${BEGIN_IMPORT};`;
  return `${code.slice(0, start)}${begin}${code.slice(start)}\n;$$import.leave();\n`;
}

/** What the ES loader is to run. @param {string} path @param {any} loaded */
function finish(path, loaded) {
  const format = String(loaded.format);
  if (format === "json") report("read", path);
  // The loader of CommonJS has it next.
  const isLeft = loaded.source == null || "registerHooks" in require("node:module");
  if (format === "json" || (format.startsWith("commonjs") && isLeft)) return loaded;
  if (!/^(module|commonjs)/.test(format)) {
    report("whole", path);
    return loaded;
  }
  const { source } = loaded;
  const text = typeof source === "string" ? source : new TextDecoder().decode(source);
  if (text.includes(BEGIN_IMPORT) || WOVEN.test(text)) return loaded;
  const code = probed(path, text);
  return { ...loaded, source: path === state.main ? code : asImport(code) };
}

module.exports = { finish, isLibrary, pathOf, probed, report, root, state };

// Follows Node.js's own loaders. Each module has a scope, since it loads once for all its importers.
"use strict";

const Module = /** @type {any} */ (require("node:module"));
const { tmpdir } = require("node:os");
const { pathToFileURL } = require("node:url");
const { mark, send } = require("./channel.cjs");
const hooks = require("./hooks.cjs");
const { own } = require("./injection.cjs");
const probes = require("./probes.cjs");
const runner = require("./runner.cjs");
const sources = require("./sources.cjs");

/** Data that is read while modules load may be kept by any of them. */
const MEMORY = "module:any module";
/** Ends code that has its probes. A source may well mention the name alone. */
const WOVEN = /__pawmark__\(\s*["'][0-9a-f]+["'],/;

/** @param {hooks.Manner} manner */
function followCommonJs(manner) {
  probes.install(globalThis, Function);
  // tsx lists its cache in order to trim it.
  mark("temporary", `${tmpdir()}/tsx-${process.geteuid?.()}`);
  send(
    ["uses", hooks.RESOLVER],
    ...(manner.shared
      ? [
          ["holds", MEMORY],
          ["uses", MEMORY],
        ]
      : []),
  );
  /** By folder and request, as Node.js caches them. @type {Map<string, string>} */
  const resolved = new Map();
  runner.wrap(Module, "_resolveFilename", (call, [request, parent]) => {
    if (Module.isBuiltin(request)) return call();
    const path = runner.within(hooks.RESOLVER, call);
    resolved.set(`${parent?.path}\0${request}`, path);
    return path;
  });
  runner.wrap(Module, "_load", (call, [request, parent]) => {
    try {
      return call();
    } finally {
      const path = resolved.get(`${parent?.path}\0${request}`);
      if (path) mark("loads", sources.scopeOf(path));
    }
  });

  /** The modules that are being read and transformed, which is work for every later module too. @type {object[]} */
  const preparing = [];
  /** @param {object} module */
  function endPreparing(module) {
    if (preparing.at(-1) !== module) return false;
    preparing.pop();
    send(["leave", "runner"], ["source", /** @type {any} */ (preparing.at(-1))?.filename ?? ""]);
    runner.renew();
    return true;
  }
  runner.wrap(Module.prototype, "load", (call, [path], module) => {
    const scope = sources.scopeOf(path);
    const { outlastsTest } = probes.state;
    send(
      ["loads", scope],
      ["enter", scope],
      ["uses", MEMORY],
      ["enter", "runner"],
      ["source", path],
    );
    preparing.push(module);
    const interrupted = runner.renew();
    probes.state.outlastsTest = true;
    try {
      return call();
    } finally {
      if (endPreparing(module)) sources.countWhole(path);
      mark("leave", scope);
      runner.renew();
      probes.carryOn(interrupted);
      probes.state.outlastsTest = outlastsTest;
    }
  });
  runner.wrap(Module.prototype, "_compile", (call, [code, path, ...others], module) => {
    if (!endPreparing(module)) return call();
    if (others[0] === "module" && !Module.registerHooks) requireEsm(path, manner);
    return call([WOVEN.test(code) ? code : hooks.account(path, code, manner), path, ...others]);
  });
}

/** Without synchronous hooks, nothing shows what a required ES module imports.
 * @param {string} path @param {hooks.Manner} manner */
function requireEsm(path, manner) {
  // Mocha then imports the file, as it does where Node.js cannot require it.
  if (manner.tests.includes(path) && manner.shared && path.endsWith(".js")) {
    throw Object.assign(new Error(`${path} is an ES module`), { code: "ERR_REQUIRE_ESM" });
  }
  mark("uses", hooks.EVERY_MODULE);
}

/** @param {hooks.Manner} manner */
function followEsm(manner) {
  if (manner.shared) {
    // A module's imports have ended before its own top-level code begins.
    probes.state.onEnd = (path) => {
      const scope = sources.scopeOf(path);
      send(["enter", scope], ["ran", ...runner.renew()], ["leave", scope]);
    };
  }
  const { register, registerHooks } = Module;
  /** @type {any} */
  let latest;
  let generation = 0;
  function hookIn() {
    if (registerHooks) {
      latest?.deregister();
      latest = registerHooks(hooks.synchronous(manner));
    } else {
      const url = `${pathToFileURL(`${__dirname}/hooks.mjs`)}?${generation++}`;
      register?.(url, { data: { manner, own } });
    }
  }
  hookIn();
  // The latest hooks see the results of all others, and probes must come after every transform.
  runner.wrap(Module, registerHooks ? "registerHooks" : "register", (call) => {
    const registered = call();
    hookIn();
    return registered;
  });
  Module.syncBuiltinESMExports();
}

module.exports = { MEMORY, followCommonJs, followEsm };

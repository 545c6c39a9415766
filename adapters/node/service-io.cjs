// Sees which files the service opens, and when it serves or calls out.
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const fs = /** @type {any} */ (require("node:fs"));
const Module = require("node:module");
const { Server, Socket } = require("node:net");
const { resolve } = require("node:path");
const { callsOut, state, storage } = require("./service-hits.cjs");
const relay = require("./service-relay.cjs");
const sources = require("./service-sources.cjs");

const MAX_PATHS = 20_000;
const CODE = /\.([cm]?[jt]s|[jt]sx|map)$/;
const LOADER = /^node:internal\/(modules|source_map)\//;
const CALLS = [
  "child_process",
  "http.client.request.start",
  "http2.client.stream.created",
  "undici:request:create",
];
const { O_EXCL, O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;

/** @type {Record<string, Set<string>>} */
const paths = { read: new Set(), write: new Set() };

/** Has `notice` see each call first. The function keeps its name and its other properties.
 * @param {any} owner @param {string} name @param {(given: any[], self: any) => void} notice */
function watch(owner, name, notice) {
  if (!owner[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      try {
        notice(given, self);
      } catch {
        // The original refuses such arguments in its own words.
      }
      return Reflect.apply(original, self, given);
    },
  });
}

/** The first frame outside `fs` and the adapter. */
function caller() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { stackTraceLimit: 20 }).prepareStackTrace = (_, frames) => frames;
    const frames = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
    const isOurs = (/** @type {string} */ file) => file === "node:fs" || file === __filename;
    return frames.find((frame) => !isOurs(frame.getFileName() ?? __filename));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** @param {string} kind @param {unknown} file */
function opens(kind, file) {
  const isPath = typeof file === "string" || file instanceof Uint8Array;
  const named = file instanceof URL ? sources.pathOf(file.href) : isPath && String(file);
  const path = named && resolve(named);
  if (!path || sources.isLibrary(path) || sources.state.loading.has(path)) return;
  const frame = kind === "read" && CODE.test(path) ? caller() : undefined;
  if (LOADER.test(frame?.getFileName() ?? "")) {
    // Without synchronous hooks, only this shows what a required ES module imports.
    if (frame?.getFunctionName() === "getSourceSync" && !("registerHooks" in Module))
      sources.report("whole", path);
  } else if (paths[kind].size < MAX_PATHS || paths[kind].has(path)) {
    paths[kind].add(path);
    sources.report(kind, path);
  } else if (kind === "read" && (path.startsWith(sources.root) || !path.startsWith("/tmp/"))) {
    relay.lose(`it read more than ${MAX_PATHS} files`);
  }
}

/** @param {any[]} given */
function opensWithFlags([file, flags]) {
  const letters = typeof flags === "string" ? flags : "r";
  const isNumber = typeof flags === "number";
  if (isNumber ? flags & (O_WRONLY | O_RDWR) : /[wa+]/.test(letters)) opens("write", file);
  if (isNumber ? !(flags & (O_WRONLY | O_TRUNC | O_EXCL)) : /r|as?\+/.test(letters))
    opens("read", file);
}

/** @param {any[]} given */
function copies([from, to]) {
  opens("read", from);
  opens("write", to);
}

/** Streams open their files through `fs.open`. */
function followFiles() {
  /** @type {Record<string, (given: any[]) => void>} */
  const notices = {
    appendFile: ([file]) => opens("write", file),
    copyFile: copies,
    open: opensWithFlags,
    openAsBlob: ([file]) => opens("read", file),
    readFile: ([file]) => opens("read", file),
    writeFile: ([file]) => opens("write", file),
  };
  for (const [name, notice] of Object.entries(notices)) {
    watch(fs, name, notice);
    watch(fs, `${name}Sync`, notice);
    watch(fs.promises, name, notice);
  }
}

function followSockets() {
  for (const name of CALLS) subscribe(name, () => callsOut());
  // No channel shows a later use of a connection.
  const outbound = new WeakSet();
  watch(Socket.prototype, "connect", (_, socket) => {
    outbound.add(socket);
    callsOut();
  });
  watch(Socket.prototype, "write", (_, socket) => outbound.has(socket) && callsOut());

  subscribe("net.server.socket", () => {
    state.isServing = true;
  });
  // A request is no part of the keeper or the import that made its server listen.
  Server.prototype.listen = new Proxy(Server.prototype.listen, {
    apply: (listen, server, given) =>
      storage.run(undefined, () => Reflect.apply(listen, server, given)),
  });
}

function start() {
  followFiles();
  followSockets();
  Module.syncBuiltinESMExports();
}

module.exports = { start };

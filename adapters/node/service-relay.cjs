// The connections to the relay. They are written to directly, so they need no event loop.
"use strict";

const { Buffer } = require("node:buffer");
const { readFileSync, readSync, writeSync } = require("node:fs");
const { Socket } = require("node:net");

const PATIENCE_MS = 10_000;
const PAUSE_MS = 0.1;
const MAX_BACKLOG_BYTES = 8 << 20;
const NEWLINE = 10;
const STARTED_FIELD = 19;

// The service and its libraries may replace any of these.
const { connect, destroy } = Socket.prototype;
const { parse, stringify } = JSON;
const { uptime } = process;

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let name = "";
/** @type {Socket | undefined} */
let reports;
/** @type {Buffer} */
let backlog = Buffer.alloc(0);
let hasLost = false;
let hasOverflowed = false;
/** A relay that has once failed to answer delays nothing else. */
let isStalled = false;

/** A Unix socket connects at once, so its descriptor can be used before the event loop turns. */
function open() {
  const socket = new Socket().on("error", () => {});
  Reflect.apply(connect, socket, [name.replace(/^@/, "\0")]);
  return socket.unref();
}

/** Repeats a read or a write that would block. Gives nothing if it still would at the deadline.
 * @param {Socket} socket @param {number} deadline @param {(descriptor: number) => number} attempt */
function patiently(socket, deadline, attempt) {
  for (;;) {
    try {
      return attempt(/** @type {any} */ (socket)._handle.fd);
    } catch (error) {
      if (/** @type {any} */ (error).code !== "EAGAIN") throw error;
    }
    if (uptime() >= deadline) return undefined;
    Atomics.wait(sleeper, 0, 0, PAUSE_MS);
  }
}

/** Returns what is left. @param {Socket} socket @param {Buffer} bytes @param {number} deadline */
function write(socket, bytes, deadline) {
  let rest = bytes;
  while (rest.length > 0) {
    const length = patiently(socket, deadline, (descriptor) => writeSync(descriptor, rest));
    if (length === undefined) break;
    rest = rest.subarray(length);
  }
  return rest;
}

/** The same for the threads of a process and the workers of its cluster, which never listen. */
function instance() {
  const isWorker = "send" in process && /** @type {any} */ (require("node:cluster")).isWorker;
  const id = isWorker ? process.ppid : process.pid;
  try {
    const status = readFileSync(`/proc/${id}/stat`, "latin1");
    return `${id}-${status.slice(status.lastIndexOf(") ") + 2).split(" ")[STARTED_FIELD]}`;
  } catch {
    return `${id}`;
  }
}

/** @param {string | undefined} given */
function greet(given) {
  if (!given) return false;
  name = given;
  reports = open();
  send([stringify({ hello: { instance: instance(), runtime: "node" } })]);
  return reports !== undefined;
}

function attach() {
  const program = require("node:path").join(__dirname, "../pawmark");
  const { stdout, error } = require("node:child_process").spawnSync(
    program,
    ["service", "--attach"],
    { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8", timeout: PATIENCE_MS },
  );
  if (!stdout)
    throw new Error(`\`${program} service --attach\` failed${error ? `: ${error}` : ""}`);
  process.env.PAWMARK_RELAY = stdout.trim();
  return stdout.trim();
}

/** A relay that an earlier process attached may have ended with it. */
function start() {
  if (!greet(process.env.PAWMARK_RELAY) && !(process.env.PAWMARK_SERVICE && greet(attach())))
    throw new Error("its relay cannot be reached");
}

/** Returns whether something is left to be sent later.
 * @param {string[]} lines @param {boolean} [mayWait] there may be no later time */
function send(lines, mayWait = false) {
  if (!reports) return false;
  let text = hasOverflowed || lines.length === 0 ? "" : `${lines.join("\n")}\n`;
  if (text && backlog.length + text.length > MAX_BACKLOG_BYTES) {
    hasOverflowed = true;
    text = '{"lost":"its relay did not take 8 MiB of hits"}\n';
  }
  const bytes =
    backlog.length > 0 ? Buffer.concat([backlog, Buffer.from(text)]) : Buffer.from(text);
  try {
    backlog = write(reports, bytes, mayWait && !isStalled ? uptime() + 1 : 0);
    isStalled ||= mayWait && backlog.length > 0;
  } catch {
    // Nobody listens any more, and the collector notices the silence.
    destroy.call(reports);
    [reports, backlog] = [undefined, Buffer.alloc(0)];
  }
  return backlog.length > 0;
}

/** @param {string} why */
function lose(why) {
  if (!hasLost) send([stringify({ lost: why })]);
  hasLost = true;
}

/** @param {string} prefix @param {object} message
 * @returns {any} nothing, if the relay did not answer */
function ask(prefix, message) {
  if (isStalled || !reports) return undefined;
  const [socket, deadline] = [open(), uptime() + PATIENCE_MS / 1000];
  try {
    write(socket, Buffer.from(`${prefix}${stringify(message)}\n`), deadline);
    for (const pieces = []; ; ) {
      const piece = Buffer.allocUnsafe(1 << 16);
      const length = patiently(socket, deadline, (descriptor) => readSync(descriptor, piece));
      isStalled = length === undefined;
      pieces.push(piece.subarray(0, length ?? 0));
      if (!length || piece[length - 1] === NEWLINE) return parse(Buffer.concat(pieces).toString());
    }
  } catch {
    return undefined;
  } finally {
    destroy.call(socket);
  }
}

module.exports = { ask, lose, send, start };

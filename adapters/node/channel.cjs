// Markers and questions, as docs/protocol.md specifies them. Both are synchronous, since loaders are.
"use strict";

const { Buffer } = require("node:buffer");
const { existsSync, readSync, writeSync } = require("node:fs");
const { Socket } = require("node:net");
const { own } = require("./injection.cjs");

const PREFIX = "/dev/null/pawmark/";
const PIECE_BYTES = 4000;
const NEWLINE = 10;
/** @type {Record<string, string>} */
const ESCAPES = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\0": "\\0" };

// Tests may replace any of these.
const { connect, destroy } = Socket.prototype;
const { parse, stringify } = JSON;
const lookUp = findLookUp();
const token = `${process.pid}-${process.hrtime.bigint()}`;

/** mock-fs replaces the functions that `fs` itself calls. @returns {(path: string | Buffer) => unknown} */
function findLookUp() {
  const flags = `${process.execArgv} ${process.env.NODE_OPTIONS}`;
  if (
    process.env.NODE_PENDING_DEPRECATION ||
    /-(pending-deprecation|(experimental-)?permission)/.test(flags)
  ) {
    return existsSync;
  }
  const binding = /** @type {any} */ (process).binding?.("fs");
  return binding?.existsSync?.bind(binding) ?? existsSync;
}

/** @param {...string[]} messages */
function send(...messages) {
  const escaped = (/** @type {string} */ field) =>
    field.replace(/[\\\t\n\0]/g, (it) => ESCAPES[it]);
  const text = messages.map((fields) => fields.map(escaped).join("\t")).join("\n");
  if (text.length * 3 <= PIECE_BYTES) {
    lookUp(`${PREFIX}=${text}`);
    return;
  }
  const bytes = Buffer.from(text);
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    const flag = start + PIECE_BYTES < bytes.length ? "+" : "=";
    lookUp(Buffer.concat([Buffer.from(PREFIX + flag), bytes.subarray(start, start + PIECE_BYTES)]));
  }
}

/** @param {...string} fields */
function mark(...fields) {
  send(fields);
}

/** @param {string} runner */
function hello(runner) {
  mark("hello", "1", token, runner);
}

/** A Unix socket connects at once, so its descriptor can be used before the event loop turns.
 * @param {string} prefix
 * @param {object} message
 * @returns {any} nothing, if Pawmark did not answer */
function request(prefix, message) {
  const socket = new Socket().on("error", () => {});
  try {
    Reflect.apply(connect, socket, [own.PAWMARK_SOCKET.replace(/^@/, "\0")]);
    const handle = /** @type {any} */ (socket)._handle;
    handle.setBlocking(true);
    const line = Buffer.from(`${prefix}${stringify(message)}\n`);
    for (let sent = 0; sent < line.length; ) sent += writeSync(handle.fd, line, sent);
    const pieces = [];
    for (;;) {
      const piece = Buffer.allocUnsafe(1 << 16);
      const length = readSync(handle.fd, piece, 0, piece.length, null);
      pieces.push(piece.subarray(0, length));
      if (length === 0 || piece[length - 1] === NEWLINE)
        return parse(Buffer.concat(pieces).toString());
    }
  } catch {
    return undefined;
  } finally {
    destroy.call(socket);
  }
}

module.exports = { hello, mark, request, send, token };

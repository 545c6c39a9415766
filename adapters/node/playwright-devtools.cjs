// Speaks the DevTools protocol over Playwright's own connection to a Chromium, in sessions that
// Playwright never hears of.
"use strict";

/** Playwright counts its own calls from one. */
const FIRST_ID = 1 << 30;

/**
 * @typedef {object} Listener
 * @property {(event: any) => void} ours
 * @property {(event: any) => void} theirs
 * @property {() => void} closed
 * @property {(call: any) => Promise<unknown> | undefined} before Holds back a call of Playwright's.
 */

class DevTools {
  /** @param {any} transport @param {Listener} listener */
  constructor(transport, listener) {
    const { onmessage: receive, onclose: close } = transport;
    const send = transport.send.bind(transport);
    /** Each with its parent. @type {Map<string, string | undefined>} */
    this.sessions = new Map();
    /** @type {Map<number, { sessionId?: string, answer: (message: any) => void }>} */
    this.calls = new Map();
    this.nextId = FIRST_ID;
    this.trySend = (/** @type {object} */ message) => {
      try {
        send(message);
        return true;
      } catch {
        return false;
      }
    };
    transport.send = (/** @type {object} */ call) => {
      const held = listener.before(call);
      return held ? void held.then(() => this.trySend(call)) : send(call);
    };
    transport.onmessage = (/** @type {any} */ message) => {
      if (message.id >= FIRST_ID) return this.answer(message);
      if (this.sessions.has(message.sessionId)) return listener.ours(message);
      listener.theirs(message);
      return receive(message);
    };
    transport.onclose = (/** @type {unknown} */ reason) => {
      listener.closed();
      for (const id of this.calls.keys()) this.answer({ id });
      return close(reason);
    };
  }

  /**
   * Gives `result`, or the browser's `error`, or neither if the session has gone.
   * @param {string | undefined} sessionId @param {string} method
   * @returns {Promise<{ result?: any, error?: { message: string } }>}
   */
  call(sessionId, method, params = {}) {
    const id = this.nextId++;
    return new Promise((answer) => {
      this.calls.set(id, { sessionId, answer });
      if (!this.trySend({ id, sessionId, method, params })) this.answer({ id });
    });
  }

  /** @param {{ id: number }} message */
  answer(message) {
    this.calls.get(message.id)?.answer(message);
    this.calls.delete(message.id);
  }

  /** @param {string} sessionId */
  forget(sessionId) {
    this.sessions.delete(sessionId);
    for (const [id, call] of this.calls) if (call.sessionId === sessionId) this.answer({ id });
    for (const [child, parent] of this.sessions) if (parent === sessionId) this.forget(child);
  }
}

module.exports = { DevTools };

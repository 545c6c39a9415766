// Tells the collector about the runs of a worker's tests, in order, and mostly in the background.
"use strict";

const { setTimeout: sleep } = require("node:timers/promises");
const browsers = require("./playwright-browsers.cjs");

const { PAWMARK_COLLECTOR = "", PAWMARK_TOKEN, PAWMARK_REVISION = "" } = process.env;
const { Agent, request } = /** @type {typeof import("node:http")} */ (
  require(PAWMARK_COLLECTOR.startsWith("https:") ? "node:https" : "node:http")
);

const PATIENCE_MS = 20_000;
/** How long a test's requests wait for the end of its set-up: for its coverage, and in all. */
const HOLD_MS = { coverage: 1000, all: 3000 };
const MAX_STEPS = 1000;
const MAX_TITLE = 250;
/** Escapes and UTF-8 must not take this many characters past the limit of a body. */
const BATCH_SIZE = 4 << 20;

const agent = new Agent({ keepAlive: true, timeout: PATIENCE_MS });
const revision = { id: PAWMARK_REVISION };
/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** A silent collector costs one wait, not one for each test. @type {Error | undefined} */
let silence;
let hasComplained = false;

/** @param {string} why */
function complain(why) {
  if (!hasComplained) process.stderr.write(`pawmark: tests go unrecorded and stay due: ${why}\n`);
  hasComplained = true;
}

/** @param {string} route @param {object} body @returns {Promise<any>} */
async function post(route, body) {
  if (silence) throw silence;
  const url = `${PAWMARK_COLLECTOR.replace(/\/$/, "")}/api/${route}`;
  const headers = { authorization: `Bearer ${PAWMARK_TOKEN}`, "content-type": "application/json" };
  /** @type {import("node:http").IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    const outgoing = request(url, { method: "POST", agent, headers }, resolve);
    outgoing.on("error", (error) => reject(new Error(`the collector failed (${error.message})`)));
    outgoing.on("timeout", () => {
      silence = new Error("the collector does not answer");
      outgoing.destroy(silence);
    });
    outgoing.end(JSON.stringify(body));
  });
  let text = "";
  for await (const part of response.setEncoding("utf8")) text += part;
  const answer = JSON.parse(text);
  if (response.statusCode !== 200) throw new Error(answer.error);
  return answer;
}

/** @param {number} limit @param {Promise<unknown>} promise */
function isWithin(limit, promise) {
  return Promise.race([promise.then(() => true), sleep(limit, false, { ref: false })]);
}

class Run {
  /** @param {string} test @param {boolean} hasBrowser */
  constructor(test, hasBrowser) {
    this.hasBrowser = hasBrowser;
    this.isInSetUp = false;
    this.steps = 0;
    /** @type {{ id: string, baggage: string } | undefined} */
    this.started = undefined;
    /** @type {string | undefined} */
    this.lost = undefined;
    /** @type {Promise<unknown>[]} */
    this.uploads = [];
    const clients = hasBrowser ? ["browser", "playwright"] : ["playwright"];
    /** Requests wait for this, so that their work falls in the right step. */
    this.gate = this.enqueue(async () => {
      this.started = await post("runs", { test, clients });
    });
  }

  static idle() {
    return queue;
  }

  /** @param {() => Promise<unknown>} action */
  enqueue(action) {
    queue = queue.then(action).catch((error) => this.lose(error));
    return queue;
  }

  /** @param {Error} error */
  lose(error) {
    this.lost ??= error.message;
    complain(error.message);
  }

  /** @param {string} route @param {object} body */
  async post(route, body) {
    return this.started && post(`runs/${this.started.id}/${route}`, body);
  }

  async baggage() {
    await this.gate;
    return this.started?.baggage;
  }

  /** @param {string} title @param {boolean} setup */
  step(title, setup) {
    // Only whether it is set-up tells one step's coverage from the next one's.
    const turns = setup !== this.isInSetUp;
    if (this.steps >= MAX_STEPS - 1 && (setup || !turns)) return;
    const taken = turns && browsers.isInUse() ? browsers.take(false) : undefined;
    this.isInSetUp = setup;
    this.steps++;
    const name = [...title.trim()].slice(0, MAX_TITLE).join("") || "step";
    if (taken)
      this.enqueue(() => {
        const upload = taken.then((it) => this.upload(it)).catch((error) => this.lose(error));
        this.uploads.push(upload);
        // Set-up that arrives late only counts as the test's own.
        return setup ? upload : isWithin(HOLD_MS.coverage, upload);
      });
    const marked = this.enqueue(() => this.post("steps", { name, setup }));
    if (setup || !turns) return;
    this.gate = isWithin(HOLD_MS.all, marked).then((isMarked) => {
      if (!isMarked) this.lose(new Error("the collector was too slow to mark a step"));
    });
  }

  /** @param {string} verdict @param {object[]} sites */
  end(verdict, sites) {
    const taken = browsers.take(true);
    this.enqueue(async () => {
      await Promise.all(this.uploads);
      const work = { client: "playwright", sites, revision, lost: this.lost, last: true };
      const sent = [this.post("work", work), taken.then((it) => this.upload(it))];
      const failures = sent.map((it) => it.catch((error) => this.lose(error)));
      await Promise.all([...failures, this.post("end", { verdict })]);
    });
  }

  /** @param {import("./playwright-browsers.cjs").Taken} taken */
  async upload({ scripts, ...body }) {
    if (!this.hasBrowser || !this.started) return;
    for (let attempt = 0; attempt < 3; attempt++) {
      const { missing } = await this.post("coverage", { ...body, revision });
      if (missing.length === 0) return;
      let [batch, size] = [/** @type {object[]} */ ([]), 0];
      for (const script of scripts.filter((it) => missing.includes(it.digest))) {
        const length = script.text.length + (script.map?.length ?? 0);
        if (size > 0 && size + length > BATCH_SIZE) {
          await this.post("coverage", { scripts: batch, revision });
          [batch, size] = [[], 0];
        }
        batch.push(script);
        size += length;
      }
      await this.post("coverage", { scripts: batch, revision });
    }
    throw new Error("the scripts of one test are more than the collector remembers");
  }
}

module.exports = { Run, complain };

// Watches the Chromiums of a worker: puts baggage on their requests, and gathers what they run.
"use strict";

const { setTimeout, clearTimeout } = require("node:timers");
const { DevTools } = require("./playwright-devtools.cjs");
const { Target } = require("./playwright-target.cjs");

/**
 * @typedef {{ name: string, value: string }} Header
 * @typedef {import("./playwright-target.cjs").Entry} Entry
 * @typedef {import("./playwright-scripts.cjs").Content} Content
 * @typedef {{ scripts: Content[], coverage: object[], requests: object[], lost?: string, last: boolean }} Taken
 */

/** A page answers nothing while it navigates, or shows a dialog. */
const PATIENCE_MS = { step: 500, end: 3000 };
const RUNS_CODE = /^(page|iframe|(shared_|service_)?worker)$/;
const CLOSES = ["Target.closeTarget", "Target.disposeBrowserContext", "Browser.close"];
/** The browser adds these later, by its own rules. */
const ADDED_LATER = /^(cookie|referer)$/i;

/** By session, with those that have gone during this test. @type {Map<string, Target>} */
const targets = new Map();
/** The type of each URL. @type {Map<string, string>} */
const requests = new Map();
/** The takes under way. @type {Map<Promise<void>, Target>} */
const takes = new Map();
/** One for each step. What misses its step's upload goes with the last. @type {Entry[][]} */
let batches = [[]];
/** @type {string | undefined} */
let lost;
/** The test takes coverage itself, which a take would reset. */
let isYielding = false;

/** @param {Header} header */
function isBaggage({ name }) {
  return name.toLowerCase() === "baggage";
}

/** @param {Header[]} headers @param {string | undefined} baggage */
function withBaggage(headers, baggage) {
  if (!baggage) return headers;
  const members = headers.filter(isBaggage).flatMap((header) => header.value.split(","));
  const others = members.filter((it) => it.trim() && !/^\s*pawmark\.test\s*=/.test(it));
  const value = [baggage, ...others].join(",");
  return [...headers.filter((header) => !isBaggage(header)), { name: "baggage", value }];
}

/** @param {string} why */
function lose(why) {
  lost ??= why;
}

/** @param {any} transport @param {() => Promise<string | undefined>} baggage */
async function watch(transport, baggage) {
  /** @type {DevTools} */
  const devTools = new DevTools(transport, {
    ours: (event) => hear(devTools, event, baggage).catch((error) => lose(String(error))),
    // The memory cache answers without a pause.
    theirs: ({ method, params }) => {
      if (method === "Network.requestWillBeSent") note(params.request.url, params.type);
    },
    before: ({ method, params }) => {
      isYielding ||= method === "Profiler.startPreciseCoverage";
      if (!CLOSES.includes(method)) return undefined;
      const owner = params?.targetId ?? params?.browserContextId ?? devTools;
      return settle(ownedBy(owner), true, PATIENCE_MS.end).then(() => end(owner));
    },
    closed: () => end(devTools),
  });
  const sessionId = (await devTools.call(undefined, "Target.attachToBrowserTarget")).result
    .sessionId;
  devTools.sessions.set(sessionId, undefined);
  const options = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };
  // Unlike an extra header, one that is added in a pause comes after the checks of CORS.
  const answers = await Promise.all([
    devTools.call(sessionId, "Fetch.enable"),
    devTools.call(sessionId, "Target.setAutoAttach", options),
  ]);
  for (const { error } of answers) if (error) throw new Error(error.message);
}

/** @param {string} url @param {string} type */
function note(url, type) {
  if (/^https?:/.test(url) && requests.get(url) !== "Document") requests.set(url, type);
}

/** @param {DevTools} devTools @param {any} event @param {() => Promise<string | undefined>} baggage */
async function hear(devTools, { sessionId, method, params }, baggage) {
  const target = targets.get(sessionId);
  if (method === "Fetch.requestPaused") {
    const { requestId, request, resourceType } = params;
    note(request.url, resourceType);
    const own = Object.entries(request.headers).map(([name, value]) => ({ name, value }));
    const value = await baggage();
    const kept = own.filter(({ name }) => !ADDED_LATER.test(name));
    const headers = value ? withBaggage(kept, value) : undefined;
    const { error } = await devTools.call(sessionId, "Fetch.continueRequest", {
      requestId,
      headers,
    });
    if (error) devTools.call(sessionId, "Fetch.continueRequest", { requestId });
  } else if (method === "Target.attachedToTarget") {
    devTools.sessions.set(params.sessionId, sessionId);
    if (RUNS_CODE.test(params.targetInfo.type)) {
      const child = new Target(devTools, params, target);
      targets.set(params.sessionId, child);
      child.start();
    }
    devTools.call(params.sessionId, "Runtime.runIfWaitingForDebugger");
  } else if (method === "Target.detachedFromTarget") {
    end(params.sessionId);
    devTools.forget(params.sessionId);
  } else if (target) hearTarget(target, method, params);
  else if (method === "Debugger.paused") devTools.call(sessionId, "Debugger.resume");
}

/** @param {unknown} owner */
function ownedBy(owner) {
  return [...targets.values()].filter((target) => target.owners.includes(owner));
}

/** @param {unknown} owner */
function end(owner) {
  for (const target of ownedBy(owner)) target.end();
}

/** @param {Target} target @param {string} method @param {any} params */
function hearTarget(target, method, params) {
  if (method === "Debugger.scriptParsed") target.addScript(params);
  else if (method === "Page.frameNavigated" && params.frame.id === target.id) {
    target.navigations++;
    target.isSaved = false;
  } else if (method === "Debugger.paused") {
    if (target.resume(params)) takeFrom(target, false);
  } else if (method === "Inspector.targetCrashed") target.isDoubtful = true;
  else if (method === "Inspector.targetReloadedAfterCrash")
    target.call("Runtime.runIfWaitingForDebugger");
}

/** @param {Target} target @param {boolean} isForEnd */
function takeFrom(target, isForEnd) {
  target.isDoubtful ||= isYielding;
  if (target.isDoubtful || target.isGone) return;
  const taking = target.take(batches[batches.length - 1], isForEnd).catch((it) => lose(String(it)));
  takes.set(taking, target);
  taking.then(() => takes.delete(taking));
}

/** Takes coverage, and waits for it and for its scripts. @param {Target[]} some @param {boolean} isForEnd @param {number} limit */
async function settle(some, isForEnd, limit) {
  for (const target of some) if (target.scripts.size > 0) takeFrom(target, isForEnd);
  const own = [...takes].filter(([, it]) => some.includes(it) && !it.isGone).map(([it]) => it);
  const scripts = () => some.flatMap((it) => [...it.scripts.values()].map(({ loaded }) => loaded));
  let timer;
  await Promise.race([
    Promise.all(own).then(() => Promise.allSettled(scripts())),
    new Promise((resolve) => (timer = setTimeout(resolve, limit))),
  ]);
  clearTimeout(timer);
}

function isInUse() {
  return targets.size > 0;
}

/** What ran since the last take. @param {boolean} last @returns {Promise<Taken>} */
async function take(last) {
  const settled = settle([...targets.values()], last, last ? PATIENCE_MS.end : PATIENCE_MS.step);
  const batch = batches[batches.length - 1];
  batches.push([]);
  await settled;
  /** @type {(Entry & { whole?: boolean })[]} */
  const entries = last ? batches.flat() : batch.splice(0);
  if (last) for (const target of takes.values()) target.isDoubtful = true;
  for (const { scripts, isDoubtful } of last ? targets.values() : [])
    for (const script of scripts.values())
      entries.push({ script, functions: [], whole: isDoubtful });
  const scripts = new Set();
  const coverage = [];
  for (const { script, ...rest } of entries)
    if (script.content) {
      scripts.add(script.content);
      coverage.push({ digest: script.content.digest, ...rest });
    } else if (last) lose(`${script.url} or its source map could not be read`);
    else batch.push({ script, ...rest });
  const urls = [...requests].map(([url, type]) => ({ url, type }));
  const taken = { scripts: [...scripts], coverage, requests: urls, lost, last };
  if (last) reset();
  return taken;
}

/** A page that outlives a test may keep anything that it has made or fetched. */
function reset() {
  for (const [id, target] of targets)
    if (target.isGone) targets.delete(id);
    else target.isDoubtful ||= target.scripts.size > 0;
  [batches, lost] = [[[]], undefined];
  if (isInUse()) return;
  requests.clear();
  isYielding = false;
}

module.exports = { isBaggage, isInUse, lose, take, watch, withBaggage };

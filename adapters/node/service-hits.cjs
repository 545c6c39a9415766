// Gathers hits in a set for each test and keeper, and sends them.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { performance } = require("node:perf_hooks");
const { setTimeout } = require("node:timers");
const { isMainThread } = require("node:worker_threads");
const relay = require("./service-relay.cjs");
const telemetry = require("./service-telemetry.cjs");

const GATHER_MS = 8;

// The service may replace any of these.
const { stringify } = JSON;
const wallClock = Date.now;
const steadyClock = performance.now.bind(performance);

/**
 * @typedef {object} Site
 * @property {object} description
 * @property {string} [id] once the relay knows it
 * @property {boolean} [outlasts] it has run for more than one request
 *
 * @typedef {object} Keeping
 * @property {Site} [keeper]
 * @property {boolean} lasting
 * @property {string} [test] for which it began
 *
 * @typedef {Keeping & {from: number, sites: Set<Site>, turn: number}} Hits
 */

/** @type {AsyncLocalStorage<Keeping | undefined>} */
const storage = new AsyncLocalStorage();
/** @type {Site} */
const CALL = { description: { kind: "call" } };
const state = { isServing: false };

/** By test. @type {Map<string | undefined, Hits[]>} */
const sets = new Map();
/** The latest set, and what led to it. @type {{hits?: Hits, context?: unknown, keeping?: Keeping}} */
const latest = { hits: undefined, context: undefined, keeping: undefined };
let [turns, ids, origin] = [0, 0, performance.timeOrigin];
let [hasMetTest, hasSaidBye, isDue] = [false, false, false];

/** A worker may be ended at any time, or wait without an event loop. So it reports each site
 * once and at once, as lasting. @type {Hits | undefined} */
const forever = isMainThread
  ? undefined
  : { lasting: true, from: 0, sites: new Set(), turn: ++turns };

/** In microseconds. The steady clock is finer, but may drift from the wall clock. */
function now() {
  const [before, steady, after] = [wallClock(), steadyClock(), wallClock()];
  origin = Math.min(Math.max(origin, before - steady), after + 1 - steady);
  return Math.floor((origin + steady) * 1000);
}

/** A keeper that runs a consumer does not keep what that does for other tests.
 * @param {string | undefined} test @param {Keeping | undefined} keeping */
function inForce(test, keeping) {
  return test === undefined || test === keeping?.test ? keeping : undefined;
}

/** @param {string | undefined} test @param {Keeping | undefined} keeping */
function setFor(test, keeping) {
  const { keeper, lasting = false } = inForce(test, keeping) ?? {};
  const own = sets.get(test) ?? [];
  let hits = own.find((it) => it.keeper === keeper && it.lasting === lasting);
  if (!hits) {
    hits = { test, keeper, lasting, from: now(), sites: new Set(), turn: ++turns };
    own.push(hits);
    sets.set(test, own);
    schedule();
  }
  return hits;
}

/** The set for the running work. No other has its `turn`, and it ends when it is sent. */
function current() {
  if (forever) return forever;
  const [context, keeping] = [telemetry.activeContext(), storage.getStore()];
  if (!latest.hits || context !== latest.context || keeping !== latest.keeping) {
    latest.hits = setFor(telemetry.testOf(context), keeping);
    latest.context = context;
    latest.keeping = keeping;
  }
  return latest.hits;
}

/** @param {Hits} hits @param {Site[]} sites */
function add(hits, sites) {
  const outlasts = hits.lasting || hits.keeper !== undefined || !state.isServing;
  const news = hits === forever ? sites.filter((site) => !hits.sites.has(site)) : sites;
  for (const site of news) {
    hits.sites.add(site);
    site.outlasts ||= outlasts;
  }
  if (hits === forever && news.length > 0)
    relay.send(lines({ ...hits, from: now(), sites: new Set(news) }, now()), true);
  else if (hasSaidBye) flush();
}

/** @param {Site} site */
function reach(site) {
  add(current(), [site]);
}

/** @param {any} context */
function callsOut(context = telemetry.activeContext()) {
  if (!telemetry.isExport(context)) reach(CALL);
}

/** What holds beneath a keeper, or else beneath lasting work.
 * @param {Site} [keeper] @returns {Keeping} */
function beneath(keeper) {
  const [test, around] = [telemetry.testOf(telemetry.activeContext()), storage.getStore()];
  const outer = inForce(test, around);
  const lasting = !keeper || Boolean(outer?.lasting);
  return { keeper: keeper ?? outer?.keeper, lasting, test: test ?? around?.test };
}

/** @param {Hits} hits @param {number} to */
function lines({ test, keeper, lasting, from, sites }, to) {
  /** @type {string[]} */
  const found = [];
  /** @param {Site} site */
  function idOf(site) {
    if (!site.id) {
      site.id = String(ids++);
      found.push(stringify({ site: [site.id, site.description] }));
    }
    return site.id;
  }
  const hits = { test, keeper: keeper && idOf(keeper), lasting, from, to };
  const line = stringify({ hits: { ...hits, sites: Array.from(sites, idOf) } });
  return [...found, line];
}

function schedule() {
  if (!isDue) setTimeout(flush, GATHER_MS).unref();
  isDue = true;
}

function flush() {
  const all = [...sets.values()].flat();
  sets.clear();
  [latest.hits, isDue] = [undefined, false];
  try {
    const to = now();
    const text = all.flatMap((hits) => lines(hits, to));
    if (relay.send(text, hasSaidBye)) schedule();
  } catch (error) {
    relay.lose(`its adapter failed: ${error}`);
  }
}

/** Any later hit is sent at once. */
function sayBye() {
  hasSaidBye = true;
  flush();
  relay.send(['"bye"'], true);
}

/** @param {any} context */
function becomesCurrent(context) {
  if (forever || telemetry.isExport(context)) return;
  const test = telemetry.testOf(context);
  if (test && !hasMetTest) {
    hasMetTest = state.isServing = true;
    relay.send(['"baggage"']);
  }
  setFor(test, storage.getStore());
}

function start() {
  telemetry.start(becomesCurrent, callsOut);
  if (forever) sayBye();
  else process.on("exit", sayBye);
}

module.exports = { add, beneath, callsOut, current, reach, start, state, storage };

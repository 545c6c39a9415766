// What probed code calls. A function reports its first call in each scope at once, so nothing is
// lost when a runner kills its worker.
"use strict";

const { mark, send } = require("./channel.cjs");
const { hideProbes } = require("./function-text.cjs");

const TAG_DIGITS = 8;

// Tests may replace it.
const { parse } = JSON;

/**
 * @typedef {object} Probe
 * @property {number[]} units
 * @property {[number, number | null][]} keepers
 * @property {boolean} defers
 *
 * @typedef {object} Keeper
 * @property {string[]} tags
 * @property {number} depth
 * @property {boolean} lingers its work may go on until the scope ends
 * @property {Set<Probe | Keeper>} beneath
 * @property {WeakMap<object, number>} met by object: the test in which it first came
 */

/** @type {Map<string, Flags>} */
const modules = new Map();
/** The probes whose text was read before their module was known. @type {Map<string, number[]>} */
const early = new Map();
/** The flags that are set, each with its number. @type {[Flags, number][]} */
let raised = [];
/** What the current scope has been told, in order. @type {Map<Probe | Keeper, string[]>} */
const reported = new Map();
/** What it was told before an interruption. @type {string[]} */
let carried = [];
/** @type {Set<Keeper>} */
const keeping = new Set();
/** How many tests have ended. */
let tests = 0;
const state = {
  /** What runs now may serve several tests. */
  outlastsTest: false,
  /** @type {(path: string) => void} */
  onEnd() {},
};

function lower() {
  for (const [flags, number] of raised) flags[number] = 0;
  raised = [];
}

/** @param {Probe | Keeper} what @param {string[]} tags */
function report(what, tags) {
  reported.set(what, tags);
  mark("ran", ...tags);
}

/** @param {unknown} holder @param {Keeper} keeper */
function isOld(holder, { met }) {
  if (Object(holder) !== holder) return false;
  const first = met.get(/** @type {object} */ (holder));
  if (first === undefined) met.set(/** @type {object} */ (holder), state.outlastsTest ? -1 : tests);
  return first !== undefined && first !== tests;
}

/** What it kept may serve the current scope, and the keepers that called it. @param {Keeper} keeper */
function use(keeper) {
  if (!reported.has(keeper)) report(keeper, keeper.tags);
  for (const outer of keeping) addBeneath(outer, keeper, () => keeper.tags);
}

/** @param {Keeper} keeper @param {Probe | Keeper} what @param {() => string[]} tags */
function addBeneath(keeper, what, tags) {
  if (keeper.beneath.has(what)) return;
  keeper.beneath.add(what);
  send(...keeper.tags.map((tag) => ["beneath", tag, ...tags()]));
}

/** One for each probe of a module: whether it has been hit since the flags were last lowered. */
class Flags extends Uint8Array {
  /** @param {string} name @param {{path: string, probes: Probe[]}} table */
  constructor(name, { path, probes }) {
    super(probes.length);
    this.tag = name.slice(0, TAG_DIGITS);
    this.path = path;
    this.probes = probes;
    /** The units that have run for more than one test. @type {Set<number>} */
    this.lasting = new Set();
    /** @type {Keeper[]} */
    this.keepers = [];
  }

  /** @param {number} number */
  hit(number) {
    const probe = this.probes[number];
    this[number] = 1;
    raised.push([this, number]);
    if (!reported.has(probe)) report(probe, this.tags(probe));
    if (state.outlastsTest || keeping.size > 0) {
      for (const unit of probe.units) this.lasting.add(unit);
    }
    for (const keeper of keeping) {
      keeper.lingers ||= probe.defers;
      addBeneath(keeper, probe, () => this.tags(probe));
    }
  }

  /** @param {Probe} probe */
  tags(probe) {
    return probe.units.map((unit) => this.tag + unit);
  }

  /** @param {number} number @param {any[]} holders the objects that it may store into */
  enter(number, ...holders) {
    const { keepers } = this.probes[number];
    if (
      this.keepers[number] ||
      keepers.some(([, maker]) => maker === null || this.lasting.has(maker))
    ) {
      const tags = () => keepers.map(([unit]) => `${this.tag}${unit}+`);
      this.keepers[number] ??= {
        tags: tags(),
        depth: 0,
        lingers: false,
        beneath: new Set(),
        met: new WeakMap(),
      };
      const keeper = this.keepers[number];
      if (holders.length === 0 || holders.filter((holder) => isOld(holder, keeper)).length > 0)
        use(keeper);
      keeper.depth += 1;
      if (!keeping.has(keeper)) {
        keeping.add(keeper);
        lower();
      }
    }
    if (!this[number]) this.hit(number);
  }

  /** @param {number} number */
  leave(number) {
    const keeper = this.keepers[number];
    if (keeper?.depth > 0 && --keeper.depth === 0 && !keeper.lingers) keeping.delete(keeper);
  }

  /** The module's top-level code has run. */
  end() {
    state.onEnd(this.path);
  }
}

/** @param {string} name @param {string} table */
function flagsOf(name, table) {
  let flags = modules.get(name);
  if (!flags) {
    flags = new Flags(name, parse(table));
    modules.set(name, flags);
    for (const number of early.get(name) ?? []) flags.hit(number);
  }
  return flags;
}

/** Lets probed code run in a realm. @param {any} global @param {Function} functions the realm's own `Function` */
function install(global, functions) {
  Object.defineProperty(global, "__pawmark__", { value: flagsOf, configurable: true });
  hideProbes(functions, (name, number) => {
    const flags = modules.get(name);
    if (flags) flags.hit(number);
    else early.set(name, [...(early.get(name) ?? []), number]);
  });
}

/** Tells that hits go to another scope from now on. Returns what the last one was told. */
function renew() {
  const tags = [...new Set([...carried, ...[...reported.values()].flat()])];
  carried = [];
  reported.clear();
  lower();
  return tags;
}

/** Goes on with a scope that another interrupted. @param {string[]} tags what `renew` returned for it */
function carryOn(tags) {
  carried = tags;
}

function endTest() {
  tests += 1;
  for (const keeper of keeping) Object.assign(keeper, { depth: 0, lingers: false });
  keeping.clear();
}

module.exports = { TAG_DIGITS, carryOn, endTest, install, renew, state };

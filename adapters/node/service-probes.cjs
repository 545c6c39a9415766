// What the probed code of a service calls. `service_probes.rs` in pawmark-script writes those calls.
"use strict";

const { isMainThread } = require("node:worker_threads");
const { add, beneath, current, storage } = require("./service-hits.cjs");
const { hideProbes } = require("./function-text.cjs");

// The service may replace it.
const { parse } = JSON;

/**
 * @typedef {import("./service-hits.cjs").Site} Site
 * @typedef {import("./service-hits.cjs").Keeping} Keeping
 * @typedef {{sites: number[], keeper?: number, maker?: number, lasting?: boolean}} Probe
 */

/** One call of a keeper, or one import. Work that it starts stays beneath it. */
class Opening {
  /** @param {Keeping} [inner] missing if it keeps nothing */
  constructor(inner) {
    this.inner = isMainThread ? inner : undefined;
    this.isOpen = false;
    /** @type {Keeping | undefined} */
    this.outer = undefined;
    this.resume();
  }

  /** @param {unknown} [value] */
  resume(value) {
    if (this.inner && !this.isOpen) {
      this.outer = storage.getStore();
      this.isOpen = true;
      storage.enterWith(this.inner);
    }
    return value;
  }

  /** @param {unknown} [value] */
  leave(value) {
    if (this.isOpen) storage.enterWith(this.outer);
    this.isOpen = false;
    return value;
  }
}

const IDLE = new Opening();

class Probes {
  /** @param {{sites: object[], probes: Probe[]}} table */
  constructor({ sites, probes }) {
    /** @type {Site[]} */
    this.sites = sites.map((description) => ({ description, id: undefined, outlasts: false }));
    this.probes = probes;
    this.held = probes.map((probe) => probe.sites.map((site) => this.sites[site]));
    /** For each probe: the turn of the last set that got it. */
    this.turns = new Float64Array(probes.length);
  }

  /** @param {number} number */
  hit(number) {
    const hits = current();
    if (this.turns[number] === hits.turn) return;
    add(hits, this.held[number]);
    this.turns[number] = hits.turn;
  }

  /** A keeper's own site belongs to the set around it. That of a hidden function is lasting too.
   * @param {number} number */
  enter(number) {
    const { keeper, maker, lasting } = this.probes[number];
    if (lasting || keeper === undefined) {
      const opening = new Opening(beneath());
      this.hit(number);
      return opening;
    }
    this.hit(number);
    const keeps = maker === undefined || this.sites[maker].outlasts;
    return keeps ? new Opening(beneath(this.sites[keeper])) : IDLE;
  }
}

/** @type {Map<string, Probes>} */
const modules = new Map();
/** The probes whose text was read before their module was known. @type {Map<string, Set<number>>} */
const early = new Map();

/** @param {string} name @param {string} table */
function probesOf(name, table) {
  let probes = modules.get(name);
  if (!probes) {
    probes = new Probes(parse(table));
    modules.set(name, probes);
    for (const number of early.get(name) ?? []) probes.hit(number);
  }
  return probes;
}

function beginImport() {
  return new Opening(beneath());
}

function start() {
  const entry = Object.assign(probesOf, { beginImport });
  Object.defineProperty(globalThis, "__pawmark_service__", { value: entry });
  hideProbes(Function, (name, number) => {
    if (modules.has(name)) modules.get(name)?.hit(number);
    else early.set(name, (early.get(name) ?? new Set()).add(number));
  });
}

module.exports = { beginImport, start };

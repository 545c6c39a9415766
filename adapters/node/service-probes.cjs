// What the probed code of a service calls. `service_probes.rs` in pawmark-script writes those calls.
"use strict";

const { isMainThread } = require("node:worker_threads");
const { add, beneath, current, storage } = require("./service-hits.cjs");

const INSERTION = /\/\*\$\$(\d+)\*\//;
const PROBE = /\(\$([0-9a-f]+)\|\|\$\1_\(\)\)\.\w+\((\d+)/;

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

/** A function's text may be run elsewhere, so reading it counts as a call. @param {string} text */
function withoutProbes(text) {
  const parts = text.split(INSERTION);
  let [plain] = parts;
  for (let at = 1; at < parts.length; at += 2) {
    const [length, rest] = [Number(parts[at]), parts[at + 1]];
    const [, name, number] = PROBE.exec(rest.slice(0, length)) ?? [];
    if (modules.has(name)) modules.get(name)?.hit(Number(number));
    else if (name) early.set(name, (early.get(name) ?? new Set()).add(Number(number)));
    plain += rest.slice(length);
  }
  return plain;
}

function start() {
  const entry = Object.assign(probesOf, { beginImport });
  Object.defineProperty(globalThis, "__pawmark_service__", { value: entry });
  const native = Function.prototype.toString;
  const value = new Proxy(native, {
    apply(_, self) {
      /** @type {string} */
      const text = Reflect.apply(native, self === value ? native : self, []);
      return text.includes("/*$$") ? withoutProbes(text) : text;
    },
  });
  Object.defineProperty(Function.prototype, "toString", { value });
}

module.exports = { beginImport, start };

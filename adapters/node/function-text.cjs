// Takes the probes out of what `toString` gives for a function.
"use strict";

const INSERTION = /\/\*\$\$(\d+)\*\//;
const PROBE = /\(\$([0-9a-f]+)\|\|\$\1_\(\)\)(?:\[|\.\w+\()(\d+)/;

/** @typedef {(module: string, probe: number) => void} Hit */

/** @param {string} text @param {Hit} hit */
function withoutProbes(text, hit) {
  const parts = text.split(INSERTION);
  let [plain] = parts;
  for (let at = 1; at < parts.length; at += 2) {
    const [length, rest] = [Number(parts[at]), parts[at + 1]];
    const [, name, number] = PROBE.exec(rest.slice(0, length)) ?? [];
    if (name) hit(name, Number(number));
    plain += rest.slice(length);
  }
  return plain;
}

/** A function's text may be run elsewhere, as in a browser, so reading it counts as a call.
 * @param {Function} functions a realm's own `Function` @param {Hit} hit */
function hideProbes(functions, hit) {
  const native = functions.prototype.toString;
  const value = new Proxy(native, {
    apply(_, self) {
      /** @type {string} */
      const text = Reflect.apply(native, self === value ? native : self, []);
      return text.includes("/*$$") ? withoutProbes(text, hit) : text;
    },
  });
  Object.defineProperty(functions.prototype, "toString", { value });
}

module.exports = { hideProbes };

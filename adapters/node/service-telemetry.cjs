// Follows OpenTelemetry through its global registry, so that any copy of its API is found and none is loaded.
"use strict";

const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const BAGGAGE = Symbol.for("OpenTelemetry Baggage Key");
const SUPPRESSED = Symbol.for("OpenTelemetry SDK Context Key SUPPRESS_TRACING");
const BAGGAGE_KEY = "pawmark.test";

const { queueMicrotask } = globalThis;
/** @type {any} */
let registry;
/** @type {WeakSet<object>} */
const followed = new WeakSet();

/** @returns {any} */
function activeContext() {
  return registry?.context?.active();
}

/** @param {any} context @returns {string | undefined} */
function testOf(context) {
  const test = context?.getValue(BAGGAGE)?.getEntry(BAGGAGE_KEY)?.value;
  return test ? String(test) : undefined;
}

/** Instrumentations suppress their own inner calls too, but those carry the test. @param {any} context */
function isExport(context) {
  return context?.getValue(SUPPRESSED) === true && !testOf(context);
}

/** @param {any} owner @param {string} name @param {(first: any) => void} notice */
function follow(owner, name, notice) {
  const original = owner?.[name];
  if (typeof original !== "function" || followed.has(original)) return;
  /** @this {unknown} @param {any[]} given */
  function value(...given) {
    notice(given[0]);
    return Reflect.apply(original, this, given);
  }
  followed.add(value);
  Reflect.defineProperty(owner, name, { value, configurable: true, writable: true });
}

/** @param {(context: any) => void} onContext
 * @param {(context: any) => void} onCall it sees the calls that native code makes, as with gRPC */
function start(onContext, onCall) {
  registry = /** @type {any} */ (globalThis)[REGISTRY];
  function look() {
    follow(registry?.context, "with", onContext);
    follow(registry?.context, "attach", onContext);
    follow(registry?.propagation, "inject", onCall);
  }
  look();
  Object.defineProperty(globalThis, REGISTRY, {
    configurable: true,
    get: () => registry,
    // The API assigns it before each registration.
    set(value) {
      registry = value;
      queueMicrotask(look);
    },
  });
}

module.exports = { activeContext, isExport, start, testOf };

// Sits between Playwright's API and its server. It finds the browsers, and puts baggage on the
// requests that no Chromium of this process sends.
"use strict";

const browsers = require("./playwright-browsers.cjs");

/** @typedef {{ name: string, value: string }} Header */

const LAUNCHES = ["launch", "launchPersistentContext", "connectOverCDP"];
const CREATES = ["newContext", "newContextForReuse", "launchPersistentContext", "newRequest"];

/** The headers that the project gave each context. @type {WeakMap<object, Header[]>} */
const given = new WeakMap();
/** The open contexts whose requests get their baggage as an extra header. @type {Set<any>} */
const tagged = new Set();
/** @type {WeakSet<object>} */
const watched = new WeakSet();
/** @type {() => import("./playwright-run.cjs").Run | undefined} */
let currentRun = () => undefined;

async function baggage() {
  return currentRun()?.baggage();
}

/** @param {any} playwright @param {typeof currentRun} run */
function watch(playwright, run) {
  currentRun = run;
  const toImpl = playwright._connection.toImpl ?? playwright._toImpl;
  const prototype = Object.getPrototypeOf(playwright._connection);
  const { sendMessageToServer } = prototype;
  /** @param {any} object @param {string} method @param {any} params @param {unknown[]} rest */
  prototype.sendMessageToServer = function (object, method, params, ...rest) {
    const send = (changes = {}) =>
      sendMessageToServer.call(this, object, method, { ...params, ...changes }, ...rest);
    if (method === "fetch") return fetch(object, params.headers ?? [], send);
    if (method === "setExtraHTTPHeaders" && object._type === "BrowserContext") {
      given.set(object, params.headers).set(object.request, params.headers);
      if (tagged.has(object)) return tag(params.headers).then((headers) => send({ headers }));
    }
    const sent = sendMessageToServer.call(this, object, method, params, ...rest);
    if (!LAUNCHES.includes(method) && !CREATES.includes(method)) return sent;
    return sent.then(async (/** @type {any} */ result) => {
      // Neither a fault here nor a browser that has gone may fail the test.
      await adopt(object, params, result, toImpl).catch((error) => currentRun()?.lose(error));
      return result;
    });
  };
}

/** @param {object} context @param {Header[]} own @param {(changes: object) => Promise<unknown>} send */
async function fetch(context, own, send) {
  // A request's header takes the place of its context's.
  const inherited = own.some(browsers.isBaggage) ? [] : (given.get(context) ?? []);
  return send({ headers: await tag([...own, ...inherited.filter(browsers.isBaggage)]) });
}

/** @param {Header[]} headers */
async function tag(headers) {
  return browsers.withBaggage(headers, await baggage());
}

/** @param {any} maker @param {any} params @param {any} result @param {(object: object) => any} toImpl */
async function adopt(maker, params, result, toImpl) {
  const [browser, context] = [result.browser?._object, result.context?._object];
  if (maker._type === "BrowserType" && maker.name() === "chromium") {
    const server = browser ? toImpl(browser) : toImpl(context)._browser;
    await browsers.watch(server._connection._transport, baggage);
    watched.add(browser ?? context);
  }
  for (const it of [context, context?.request, result.request?._object])
    if (it) given.set(it, params.extraHTTPHeaders ?? []);
  if (!context || [maker, browser, context].some((it) => watched.has(it))) return;
  tagged.add(context.once("close", () => tagged.delete(context)));
  await retag([context]);
}

/** A context may outlive a test. */
async function retag(contexts = [...tagged]) {
  for (const context of contexts) {
    browsers.lose("the test used a browser that is remote, or not Chromium");
    const headers = (given.get(context) ?? []).map(({ name, value }) => [name, value]);
    const set = () => context.setExtraHTTPHeaders(Object.fromEntries(headers));
    await context._wrapApiCall(set, { internal: true }).catch(() => {});
  }
}

module.exports = { retag, watch };

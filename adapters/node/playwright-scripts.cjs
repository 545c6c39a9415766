// Gets the text and the source map of each script, once for each worker.
"use strict";

const { createHash } = require("node:crypto");

/**
 * @typedef {{ digest: string, url: string, text: string, map?: string, mapUrl?: string }} Content
 * @typedef {{ url: string, content?: Content, loaded: Promise<unknown> }} Script
 * @typedef {import("./playwright-target.cjs").Target} Target
 */

const NOT_OWN = /^(chrome|devtools)[\w-]*:|\/node_modules\//;

/** @type {Map<string, Script>} */
const known = new Map();

/** Nothing for a library's module, or for code that came in a document or a string. @param {any} event @param {Target} target */
function scriptOf(event, target) {
  const { url, hash, sourceMapURL, startLine, startColumn } = event;
  const isFile = /^(https?|webpack[\w-]*):/.test(url);
  const isInline = startLine > 0 || startColumn > 0;
  if (NOT_OWN.test(url) || (!sourceMapURL && (!isFile || isInline))) return undefined;
  const key = `${hash} ${url}`;
  /** @type {Script} */
  const script = known.get(key) ?? {
    url,
    loaded: load(event, target).then((content) => {
      script.content = content;
      if (!content) known.delete(key);
    }),
  };
  known.set(key, script);
  return script;
}

/** @param {any} event @param {Target} target @returns {Promise<Content | undefined>} */
async function load({ url, scriptId, length, sourceMapURL }, target) {
  const mapUrl = linkedMap(sourceMapURL, url);
  const [{ result }, map] = await Promise.all([
    target.call("Debugger.getScriptSource", { scriptId }),
    mapUrl ? download(mapUrl, target.frame) : "",
  ]);
  // After a navigation the id may be another script's.
  if (result?.scriptSource.length !== length || map === undefined) return undefined;
  const text = result.scriptSource;
  const digest = createHash("sha256").update(`${url}\0${text}\0${map}`).digest("hex");
  return { digest, url, text, ...(map ? { map, mapUrl } : {}) };
}

/** @param {string | undefined} link @param {string} base */
function linkedMap(link, base) {
  try {
    const url = link && !link.startsWith("data:") ? new URL(link, base).href : "";
    return /^https?:/.test(url) ? url : undefined;
  } catch {
    return undefined;
  }
}

/** Empty where there is no such map, and nothing if that is not known. @param {string} url @param {Target} frame */
async function download(url, frame) {
  const options = { disableCache: false, includeCredentials: true };
  const frameId = frame.isWorker ? undefined : frame.id;
  const { result, error } = await frame.call("Network.loadNetworkResource", {
    frameId,
    url,
    options,
  });
  if (!result) return error?.message.includes("CSP") ? "" : undefined;
  const { stream: handle, httpStatusCode } = result.resource;
  if (!handle) return httpStatusCode >= 500 ? undefined : "";
  const parts = [];
  for (let isDone = false; !isDone; ) {
    const part = (await frame.call("IO.read", { handle })).result;
    if (!part) return undefined;
    parts.push(Buffer.from(part.data, part.base64Encoded ? "base64" : "utf8"));
    isDone = part.eof;
  }
  frame.call("IO.close", { handle });
  return Buffer.concat(parts).toString();
}

module.exports = { scriptOf };

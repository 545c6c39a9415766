// The hooks of `hooks.cjs`, for the thread that older versions of Node.js give them.

import fs from "node:fs";
import { mark } from "./channel.cjs";
import hooks from "./hooks.cjs";
import { own } from "./injection.cjs";
import { whileLoading } from "./sources.cjs";

/** @type {hooks.Manner} */
let manner;
/** The files whose next read is the loader's. @type {Set<string | undefined>} */
const loading = new Set();

/** @param {{manner: hooks.Manner, own: object}} given */
export function initialize(given) {
  manner = given.manner;
  hooks.state.latest = import.meta.url;
  Object.assign(own, given.own);
  mark("enter", hooks.RESOLVER);
  const { readFile } = fs.promises;
  /** @type {any} */ (fs.promises).readFile = async (
    /** @type {any} */ file,
    /** @type {any} */ options,
  ) => {
    const path = hooks.pathOf(String(file)) ?? file;
    return loading.delete(path)
      ? whileLoading(path, () => fs.readFileSync(file, options))
      : readFile(file, options);
  };
}

/** @param {string} request @param {any} context @param {Function} next */
export async function resolve(request, context, next) {
  // Node.js changes the context in place.
  const { parentURL } = context;
  return hooks.link({ parentURL }, await next(request, context), manner);
}

/** @param {string} url @param {any} context @param {Function} next */
export async function load(url, context, next) {
  const path = hooks.pathOf(url);
  if (!path || hooks.state.latest !== import.meta.url) return next(url, context);
  loading.add(path);
  try {
    return hooks.finish(path, await next(url, context), manner);
  } finally {
    loading.delete(path);
  }
}

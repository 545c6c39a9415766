// The hook for ES modules, on the thread that older versions of Node.js give it.

import sources from "./service-sources.cjs";

/** @param {{main: string}} given */
export function initialize({ main }) {
  sources.state.main = main;
  sources.state.latestHooks = import.meta.url;
}

/** @param {string} url @param {any} context @param {Function} next */
export async function load(url, context, next) {
  const path = sources.pathOf(url);
  if (!path || sources.isLibrary(path) || sources.state.latestHooks !== import.meta.url)
    return next(url, context);
  sources.state.loading.add(path);
  try {
    return sources.finish(path, await next(url, context));
  } finally {
    sources.state.loading.delete(path);
  }
}

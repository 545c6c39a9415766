// The collector's JSON API, as docs/service-protocol.md gives it.

/**
 * @typedef {{name: string, runtime: string, connected: boolean, baggage: boolean,
 *   revision: string, problem: ?string}} Service
 * @typedef {"passed" | "failed" | "cancelled"} Verdict
 * @typedef {{name: string, setup: boolean, began: number}} Step
 * @typedef {{id: string, test: string, baggage: string, began: number, ended: ?number,
 *   verdict: ?Verdict, note: string, steps: Step[], problems: string[],
 *   state: "running" | "waiting" | "complete" | "incomplete"}} Run
 * @typedef {{name: string, description: string, steps: string[], minutes: ?number,
 *   last: ?Run}} Test
 * @typedef {{name: string, runs: boolean, seconds: number, code: ?string,
 *   reasons: string[]}} Choice
 * @typedef {{due: number, skipped: number, pruned: number, total_seconds: number,
 *   saved_seconds: number, tests: Choice[]}} Selection
 * @typedef {{file: string, function: string, about: string[], setup: boolean, why: string}} Rule
 * @typedef {Rule & {tests: number}} Proposal
 * @typedef {{rules: Rule[], proposals: Proposal[]}} Pruning
 */

const TOKEN = "token";

/** Sends `refused` when the collector does not take the token. */
export const session = new EventTarget();

/** How far the collector's clock is ahead, in milliseconds. */
let skew = 0;

/** No answer came. */
export class Silence extends Error {}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** @param {string} text A token, or an address that ends with one. */
export function keepToken(text) {
  const [before, inAddress] = text.trim().split("#token=");
  const unescaped = inAddress?.replace(/%([2-7][\da-f])/gi, (_, code) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  // A header cannot hold other letters, and `fetch` would fail as if nobody answered.
  sessionStorage.setItem(TOKEN, (unescaped ?? before).replace(/[^ -~]/g, "?"));
}

/** On the collector's clock, in microseconds. */
export const now = () => (Date.now() + skew) * 1000;

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
export async function request(route, options) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`api/${route}`, { ...options, headers }).catch(() => {
    throw new Silence("the collector does not answer; start it with `pawmark serve`");
  });
  // The header has whole seconds only.
  const ahead = Date.parse(response.headers.get("date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  if (response.ok) return response;
  if (response.status === 401 && token === sessionStorage.getItem(TOKEN)) {
    sessionStorage.removeItem(TOKEN);
    session.dispatchEvent(new Event("refused"));
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `the collector answered with status ${response.status}`);
}

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
export const get = async (route, options) => (await request(route, options)).json();

/**
 * @param {string} route
 * @param {object} body
 */
export const post = (route, body) =>
  get(route, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });

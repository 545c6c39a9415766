// Counts, times and outcomes as the page shows them.

import { now } from "./api.mjs";
import { el, setText } from "./dom.mjs";

/** @import {Run} from "./api.mjs" */

export const SECOND = 1e6;

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const minutes = Math.round(seconds / 60);
  if (whole < 60) return `${whole} s`;
  if (minutes < 10 && whole % 60) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

/** @param {number} time */
export const moment = (time) =>
  new Date(time / 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} span In microseconds. */
export function clock(span) {
  const seconds = Math.max(0, Math.floor(span / SECOND));
  const pad = (/** @type {number} */ part) => String(part % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${pad(minutes)}`}:${pad(seconds)}`;
}

/** @param {number} began */
export function timer(began) {
  const element = el("span", { className: "timer", role: "timer" }, clock(now() - began));
  element.dataset.began = String(began);
  return element;
}

export function advanceTimers() {
  for (const element of document.querySelectorAll(".timer")) {
    setText(element, clock(now() - Number(element.getAttribute("data-began"))));
  }
}

/**
 * @param {string} text
 * @param {"" | "good" | "bad" | "warn" | "live"} [tone]
 */
export const badge = (text, tone = "") => el("span", `badge ${tone}`, text);

/** @param {?Run} run */
export function outcome(run) {
  if (!run) return [badge("Not run")];
  if (run.state === "running") return [badge("Running", "live")];
  const states = {
    complete: badge("Complete"),
    waiting: badge("Waiting", "live"),
    incomplete: badge("Incomplete", "warn"),
  };
  const verdict = run.verdict === "passed" ? badge("Passed", "good") : badge("Failed", "bad");
  return [verdict, states[run.state]];
}

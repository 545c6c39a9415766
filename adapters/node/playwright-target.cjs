// Takes the coverage of one page, frame or worker, and notices when V8 has dropped some of it.
// `docs/browser.md` explains the marks. `pawmark-browser` does the same for a tester's browser.
"use strict";

const { setTimeout, clearTimeout } = require("node:timers");
const { scriptOf } = require("./playwright-scripts.cjs");

/**
 * @typedef {{ script: import("./playwright-scripts.cjs").Script, functions: object[] }} Entry
 * @typedef {{ document: number, isolate?: string }} Excuse A mark may go with this document, if the
 * next one has that isolate.
 */

const DOCUMENT = "pawmark-document";
const ON_DOCUMENT = `frameElement || addEventListener("beforeunload", () => { debugger; left(); });
function left() {}
//# sourceURL=${DOCUMENT}`;
const ACTS_WHEN_HIDDEN = `[window, document].map((it) => getEventListeners(it))
  .some((it) => it.pagehide || it.unload || it.visibilitychange)`;

/** Calls do not reach a page whose earlier navigation is still under way. */
const LONGEST_PAUSE_MS = 200;

let markCount = 0;

class Target {
  /** @param {import("./playwright-devtools.cjs").DevTools} devTools @param {any} attached @param {Target} [parent] */
  constructor(devTools, { sessionId, targetInfo, waitingForDebugger }, parent) {
    /** @param {string} method @param {object} [params] */
    this.call = (method, params) => devTools.call(sessionId, method, params);
    this.id = targetInfo.targetId;
    this.isWorker = targetInfo.type.endsWith("worker");
    /** It goes when any of these is closed. @type {unknown[]} */
    this.owners = [...(parent?.owners ?? [devTools, targetInfo.browserContextId])];
    this.owners.push(this.id, sessionId);
    /** What can download a source map for it. @type {Target} */
    this.frame = this.isWorker && parent ? parent.frame : this;
    /** @type {Map<string, Entry["script"]>} */
    this.scripts = new Map();
    /** Each must show in a take. @type {Map<string, Excuse | undefined>} */
    this.marks = new Map();
    this.navigations = 0;
    /** @type {Set<string>} */
    this.listeners = new Set();
    /** Some coverage may be missing, so its scripts count whole. */
    this.isDoubtful = this.isWorker && !waitingForDebugger;
    /** Its last take was for its end. */
    this.isSaved = false;
    this.isGone = false;
  }

  start() {
    this.call("Profiler.enable");
    this.call("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
    this.call("Debugger.enable");
    if (!this.isWorker) {
      this.call("Page.enable");
      const script = { source: ON_DOCUMENT, worldName: "pawmark" };
      this.call("Page.addScriptToEvaluateOnNewDocument", script);
    }
    const filter = [{ type: "iframe" }, { type: "worker" }];
    const options = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true, filter };
    this.call("Target.setAutoAttach", options);
  }

  /** @param {any} event */
  addScript(event) {
    const key = `${event.scriptId} ${event.url}`;
    if (event.url === DOCUMENT) {
      // Only a new process repeats an id.
      this.isDoubtful ||= this.marks.has(key);
      this.marks.set(key, undefined);
      this.listeners.add(event.scriptId);
      return;
    }
    const script = scriptOf(event, this);
    if (!script) return;
    this.isDoubtful ||= !this.isWorker && this.listeners.size === 0;
    this.scripts.set(key, script);
  }

  /** Gives whether the page is about to leave. @param {any} paused */
  resume(paused) {
    const { scriptId } = paused.callFrames[0]?.location ?? {};
    const resume = () => this.call("Debugger.resume");
    if (!this.listeners.has(scriptId)) return void resume();
    const timer = setTimeout(resume, LONGEST_PAUSE_MS);
    // A take may overtake `resume`, but not a step. It then follows the task that is under way.
    this.call("Debugger.setSkipAllPauses", { skip: true });
    this.call("Debugger.stepOver").then(() => clearTimeout(timer));
    this.call("Debugger.setSkipAllPauses", { skip: false });
    return true;
  }

  /** @param {Entry[]} entries Gets the coverage. @param {boolean} isForEnd */
  async take(entries, isForEnd) {
    const [earlier, document] = [[...this.marks.keys()], this.navigations];
    const mark = `pawmark-mark-${markCount++}`;
    const taken = this.call("Profiler.takePreciseCoverage");
    const expression = `${ACTS_WHEN_HIDDEN}\n//# sourceURL=${mark}`;
    const options = { expression, includeCommandLineAPI: true, silent: true };
    const marked = this.isWorker || isForEnd ? undefined : this.call("Runtime.evaluate", options);
    if (marked) this.marks.set(mark, undefined);
    const located = this.call("Runtime.getIsolateId");
    const { result } = await taken;
    let hasLeft = false;
    for (const { scriptId, url, functions } of result?.result ?? []) {
      const key = `${scriptId} ${url}`;
      const script = this.scripts.get(key);
      if (script) entries.push({ script, functions });
      const { startOffset, count } = functions[0]?.ranges[0] ?? {};
      if (startOffset === 0 && count > 0) this.marks.delete(url === DOCUMENT ? key : url);
      const isLeft = (/** @type {any} */ it) => it.functionName === "left" && it.ranges[0].count;
      hasLeft ||= url === DOCUMENT && functions.some(isLeft);
    }
    const excuses = earlier.filter((it) => this.marks.has(it)).map((it) => this.marks.get(it));
    for (const key of earlier) this.marks.delete(key);
    this.isSaved = result !== undefined && (isForEnd || hasLeft);
    const isolate = (await located).result?.id;
    const holds = (/** @type {Excuse | undefined} */ it) =>
      it && it.document < this.navigations && (it.isolate ?? isolate) === isolate;
    this.isDoubtful ||= !result || !excuses.every(holds);
    const isQuiet = (await marked)?.result?.result.value === false;
    if (hasLeft && isolate && this.marks.has(mark))
      this.marks.set(mark, isQuiet ? { document } : { document, isolate });
  }

  end() {
    this.isDoubtful ||= !this.isGone && !this.isSaved;
    this.isGone = true;
  }
}

module.exports = { Target };

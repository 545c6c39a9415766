//! Takes the coverage of each page, frame and worker, and notices when V8 has dropped some of it.
//! `docs/browser.md` explains the marks. `playwright-target.cjs` does the same for Playwright.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::events::text;
use super::watcher::Watcher;
use crate::uploads::Coverage;

const DOCUMENT: &str = "pawmark-document";
const ON_DOCUMENT: &str = r#"frameElement || addEventListener("beforeunload", () => { debugger; left(); });
function left() {}"#;
const ACTS_WHEN_HIDDEN: &str = "[window, document].map((it) => getEventListeners(it))
    .some((it) => it.pagehide || it.unload || it.visibilitychange)";

/// Calls do not reach a page whose earlier navigation is still under way.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A page that is still there after this long did not leave after all.
const LONGEST_EXIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Target {
    pub id: String,
    /// A session.
    pub parent: String,
    pub is_worker: bool,
    /// Their digests, by id and URL.
    pub scripts: BTreeMap<String, String>,
    /// Each must show in a take. One with a number may go with the document of that number.
    marks: BTreeMap<String, Option<u32>>,
    mark_count: u32,
    navigations: u32,
    /// The ids of the scripts that `ON_DOCUMENT` has become.
    listeners: BTreeSet<String>,
    /// Its latest take came after the listener had ended.
    has_left: bool,
    paused: Option<Instant>,
    /// When it gave its coverage in order to leave.
    saved: Option<Instant>,
    /// Some coverage may be missing, so its scripts count whole.
    pub is_doubtful: bool,
    pub is_gone: bool,
}

fn key(script: &Value) -> String {
    format!("{} {}", text(&script["scriptId"]), text(&script["url"]))
}

impl Target {
    pub fn is_saved(&self) -> bool {
        self.saved.is_some_and(|it| it.elapsed() < LONGEST_EXIT)
    }

    pub fn navigate(&mut self) {
        (self.navigations, self.saved) = (self.navigations + 1, None);
    }

    pub fn end(&mut self) {
        self.is_doubtful |= !self.is_gone && !self.is_saved();
        self.is_gone = true;
    }

    /// `earlier` has the marks that were set before this take was asked for.
    fn read(&mut self, scripts: &[Value], earlier: Vec<String>) -> Vec<Coverage> {
        let mut coverage = Vec::new();
        self.has_left = false;
        let has_run = |function: &Value| function["ranges"][0]["count"].as_u64() > Some(0);
        for script in scripts {
            let (key, url, functions) = (key(script), text(&script["url"]), &script["functions"]);
            if has_run(&functions[0]) && functions[0]["ranges"][0]["startOffset"] == 0 {
                self.marks.remove(if url == DOCUMENT { key.as_str() } else { url });
            }
            let is_left = |it: &Value| it["functionName"] == "left" && has_run(it);
            self.has_left |=
                url == DOCUMENT && functions.as_array().is_some_and(|it| it.iter().any(is_left));
            let Some(digest) = self.scripts.get(&key).cloned() else { continue };
            let functions = Vec::deserialize(functions);
            coverage.push(Coverage {
                digest,
                whole: functions.is_err(),
                functions: functions.unwrap_or_default(),
            });
        }
        for document in earlier.iter().filter_map(|mark| self.marks.remove(mark)) {
            self.is_doubtful |= document.is_none_or(|it| it >= self.navigations);
        }
        coverage
    }
}

impl Watcher {
    pub fn add_target(&mut self, parent: &str, attached: &Value) {
        let (session, info) = (text(&attached["sessionId"]), &attached["targetInfo"]);
        let (id, is_worker) =
            (text(&info["targetId"]).into(), text(&info["type"]).ends_with("worker"));
        let is_doubtful = is_worker && attached["waitingForDebugger"] != true;
        let target =
            Target { id, parent: parent.into(), is_worker, is_doubtful, ..Target::default() };
        self.targets.insert(session.into(), target);
        let mut send = |method, params| self.send(session, method, params);
        send("Profiler.enable", json!({}));
        send("Profiler.startPreciseCoverage", json!({ "callCount": true, "detailed": false }));
        send("Debugger.enable", json!({}));
        send("Network.enable", json!({ "maxTotalBufferSize": 1, "maxResourceBufferSize": 1 }));
        if !is_worker {
            let source = format!("{ON_DOCUMENT}\n//# sourceURL={DOCUMENT}");
            send("Page.enable", json!({}));
            send(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({ "source": source, "worldName": "pawmark" }),
            );
        }
        let filter = json!([{ "type": "iframe" }, { "type": "worker" }]);
        let attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter });
        send("Target.setAutoAttach", attach);
    }

    pub fn add_script(&mut self, session: &str, script: &Value) {
        let digest = self.download(session, script);
        let Some(target) = self.targets.get_mut(session) else { return };
        if script["url"] == DOCUMENT {
            // Only a new process repeats an id.
            target.is_doubtful |= target.marks.insert(key(script), None).is_some();
            target.listeners.insert(text(&script["scriptId"]).into());
        } else if let Some(digest) = digest {
            target.is_doubtful |= !target.is_worker && target.listeners.is_empty();
            target.scripts.insert(key(script), digest);
        }
    }

    /// A window may close before it answers a take that follows the pause, so one comes within it.
    pub fn pause(&mut self, session: &str, paused: &Value) {
        let script = text(&paused["callFrames"][0]["location"]["scriptId"]);
        let Some(target) = self.targets.get_mut(session).filter(|it| it.listeners.contains(script))
        else {
            return self.send(session, "Debugger.resume", json!({}));
        };
        target.paused = Some(Instant::now());
        self.take(session, |watcher, session| {
            let Some(target) = watcher.targets.get_mut(session) else { return };
            if target.paused.take().is_some() {
                target.saved = Some(Instant::now());
                // A take may overtake `resume`, but not a step. It then follows the task under way.
                watcher.send(session, "Debugger.setSkipAllPauses", json!({ "skip": true }));
                watcher.send(session, "Debugger.stepOver", json!({}));
                watcher.send(session, "Debugger.setSkipAllPauses", json!({ "skip": false }));
                watcher.take(session, |_, _| {});
            }
        });
    }

    pub fn resume_overdue(&mut self) {
        let is_overdue =
            |it: &mut Target| it.paused.take_if(|at| at.elapsed() > LONGEST_PAUSE).is_some();
        let overdue =
            self.targets.iter_mut().filter_map(|(id, it)| is_overdue(it).then(|| id.clone()));
        for session in overdue.collect::<Vec<_>>() {
            self.send(&session, "Debugger.resume", json!({}));
        }
    }

    pub fn take_all(&mut self) {
        let living = self.targets.iter().filter(|(_, it)| !it.is_gone && !it.is_doubtful);
        let living = living.filter(|(_, it)| !it.scripts.is_empty());
        for session in living.map(|(session, _)| session.clone()).collect::<Vec<_>>() {
            self.take(&session, |_, _| {});
        }
    }

    fn take(&mut self, session: &str, then: impl FnOnce(&mut Self, &str) + Send + 'static) {
        let Some(target) = self.targets.get_mut(session) else { return };
        let (earlier, navigations) = (target.marks.keys().cloned().collect(), target.navigations);
        target.mark_count += 1;
        let mark = (!target.is_worker).then(|| format!("pawmark-mark-{}", target.mark_count));
        target.marks.extend(mark.clone().map(|mark| (mark, None)));
        let own = session.to_string();
        self.call(session, "Profiler.takePreciseCoverage", json!({}), move |watcher, answer| {
            let Some(target) = watcher.targets.get_mut(&own) else { return };
            let Some(scripts) = answer["result"]["result"].as_array() else {
                return target.is_doubtful |= !target.is_saved();
            };
            watcher.coverage.extend(target.read(scripts, earlier));
            then(watcher, &own);
        });
        let (Some(mark), own) = (mark, session.to_string()) else { return };
        let expression = format!("{ACTS_WHEN_HIDDEN}\n//# sourceURL={mark}");
        let params =
            json!({ "expression": expression, "includeCommandLineAPI": true, "silent": true });
        self.call(session, "Runtime.evaluate", params, move |watcher, answer| {
            let target = watcher.targets.get_mut(&own);
            let quiet =
                target.filter(|it| it.has_left && answer["result"]["result"]["value"] == false);
            if let Some(document) = quiet.and_then(|it| it.marks.get_mut(&mark)) {
                *document = Some(navigations);
            }
        });
    }
}

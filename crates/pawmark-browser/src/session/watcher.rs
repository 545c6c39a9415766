//! What is known of a browser, and the calls that it has yet to answer.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::mem;

use serde_json::{Value, json};

use super::target::Target;
use crate::uploads::{Content, Coverage, Request, Upload};

/// The session of the browser itself.
pub const BROWSER: &str = "";

/// Gets the whole answer, which is null if the session has gone.
type Then = Box<dyn FnOnce(&mut Watcher, Value) + Send>;

pub struct Watcher {
    pipe: Box<dyn Write + Send>,
    call_count: u64,
    /// By id, with their sessions.
    awaited: BTreeMap<u64, (String, Then)>,
    pub baggage: String,
    /// Until a page has been sent there.
    pub first_url: Option<String>,
    /// By session, with those that have gone.
    pub targets: BTreeMap<String, Target>,
    /// By digest: the URL of each script, and whether it has been read.
    pub scripts: BTreeMap<String, (String, bool)>,
    /// The type of each URL.
    pub requests: BTreeMap<String, String>,
    pub contents: Vec<Content>,
    pub coverage: Vec<Coverage>,
    lost: Option<String>,
    pub has_ended: bool,
}

impl Watcher {
    pub fn start(pipe: Box<dyn Write + Send>, url: &str, baggage: &str) -> Self {
        let (awaited, targets, scripts, requests, contents, coverage, lost) = Default::default();
        let (baggage, first_url) = (baggage.into(), Some(url.into()));
        #[rustfmt::skip]
        let mut watcher = Self {
            pipe, call_count: 0, awaited, baggage, first_url, targets, scripts, requests, contents,
            coverage, lost, has_ended: false,
        };
        // Unlike an extra header, one that is added in a pause comes after the checks of CORS.
        watcher.send(BROWSER, "Fetch.enable", json!({}));
        let attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true });
        watcher.send(BROWSER, "Target.setAutoAttach", attach);
        watcher
    }

    pub fn send(&mut self, session: &str, method: &str, params: Value) {
        self.call_count += 1;
        let mut call = json!({ "id": self.call_count, "method": method, "params": params });
        if session != BROWSER {
            call["sessionId"] = session.into();
        }
        // The end of the other pipe shows that the browser has gone.
        let _ = self.pipe.write_all(format!("{call}\0").as_bytes());
    }

    pub fn call(
        &mut self,
        session: &str,
        method: &str,
        params: Value,
        then: impl FnOnce(&mut Self, Value) + Send + 'static,
    ) {
        self.send(session, method, params);
        self.awaited.insert(self.call_count, (session.into(), Box::new(then)));
    }

    pub fn hear(&mut self, message: Value) {
        match message["id"].as_u64().map(|id| self.awaited.remove(&id)) {
            Some(Some((_, then))) => then(self, message),
            Some(None) => {}
            None => self.hear_event(&message),
        }
    }

    /// A session that has gone answers nothing.
    pub fn abandon(&mut self, session: &str) {
        let calls: Vec<_> = self.awaited.extract_if(.., |_, (it, _)| it == session).collect();
        calls.into_iter().for_each(|(_, (_, then))| then(self, Value::Null));
    }

    pub fn is_idle(&self) -> bool {
        self.awaited.is_empty()
    }

    pub fn lose(&mut self, why: String) {
        self.lost.get_or_insert(why);
    }

    pub fn close(&mut self) {
        self.send(BROWSER, "Browser.close", json!({}));
    }

    pub fn end(&mut self) {
        self.has_ended = true;
        let is_unsaved = |it: &Target| !it.is_gone && !it.is_worker && !it.is_saved();
        if self.targets.values().any(|it| is_unsaved(it) && !it.scripts.is_empty()) {
            self.lose("it ended before its pages could tell what they ran".into());
        }
        self.targets.values_mut().for_each(Target::end);
    }

    pub fn drain(&mut self, last: bool) -> Upload {
        let waiting: BTreeSet<&String> =
            self.awaited.values().map(|(session, _)| session).collect();
        for (session, target) in self.targets.iter().filter(|_| last) {
            let whole = target.is_doubtful || !target.is_gone && waiting.contains(session);
            let loaded =
                |digest: &String| Coverage { digest: digest.clone(), functions: Vec::new(), whole };
            self.coverage.extend(target.scripts.values().map(loaded));
        }
        let is_read =
            |it: &Coverage| self.scripts.get(&it.digest).is_some_and(|(_, is_read)| *is_read);
        let (coverage, later): (_, Vec<_>) =
            mem::take(&mut self.coverage).into_iter().partition(is_read);
        if let Some(unread) = later.first().filter(|_| last) {
            let url = self.scripts.get(&unread.digest).map_or("a script", |(url, _)| url);
            self.lose(format!("{url} or its source map could not be read"));
        }
        self.coverage = later;
        let request =
            |(url, kind): (&String, &String)| Request { url: url.clone(), kind: kind.clone() };
        let (scripts, requests) =
            (mem::take(&mut self.contents), self.requests.iter().map(request).collect());
        Upload { scripts, coverage, requests, revision: None, lost: self.lost.clone(), last }
    }
}

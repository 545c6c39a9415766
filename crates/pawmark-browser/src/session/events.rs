//! Answers what a browser announces.

use pawmark_report::BAGGAGE_KEY;
use serde_json::{Value, json};

use super::watcher::{BROWSER, Watcher};
use crate::addresses;

const RUN_CODE: &[&str] = &["page", "iframe", "worker", "shared_worker", "service_worker"];

/// The browser adds these later, by its own rules.
const ADDED_LATER: &[&str] = &["cookie", "referer"];

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Watcher {
    pub fn hear_event(&mut self, event: &Value) {
        let (session, params) = (text(&event["sessionId"]), &event["params"]);
        match (text(&event["method"]), self.targets.get_mut(session)) {
            ("Fetch.requestPaused", _) => self.tag(params),
            // The memory cache answers without a pause.
            ("Network.requestWillBeSent", _) => self.note(&params["request"], &params["type"]),
            ("Target.attachedToTarget", _) => self.attach(session, params),
            ("Target.detachedFromTarget", _) => self.detach(text(&params["sessionId"])),
            ("Debugger.scriptParsed", _) => self.add_script(session, params),
            ("Debugger.paused", _) => self.pause(session, params),
            ("Page.frameNavigated", Some(target)) if params["frame"]["id"] == *target.id => {
                target.navigate();
            }
            ("Inspector.targetCrashed", Some(target)) => target.is_doubtful = true,
            ("Inspector.targetReloadedAfterCrash", _) => self.run(session),
            _ => {}
        }
    }

    fn run(&mut self, session: &str) {
        self.send(session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn note(&mut self, request: &Value, kind: &Value) {
        let url = text(&request["url"]);
        if addresses::is_web(url) && self.requests.get(url).is_none_or(|it| it != "Document") {
            self.requests.insert(url.into(), text(kind).into());
        }
    }

    fn tag(&mut self, paused: &Value) {
        self.note(&paused["request"], &paused["resourceType"]);
        let (mut headers, mut members) = (Vec::new(), vec![self.baggage.as_str()]);
        for (name, value) in paused["request"]["headers"].as_object().into_iter().flatten() {
            if name.eq_ignore_ascii_case("baggage") {
                let key =
                    |member: &str| member.split('=').next().unwrap_or_default().trim().to_string();
                members.extend(
                    text(value).split(',').filter(|it| !["", BAGGAGE_KEY].contains(&&*key(it))),
                );
            } else if !ADDED_LATER.iter().any(|it| name.eq_ignore_ascii_case(it)) {
                headers.push(json!({ "name": name, "value": value }));
            }
        }
        headers.push(json!({ "name": "baggage", "value": members.join(",") }));
        let plain = json!({ "requestId": paused["requestId"] });
        let tagged = json!({ "requestId": paused["requestId"], "headers": headers });
        self.call(BROWSER, "Fetch.continueRequest", tagged, |watcher, answer| {
            if answer["error"].is_object() {
                watcher.send(BROWSER, "Fetch.continueRequest", plain);
            }
        });
    }

    fn attach(&mut self, parent: &str, attached: &Value) {
        let (session, kind) = (text(&attached["sessionId"]), text(&attached["targetInfo"]["type"]));
        if RUN_CODE.contains(&kind) {
            self.add_target(parent, attached);
        }
        self.run(session);
        if kind == "page" && self.targets.values().filter(|it| !it.is_worker).count() == 1 {
            // The page has carried out all earlier calls once it answers this one.
            let page = session.to_string();
            self.call(session, "Runtime.getIsolateId", json!({}), move |watcher, _| {
                let url = watcher.first_url.take();
                watcher.send(&page, "Page.navigate", json!({ "url": url }));
            });
        }
    }

    fn detach(&mut self, session: &str) {
        self.abandon(session);
        self.targets.get_mut(session).into_iter().for_each(|target| target.end());
        let children = self.targets.iter().filter(|(_, it)| it.parent == session && !it.is_gone);
        let children: Vec<String> = children.map(|(child, _)| child.clone()).collect();
        children.iter().for_each(|child| self.detach(child));
    }
}

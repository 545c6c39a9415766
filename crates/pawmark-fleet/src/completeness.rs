//! Whether every service and client has told all that it did for a test.

use pawmark_report::{SECOND, Time};
use serde::Serialize;

use crate::instance::Instance;
use crate::ledger::Ledger;
use crate::run::Run;

/// A service that has not been heard for this long is silent.
const PATIENCE: Time = 5 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    Waiting,
    Complete,
    Incomplete,
}

#[derive(Debug, Serialize)]
pub struct Presence {
    pub name: String,
    pub runtime: String,
    pub connected: bool,
    pub baggage: bool,
    pub revision: String,
    pub problem: Option<String>,
}

struct Problem {
    text: String,
    /// A later report may put an end to it.
    may_pass: bool,
}

impl Ledger {
    /// The latest time at which an instance may have lived. One that was killed never says so, and
    /// is taken to have ended when another took its place.
    pub(crate) fn end_of(&self, instance: &Instance) -> Time {
        if instance.has_ended || instance.is_forgotten {
            return instance.heard;
        } else if instance.origin.holds_reports {
            return Time::MAX;
        }
        let others = self.instances.values().map(|other| &other.origin);
        let starts = others.filter(|it| it.service == instance.origin.service).map(|it| it.started);
        starts.filter(|started| *started > instance.heard).min().unwrap_or(Time::MAX)
    }

    /// The instances that may have served a run.
    pub(crate) fn during(&self, run: &Run) -> impl Iterator<Item = (&String, &Instance)> {
        self.instances.iter().filter(|(id, it)| {
            run.hits.contains_key(*id) || run.overlaps(it.origin.started, self.end_of(it))
        })
    }

    pub fn state(&self, run: &Run, now: Time) -> (State, Vec<String>) {
        let Some(ended) = run.ended else { return (State::Running, Vec::new()) };
        let problems = self.problems(run, ended);
        let state = match () {
            _ if problems.is_empty() => State::Complete,
            _ if problems.iter().all(|it| it.may_pass) && now - ended < PATIENCE => State::Waiting,
            _ => State::Incomplete,
        };
        let mut texts: Vec<String> = problems.into_iter().map(|it| it.text).collect();
        texts.dedup();
        (state, texts)
    }

    fn problems(&self, run: &Run, ended: Time) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut add = |may_pass, text| problems.push(Problem { text, may_pass });
        let instances: Vec<&Instance> = self.during(run).map(|(_, it)| it).collect();
        let mut services: Vec<&String> = run.expected.iter().collect();
        services.extend(instances.iter().map(|it| &it.origin.service));
        services.sort();
        services.dedup();
        if services.is_empty() && run.clients.is_empty() {
            add(true, "no service has reported; start each with `pawmark service`".into());
        }
        for name in services {
            let own: Vec<_> = instances.iter().filter(|it| it.origin.service == *name).collect();
            let spans =
                |it: &&&Instance| it.origin.started <= run.began && self.end_of(it) >= ended;
            if own.is_empty() {
                add(true, format!("{name} was not connected"));
            } else if !own.iter().any(spans) {
                // What seemed to take its place may be a child that reported first.
                let may_live = |it: &&&Instance| it.origin.started <= run.began && !it.has_ended;
                let text = format!("{name} started or stopped during the test");
                add(own.iter().any(may_live), text);
            }
            for instance in own {
                if let Some((_, why)) = instance.lost.as_ref().filter(|(at, _)| *at <= ended) {
                    add(false, format!("{name} lost hits, since {why}; restart it"));
                } else if instance.gaps.iter().any(|(from, to)| run.overlaps(*from, *to)) {
                    add(false, format!("a process of {name} died before it could report"));
                } else if instance.has_told(ended) {
                } else if instance.lacks_reports() {
                    add(true, format!("reports of {name} are missing; restart it"));
                } else {
                    add(true, format!("{name} has stayed silent"));
                }
            }
        }
        for (name, client) in &run.clients {
            match &client.lost {
                Some(why) => add(false, format!("{name} lost hits, since {why}")),
                None if !client.has_ended => add(true, format!("{name} has not sent all its work")),
                None => {}
            }
        }
        problems
    }

    /// The instances that are reporting now.
    pub fn living(&self, now: Time) -> impl Iterator<Item = &Instance> {
        self.instances.values().filter(move |it| !it.has_ended && now - it.heard < PATIENCE)
    }

    pub fn presence(&self, name: &str, now: Time) -> Presence {
        let own = |it: &&Instance| it.origin.service == name;
        let living: Vec<&Instance> = self.living(now).filter(own).collect();
        let newest = self.instances.values().filter(own).max_by_key(|it| it.heard);
        let origin = newest.map(|it| it.origin.clone()).unwrap_or_default();
        let problem = |it: &&Instance| match &it.lost {
            Some((_, why)) => Some(format!("it lost hits, since {why}; restart it")),
            None if it.heard - it.until > PATIENCE => {
                Some("reports are missing; restart it".into())
            }
            None if it.origin.revision.id.is_empty() => Some(
                "its revision is not known; start it in its checkout, or set PAWMARK_REVISION"
                    .into(),
            ),
            None => None,
        };
        let short = |id: &str| {
            let is_hash = id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            if is_hash { id[..10].to_string() } else { id.to_string() }
        };
        Presence {
            name: name.into(),
            runtime: origin.runtime,
            connected: !living.is_empty(),
            baggage: living.iter().any(|it| it.has_baggage),
            revision: match &origin.revision.base {
                Some(base) => format!("{} with changes", short(base)),
                None => short(&origin.revision.id),
            },
            problem: living.iter().find_map(problem),
        }
    }
}

//! Turns a framework's events into scopes.
//!
//! A group is left while its tests run, or they would share all that they do. While nothing is open,
//! a framework prepares what comes next, so those hits wait for it.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Hands what has been hit to the scopes that are open.
    Report,
    Say(Vec<String>),
}

/// In the order of `Agent.Outcome`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Skipped,
    Failed,
    Paused,
}

/// Scopes are known as the protocol names them: `test:NAME` and `group:NAME`.
#[derive(Default)]
pub struct Scopes {
    /// Parallel invocations of a test open it several times.
    open: Vec<String>,
    /// The groups that have begun and not ended.
    alive: Vec<String>,
    parents: FxHashMap<String, String>,
    started: FxHashSet<String>,
    passed: Vec<String>,
    failed: FxHashSet<String>,
}

fn say(fields: &[&str]) -> Step {
    Step::Say(fields.iter().map(|field| field.to_string()).collect())
}

fn scope(name: &str, is_test: bool) -> String {
    format!("{}:{name}", if is_test { "test" } else { "group" })
}

fn take(list: &mut Vec<String>, wanted: &String) -> bool {
    list.iter().rposition(|known| known == wanted).map(|at| list.remove(at)).is_some()
}

impl Scopes {
    pub fn is_busy(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn begin(&mut self, name: &str, parent: Option<&str>, is_test: bool) -> Vec<Step> {
        let (own, parent) = (scope(name, is_test), parent.map(|name| scope(name, false)));
        let mut steps = Vec::new();
        if let Some(parent) = parent.as_ref().filter(|parent| self.open == [parent.as_str()]) {
            steps.extend([Step::Report, say(&["leave", parent])]);
            self.open.clear();
        }
        if !self.open.contains(&own) {
            let is_known = is_test && !self.started.insert(own.clone());
            steps.push(if is_known { say(&["resume", name]) } else { say(&["enter", &own]) });
        }
        if let Some(parent) = parent.filter(|parent| *parent != own) {
            steps.push(say(&["link", &own, &parent]));
            self.parents.insert(own.clone(), parent);
        }
        // It was prepared while the others ran.
        steps.extend(self.is_busy().then_some(Step::Report));
        self.alive.extend((!is_test).then(|| own.clone()));
        self.open.push(own);
        steps
    }

    pub fn end(&mut self, name: &str, outcome: Outcome, is_test: bool) -> Vec<Step> {
        let (own, mut steps) = (scope(name, is_test), Vec::new());
        take(&mut self.alive, &own);
        if take(&mut self.open, &own) {
            steps.push(Step::Report);
            steps.extend((!self.open.contains(&own)).then(|| say(&["leave", &own])));
            let parent = self.parents.get(&own).filter(|it| self.alive.contains(it));
            if let Some(parent) = parent.filter(|parent| !self.open.contains(parent)) {
                steps.push(say(&["enter", parent]));
                self.open.push(parent.clone());
            }
        }
        self.failed.extend((outcome == Outcome::Failed).then(|| own.clone()));
        match outcome {
            Outcome::Failed if is_test => steps.push(say(&["failed", name])),
            // A group may fail as it ends, after its tests have passed.
            Outcome::Failed => {
                let spoiled = self.passed.iter().filter(|test| self.has_failed(&scope(test, true)));
                steps.extend(spoiled.map(|test| say(&["doubt", test])));
            }
            // After a failure, a test may be skipped because of it.
            Outcome::Skipped if !self.failed.is_empty() => {}
            Outcome::Passed | Outcome::Skipped if is_test && !self.has_failed(&own) => {
                steps.push(say(&["passed", name]));
                self.passed.push(name.into());
            }
            _ => {}
        }
        steps
    }

    fn has_failed(&self, scope: &String) -> bool {
        let lineage = std::iter::successors(Some(scope), |scope| self.parents.get(*scope));
        lineage.take(self.parents.len() + 1).any(|scope| self.failed.contains(scope))
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    fn spelled(steps: Vec<Step>) -> String {
        let spell =
            |step| if let Step::Say(fields) = step { fields.join(" ") } else { "report".into() };
        let lines = steps.into_iter().map(spell).filter(|line| !line.starts_with("link"));
        lines.collect::<Vec<String>>().join(", ")
    }

    #[test]
    fn a_group_is_left_for_a_test_unless_another_overlaps() {
        let mut scopes = Scopes::default();
        assert_eq!(spelled(scopes.begin("C", None, false)), "enter group:C");
        assert_eq!(
            spelled(scopes.begin("a", Some("C"), true)),
            "report, leave group:C, enter test:a"
        );
        assert_eq!(spelled(scopes.begin("b", Some("C"), true)), "enter test:b, report");
        assert_eq!(
            spelled(scopes.end("a", Passed, true)),
            "report, leave test:a, enter group:C, passed a"
        );
    }

    #[test]
    fn a_failure_spoils_its_group_and_later_skips() {
        let mut scopes = Scopes::default();
        for (test, group) in [("a", "C"), ("b", "D"), ("c", "D")] {
            scopes.begin(test, Some(group), true);
            scopes.end(test, if test == "c" { Paused } else { Passed }, true);
        }
        assert_eq!(spelled(scopes.end("C", Failed, false)), "doubt a");
        assert_eq!(spelled(scopes.begin("c", Some("D"), true)), "resume c");
        assert_eq!(spelled(scopes.end("c", Skipped, true)), "report, leave test:c");
    }
}

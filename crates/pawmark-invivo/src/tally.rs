//! Counts verdicts by binding, and groups failures by cause.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::verdict::{Binding, Failure, Message, Outcome, Skip};

/// For each binding. Further ones are still counted as verdicts.
const MOST_KINDS: usize = 100;

/// All that one instance or many have seen. It is sent whole, so sending it again does no harm.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub bindings: Vec<Counts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    #[serde(flatten)]
    pub binding: Binding,
    /// The instances that have loaded the method.
    pub instances: u64,
    pub passed: u64,
    pub failed: u64,
    pub inconclusive: u64,
    pub skipped: BTreeMap<Skip, u64>,
    /// Why verdicts were inconclusive.
    pub reasons: BTreeMap<String, u64>,
    pub causes: Vec<Cause>,
    /// Why the test no longer runs in some instance.
    pub disabled: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    /// The first one.
    #[serde(flatten)]
    pub failure: Failure,
    pub count: u64,
    pub has_state: bool,
}

impl Tally {
    /// Each of these counts as matching nothing until a method is bound by it.
    pub fn expecting(bindings: impl IntoIterator<Item = Binding>) -> Self {
        let mut tally = Self::default();
        bindings.into_iter().for_each(|binding| _ = tally.of(&binding));
        tally
    }

    fn of(&mut self, binding: &Binding) -> &mut Counts {
        let position = self.bindings.binary_search_by(|it| it.binding.cmp(binding)).unwrap_or_else(
            |position| {
                self.bindings.insert(position, Counts::none(binding));
                position
            },
        );
        &mut self.bindings[position]
    }

    /// Returns whether it is the first message of its kind, and so worth telling.
    pub fn take(&mut self, message: &Message) -> bool {
        match message {
            Message::Bound(binding) => {
                self.of(binding).instances = 1;
                self.drop_matched();
                false
            }
            Message::Skipped(binding, why) => {
                *self.of(binding).skipped.entry(*why).or_default() += 1;
                false
            }
            Message::Disabled(Some(binding), why) => {
                self.of(binding).disabled.replace(why.clone()).is_none()
            }
            Message::Disabled(None, why) => {
                self.bindings.iter_mut().for_each(|it| it.disabled = Some(why.clone()));
                true
            }
            Message::Verdict(verdict, state) => {
                let counts = self.of(&verdict.binding);
                match &verdict.outcome {
                    Outcome::Passed => {
                        counts.passed += 1;
                        false
                    }
                    Outcome::Inconclusive { reason } => {
                        counts.inconclusive += 1;
                        counts.add_reason(reason, 1)
                    }
                    Outcome::Failed(failure) => {
                        counts.failed += 1;
                        counts.add_cause(Cause {
                            failure: failure.clone(),
                            count: 1,
                            has_state: state.is_some(),
                        })
                    }
                }
            }
        }
    }

    pub fn add(&mut self, other: Self) {
        for theirs in other.bindings {
            let ours = self.of(&theirs.binding);
            let sum = |ours: &mut u64, theirs: u64| *ours = ours.saturating_add(theirs);
            sum(&mut ours.instances, theirs.instances);
            sum(&mut ours.passed, theirs.passed);
            sum(&mut ours.failed, theirs.failed);
            sum(&mut ours.inconclusive, theirs.inconclusive);
            theirs
                .skipped
                .into_iter()
                .for_each(|(why, count)| sum(ours.skipped.entry(why).or_default(), count));
            theirs.reasons.iter().for_each(|(reason, count)| _ = ours.add_reason(reason, *count));
            theirs.causes.into_iter().for_each(|cause| _ = ours.add_cause(cause));
            ours.disabled = ours.disabled.take().or(theirs.disabled);
        }
        self.drop_matched();
    }

    fn drop_matched(&mut self) {
        let bound = self.bindings.iter().filter(|it| it.instances > 0);
        let bound: Vec<Binding> = bound.map(|it| it.binding.clone()).collect();
        let matches = |ours: &Binding| {
            bound.iter().any(|it| it.test == ours.test && ours.method.matches(&it.method))
        };
        self.bindings.retain(|it| it.instances > 0 || !matches(&it.binding));
    }
}

impl Counts {
    fn none(binding: &Binding) -> Self {
        let (instances, passed, failed, inconclusive, skipped, reasons, causes, disabled) =
            Default::default();
        Self {
            binding: binding.clone(),
            instances,
            passed,
            failed,
            inconclusive,
            skipped,
            reasons,
            causes,
            disabled,
        }
    }

    fn add_reason(&mut self, reason: &str, count: u64) -> bool {
        if let Some(known) = self.reasons.get_mut(reason) {
            *known = known.saturating_add(count);
            return false;
        }
        self.reasons.len() < MOST_KINDS && self.reasons.insert(reason.into(), count).is_none()
    }

    fn add_cause(&mut self, cause: Cause) -> bool {
        if let Some(known) =
            self.causes.iter_mut().find(|it| it.failure.cause == cause.failure.cause)
        {
            known.count = known.count.saturating_add(cause.count);
            known.has_state |= cause.has_state;
            return false;
        }
        let has_room = self.causes.len() < MOST_KINDS;
        self.causes.extend(has_room.then_some(cause));
        has_room
    }
}

//! Why a test runs.

use std::fmt;

use crate::footprint::ScopeId;
use crate::input::{Key, Unseen};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    New,
    Failed,
    Unfinished,
    /// The user, the configuration or the adapter asked for it.
    Forced {
        why: String,
    },
    /// Every footprint comes from another launch.
    Launch {
        fact: Option<String>,
    },
    /// `scope` holds the input.
    Input {
        key: Key,
        /// Where a code unit now stands.
        line: Option<u32>,
        difference: Difference,
        scope: ScopeId,
    },
    /// A test that it shares data with runs.
    With {
        test: String,
    },
    /// A test that it shares data with is not part of this run.
    Without {
        test: String,
    },
    /// It ran before a test that failed, and may be the cause.
    Before {
        test: String,
    },
    /// Its footprints cannot be read from the store.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    Changed,
    Appeared,
    Removed,
    /// It had no fingerprint when the test ran.
    Unrecorded,
    /// It has no fingerprint now.
    Unreadable,
    /// A due test is expected to change it.
    Rewritten {
        test: String,
    },
}

impl Reason {
    /// A stable word for programs.
    pub fn code(&self) -> &'static str {
        match self {
            Reason::New => "new",
            Reason::Failed => "failed",
            Reason::Unfinished => "unfinished",
            Reason::Forced { .. } => "forced",
            Reason::Launch { .. } => "launch",
            Reason::Input { key: Key::Unseen(Unseen::Pin(_)), .. } => "forced",
            Reason::Input { key: Key::Unseen(Unseen::Peer(_)) | Key::Descriptor(_), .. } => {
                "unseen"
            }
            Reason::Input { difference, .. } => match difference {
                Difference::Changed | Difference::Appeared | Difference::Removed => "changed",
                Difference::Unrecorded | Difference::Unreadable => "incomplete",
                Difference::Rewritten { .. } => "companion",
            },
            Reason::With { .. } | Reason::Without { .. } | Reason::Before { .. } => "companion",
            Reason::Unreadable => "incomplete",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::New => write!(out, "no record yet"),
            Reason::Failed => write!(out, "failed last time"),
            Reason::Unfinished => write!(out, "did not finish cleanly last time"),
            Reason::Forced { why } => write!(out, "{why}"),
            Reason::Launch { fact: Some(fact) } => write!(out, "the launch changed ({fact})"),
            Reason::Launch { fact: None } => write!(out, "the launch changed"),
            Reason::Input { key: Key::Unseen(unseen), .. } => match unseen {
                Unseen::Peer(peer) => write!(out, "talks to {peer}, outside the traced processes"),
                Unseen::Gap(gap) => write!(out, "the last trace is incomplete: {gap}"),
                Unseen::Pin(why) => write!(out, "{why}"),
            },
            Reason::Input { key: key @ Key::Descriptor(_), .. } => {
                write!(out, "reads {key}, which comes from outside the traced processes")
            }
            Reason::Input {
                key: Key::Code(path, _), difference: Difference::Unreadable, ..
            } => {
                write!(out, "{path} cannot be read or parsed")
            }
            Reason::Input { key, line, difference, .. } => {
                match key {
                    Key::Code(path, unit) => write!(out, "{} ", unit.describe(path, *line))?,
                    Key::Class(class, part) => write!(out, "{} ", part.describe(class, *line))?,
                    _ => write!(out, "{key} ")?,
                }
                match difference {
                    Difference::Changed => write!(out, "changed"),
                    Difference::Appeared => write!(out, "appeared"),
                    Difference::Removed => write!(out, "is gone"),
                    Difference::Unrecorded => write!(out, "did not hold still in the last run"),
                    Difference::Unreadable => write!(out, "cannot be read"),
                    Difference::Rewritten { test } => write!(out, "will be rewritten by {test}"),
                }
            }
            Reason::With { test } => write!(out, "runs together with {test}"),
            Reason::Without { test } => write!(out, "shares files with {test}, which is left out"),
            Reason::Before { test } => write!(out, "ran before {test}, which failed"),
            Reason::Unreadable => write!(out, "its record cannot be read"),
        }
    }
}

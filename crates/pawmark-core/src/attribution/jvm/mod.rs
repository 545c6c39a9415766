//! What the tests of a JVM depend on. `docs/jvm.md` gives the rules.

mod attaching;
mod linking;
mod loading;
mod sharing;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::attaching::Listings;
use self::loading::{Held, Search};
use super::drafts::{DraftId, Item};
use super::{Actor, Attribution, Disk};
use crate::classes::{ClassOutline, Location};
use crate::input::Key;
use crate::marker::{JvmMarker, ProbedClass};

/// A class that was loaded with probes.
struct Class {
    probed: ProbedClass,
    /// Missing until the class path is known, and for a class that did not come from it.
    outline: Option<Rc<ClassOutline>>,
    /// Its file has not changed since the JVM started.
    is_steady: bool,
}

/// The probes that were hit between two changes of scope.
#[derive(Default)]
struct Interval {
    /// The scopes that were open.
    scopes: Vec<DraftId>,
    /// Each list with the keeper that it ran beneath, if any.
    hits: Vec<(Option<u32>, Vec<u32>)>,
    /// Keepers whose own hits could not be told from those of other threads.
    contended: Vec<u32>,
}

#[derive(Default)]
pub struct Jvm {
    began: i64,
    search: Option<Search>,
    held: Vec<Held>,
    classes: Vec<Class>,
    /// How many of the classes have been looked for on the class path.
    outlined: usize,
    /// By name: how often a class with an outline was loaded, less the reads that this explains.
    loads: FxHashMap<String, u32>,
    /// The names that count whole. Later tests inherit them, so each is charged once.
    charged: FxHashSet<String>,
    test_classes: FxHashSet<String>,
    intervals: Vec<Interval>,
    interval: Interval,
}

impl Attribution {
    pub(super) fn obey_jvm(&mut self, actor: Actor, runner: usize, marker: JvmMarker) {
        let (scopes, known) = (self.targets(actor, false), &mut self.runners[runner]);
        let jvm =
            known.jvm.get_or_insert_with(|| Jvm { began: actor.time, ..Jvm::default() }.into());
        match marker {
            JvmMarker::Started => {}
            JvmMarker::Launched => self.network.disown(actor.process, known.scope, known.aside),
            JvmMarker::Class(probed) => {
                jvm.classes.push(Class { probed, outline: None, is_steady: false });
            }
            JvmMarker::Unzips(path) => jvm.unzips(actor, &path),
            JvmMarker::Entry { name, is_read } => {
                jvm.held.push(Held::Entry { actor, name, is_read })
            }
            JvmMarker::Hits { keeper, probes } => jvm.interval.hits.push((keeper, probes)),
            JvmMarker::Contended(contended) => {
                let hits = std::mem::take(&mut jvm.interval.hits);
                jvm.intervals.push(Interval { scopes: scopes.to_vec(), hits, contended });
            }
            JvmMarker::Property(name) => {
                let item: Item = self.key(Key::Launch(name));
                self.charge(actor, item);
            }
        }
    }

    /// Takes the class path of the JVM that said hello with this token, and the tests that it found.
    pub fn introduce_classes(
        &mut self,
        token: &str,
        locations: &[Location],
        tests: &[String],
        disk: &mut dyn Disk,
    ) {
        let Some(runner) = self.runners.iter().rposition(|it| it.token == token) else { return };
        let Some(jvm) = &mut self.runners[runner].jvm else { return };
        jvm.search.get_or_insert_with(|| Search::new(locations, disk));
        let classes = tests.iter().filter_map(|test| test.split(['#', ' ', '$']).next());
        jvm.test_classes.extend(classes.map(|class| class.replace('.', "/")));
    }

    /// Runs as the JVM ends, before a later step of the build can rewrite its classes.
    pub(super) fn end_jvm(&mut self, runner: usize, disk: &mut dyn Disk) {
        self.release(runner, disk);
        if let Some(jvm) = self.runners[runner].jvm.take() {
            let (scope, whole_classes) = (self.runners[runner].scope, self.settings.whole_classes);
            linking::link(&jvm, scope, whole_classes, &mut self.drafts, &mut self.units);
        }
    }
}

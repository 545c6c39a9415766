//! Compares selection with an oracle that flattens every footprint and remembers nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use pawmark_core::classes::Classes;
use pawmark_core::code::Outline;
use pawmark_core::context::Context;
use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    Archive, Discovery, Footprint, InputId, Moment, Outcome, Scope, ScopeId, ScopeKind,
};
use pawmark_core::input::{Input, Key, State};
use pawmark_core::path::{Root, StoredPath};
use pawmark_core::selection::{Reason, World, select};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::rc::Rc;

const FILES: u8 = 6;
const INPUTS: u64 = 8;
const SCOPES: u64 = 8;
const TESTS: usize = 5;

#[derive(Clone, Debug)]
struct Case {
    /// A missing row is one that cannot be read.
    inputs: Vec<Option<Input>>,
    scopes: Vec<Option<Scope>>,
    footprints: Vec<Vec<Footprint>>,
    world: Vec<State>,
    forced: Option<usize>,
    together: Vec<usize>,
}

impl Archive for Case {
    fn footprints(&self, test: &str) -> Option<Vec<Footprint>> {
        Some(self.footprints[test.parse::<usize>().unwrap()].clone())
    }

    fn scope(&self, id: ScopeId) -> Option<Scope> {
        self.scopes[id.0 as usize].clone()
    }

    fn input(&self, id: InputId) -> Option<Input> {
        self.inputs[id.0 as usize].clone()
    }
}

struct Files<'case>(&'case [State]);

impl World for Files<'_> {
    fn state(&mut self, key: &Key) -> State {
        self.0[usize::from(key.path().unwrap().rest[0])]
    }

    fn outline(&mut self, _: &StoredPath) -> Option<Rc<Outline>> {
        None
    }

    fn classes(&mut self, _: &[StoredPath]) -> Option<Rc<dyn Classes>> {
        None
    }
}

fn path() -> impl Strategy<Value = StoredPath> {
    (0..FILES).prop_map(|name| StoredPath { root: Root::Project, rest: vec![name] })
}

fn state() -> impl Strategy<Value = State> {
    let value = |byte| Just(State::Value(Digest([byte; 16])));
    prop_oneof![30 => value(0), 2 => value(1), 1 => Just(State::Absent), 1 => Just(State::Unknown)]
}

fn footprint() -> impl Strategy<Value = Footprint> {
    let outcome = prop_oneof![12 => Just(Outcome::Passed), 1 => Just(Outcome::Failed), 1 => Just(Outcome::Unfinished)];
    let launch = prop_oneof![9 => Just(Context::default().launch()), 1 => Just(Digest::default())];
    // The last name is of a test that is not part of the run.
    let companion = proptest::option::weighted(0.15, (0..=TESTS).prop_map(|it| it.to_string()));
    let write = proptest::option::weighted(0.2, path());
    let moment = (0..4i64, 0..4i64).prop_map(|(run, test)| Moment { run, test });
    (0..SCOPES, launch, outcome, companion, write, moment).prop_map(
        |(scope, launch, outcome, companion, write, moment)| {
            let (companions, writes) = (Vec::from_iter(companion), Vec::from_iter(write));
            Footprint {
                conduct: Default::default(),
                scope: ScopeId(scope),
                launch,
                outcome,
                moment,
                duration: Duration::ZERO,
                companions,
                writes,
            }
        },
    )
}

fn case() -> impl Strategy<Value = Case> {
    let input = (path(), state(), proptest::option::weighted(0.1, state()))
        .prop_map(|(path, state, left)| Input { key: Key::Content(path), state, left });
    let scope = |id: u64| {
        let bases = vec((0..id.max(1)).prop_map(ScopeId), 0..=id.min(2) as usize);
        let scope =
            (vec((0..INPUTS).prop_map(InputId), 0..3), bases).prop_map(|(inputs, rests_on)| {
                Scope { kind: ScopeKind::Module, name: String::new(), inputs, rests_on }
            });
        proptest::option::weighted(0.98, scope)
    };
    let parts = (
        vec(proptest::option::weighted(0.98, input), INPUTS as usize),
        (0..SCOPES).map(scope).collect::<Vec<_>>(),
        vec(vec(footprint(), 0..5), TESTS),
        vec(state(), usize::from(FILES)),
        proptest::option::weighted(0.2, 0..TESTS),
        vec(0..TESTS, 0..3),
    );
    parts.prop_map(|(inputs, scopes, footprints, world, forced, together)| Case {
        inputs,
        scopes,
        footprints,
        world,
        forced,
        together,
    })
}

impl Case {
    fn flatten(&self, id: ScopeId) -> Vec<Option<Input>> {
        let Some(scope) = self.scope(id) else { return vec![None] };
        let inherited = scope.rests_on.iter().flat_map(|base| self.flatten(*base));
        scope.inputs.iter().map(|id| self.input(*id)).chain(inherited).collect()
    }

    fn now(&self, input: &Input) -> State {
        Files(&self.world).state(&input.key)
    }

    fn matches(&self, input: &Input) -> bool {
        let now = self.now(input);
        now != State::Unknown && [Some(input.state), input.left].contains(&Some(now))
    }

    fn comparable(&self, test: usize) -> impl Iterator<Item = &Footprint> {
        self.footprints[test].iter().filter(|it| it.launch == Context::default().launch())
    }

    /// The newest footprint that no input rules out.
    fn deciding(&self, test: usize) -> Option<&Footprint> {
        let differs = |input: &Input| {
            !self.matches(input) && ![input.state, self.now(input)].contains(&State::Unknown)
        };
        self.comparable(test).find(|it| !self.flatten(it.scope).iter().flatten().any(differs))
    }

    /// The footprint that speaks for a test, and whether it allows a skip.
    fn judge(&self, test: usize) -> (Option<&Footprint>, bool) {
        let Some(latest) = self.deciding(test) else {
            return (self.comparable(test).next().or(self.footprints[test].first()), false);
        };
        let matches = |input: &Option<Input>| input.as_ref().is_some_and(|it| self.matches(it));
        let is_same = self.flatten(latest.scope).iter().all(matches);
        (Some(latest), is_same && latest.outcome == Outcome::Passed)
    }

    fn oracle(&self) -> BTreeSet<usize> {
        let footprint = |test| self.judge(test).0;
        let names = |one, other: usize| {
            footprint(one).is_some_and(|it| it.companions.contains(&other.to_string()))
        };
        let feeds = |writer, reader| {
            let (Some(writer), Some(reader)) = (footprint(writer), footprint(reader)) else {
                return false;
            };
            let is_written = |it: &Input| writer.writes.contains(it.key.path().unwrap());
            self.flatten(reader.scope).iter().flatten().any(is_written)
        };
        let failed_after = |suspect: usize, test| {
            let (Some(own), Some(other)) = (self.deciding(suspect), footprint(test)) else {
                return false;
            };
            let history = &self.footprints[suspect];
            let failures = history.iter().filter(|it| it.outcome == Outcome::Failed).count();
            own.outcome != Outcome::Passed
                && (1..history.len()).contains(&failures)
                && (own.moment.run, true) == (other.moment.run, other.moment.test < own.moment.test)
        };
        let is_due = |test: &usize| {
            !self.judge(*test).1
                || self.forced == Some(*test)
                || names(*test, TESTS)
                || (0..TESTS).any(|suspect| failed_after(suspect, *test))
        };
        let mut due: BTreeSet<usize> = (0..TESTS).filter(is_due).collect();
        for _ in 0..TESTS {
            for (one, other) in
                due.clone().into_iter().flat_map(|it| (0..TESTS).map(move |other| (it, other)))
            {
                let are_together = self.together.contains(&one) && self.together.contains(&other);
                if are_together || names(one, other) || names(other, one) || feeds(one, other) {
                    due.insert(other);
                }
            }
        }
        due
    }

    fn selected(&self) -> BTreeSet<usize> {
        let tests = (0..TESTS).map(|test| test.to_string()).collect();
        let together = vec![self.together.clone()];
        let discovery = Discovery { tests, together, ..Discovery::default() };
        let forced = |test: &str| (self.forced == test.parse().ok()).then_some(Reason::New);
        let decisions = select(&discovery, &forced, self, &mut Files(&self.world));
        (0..TESTS).filter(|test| !decisions[*test].is_skip()).collect()
    }
}

#[test]
fn selection_agrees_with_the_oracle() {
    let config = Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let mixed = std::cell::Cell::new(0);
    let check = |case: Case| {
        let due = case.oracle();
        mixed.set(mixed.get() + usize::from((1..TESTS).contains(&due.len())));
        prop_assert_eq!(case.selected(), due);
        Ok(())
    };
    TestRunner::new(config).run(&case(), check).unwrap();
    assert!(mixed.get() > 1000, "only {} cases both ran and skipped tests", mixed.get());
}

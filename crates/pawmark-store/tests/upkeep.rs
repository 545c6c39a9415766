//! Old footprints are dropped, and the sweep takes nothing that the others need.

use std::time::Duration;

use pawmark_core::context::Context;
use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    Archive, Discovery, Footprint, InputId, Outcome, Recording, Scope, ScopeId, ScopeKind,
};
use pawmark_core::input::{Input, Key, State};
use pawmark_store::{Command, Store};

fn input(name: &str) -> Input {
    Input::new(Key::Variable(name.into()), State::Absent)
}

/// Saves one test that reads `own`, and rests on a module that reads `shared`.
fn save(store: &mut Store, test: &str, own: &str) {
    let scope =
        |kind, input, rests_on| Scope { kind, name: test.into(), inputs: vec![input], rests_on };
    let footprint = Footprint {
        conduct: Default::default(),
        scope: ScopeId(1),
        launch: Digest::default(),
        outcome: Outcome::Passed,
        moment: Default::default(),
        duration: Duration::ZERO,
        companions: vec![],
        writes: vec![],
    };
    let recording = Recording {
        inputs: vec![input("shared"), input(own)],
        scopes: vec![
            scope(ScopeKind::Module, InputId(0), vec![]),
            scope(ScopeKind::Test, InputId(1), vec![ScopeId(0)]),
        ],
        tests: vec![(test.into(), footprint.clone())],
        command: footprint,
    };
    let (context, discoveries) = (&Context::default(), &[Discovery::default()]);
    let command = Command {
        name: "",
        context,
        discoveries,
        is_answerable: true,
        missed_its_tests: false,
        time: 0,
    };
    store.save(&recording, &command).unwrap();
}

fn inputs(store: &Store, id: ScopeId) -> Vec<Input> {
    let scope = store.scope(id).unwrap();
    let own = scope.inputs.iter().map(|id| store.input(*id).unwrap());
    own.chain(scope.rests_on.iter().flat_map(|base| inputs(store, *base))).collect()
}

#[test]
fn the_newest_footprints_stay_whole() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::open(folder.path()).unwrap();
    save(&mut store, "rare", "once");
    save(&mut store, "busy", "0");
    let oldest = store.footprints("busy").unwrap()[0].scope;
    for run in 1..200 {
        save(&mut store, "busy", &run.to_string());
    }

    let all = |test| -> Vec<_> {
        store.footprints(test).unwrap().iter().map(|it| inputs(&store, it.scope)).collect()
    };
    let expected = (184..200).rev().map(|run| vec![input(&run.to_string()), input("shared")]);
    assert_eq!(all("busy"), expected.collect::<Vec<_>>());
    assert_eq!(all("rare"), [[input("once"), input("shared")]]);
    assert_eq!(store.scope(oldest), None);
    assert!(store.discovery(store.commands().unwrap()[0].discoveries[0]).is_some());
}

#[test]
fn a_store_of_the_first_format_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    save(&mut Store::open(folder.path()).unwrap(), "old", "once");
    let file = rusqlite::Connection::open(folder.path().join("records.db")).unwrap();
    file.execute_batch("ALTER TABLE footprints DROP COLUMN conduct; PRAGMA user_version = 1")
        .unwrap();
    let mut store = Store::open(folder.path()).unwrap();
    save(&mut store, "old", "again");
    let history = store.history("old").unwrap();
    assert_eq!(inputs(&store, history[1].scope), [input("once"), input("shared")]);
}

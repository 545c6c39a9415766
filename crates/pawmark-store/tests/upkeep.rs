//! Footprints stay whole and in order through sweeps, migrations and packs.

use std::time::Duration;

use pawmark_core::context::Context;
use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    Archive, Discovery, Footprint, InputId, Outcome, Recording, Scope, ScopeId, ScopeKind,
};
use pawmark_core::input::{Input, Key, State};
use pawmark_store::pack::Pack;
use pawmark_store::{Command, Origin, Store};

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
        follows: store.clock(),
        origin: Origin::Own,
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
    for own in ["first", "once"] {
        save(&mut Store::open(folder.path()).unwrap(), "old", own);
    }
    let file = rusqlite::Connection::open(folder.path().join("records.db")).unwrap();
    file.execute_batch(
        "ALTER TABLE footprints DROP COLUMN conduct; ALTER TABLE footprints DROP COLUMN origin;
         ALTER TABLE commands DROP COLUMN origin; ALTER TABLE upkeep DROP COLUMN clock;
         DROP TABLE packs; DROP TABLE marks; PRAGMA user_version = 1;
         UPDATE footprints SET time = 3 - id; UPDATE commands SET time = 3 - id",
    )
    .unwrap();
    let mut store = Store::open(folder.path()).unwrap();
    save(&mut store, "old", "again");
    let history = store.history("old").unwrap();
    assert_eq!(inputs(&store, history[1].scope), [input("once"), input("shared")]);
}

fn store_with(test: &str, own: &str) -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::open(folder.path()).unwrap();
    save(&mut store, test, own);
    (folder, store)
}

#[test]
fn a_run_here_overrules_a_pack_from_a_clock_that_is_ahead() {
    let ((_there, there), (_here, mut here)) =
        (store_with("a", "theirs"), store_with("b", "other"));
    let (mut pack, _) = there.pack_all().unwrap();
    pack.tests[0].time = i64::MAX / 2;
    let pack = Pack::decode(&pack.encode().unwrap()).unwrap();
    here.merge(&pack, None).unwrap();
    assert_eq!(here.merge(&pack, None).unwrap().added, 0);
    save(&mut here, "a", "ours");
    let history = here.footprints("a").unwrap();
    let found: Vec<Vec<Input>> = history.iter().map(|it| inputs(&here, it.scope)).collect();
    assert_eq!(found, ["ours", "theirs"].map(|own| [input(own), input("shared")]));
}

#[test]
fn a_pack_with_any_byte_changed_is_refused_or_merges() {
    let (_folder, mut store) = store_with("a", "own");
    let plain = postcard::to_stdvec(&store.pack_all().unwrap().0).unwrap();
    let mut refused = 0;
    for (at, byte) in (0..plain.len()).flat_map(|at| [0, 1, 2, 0x7f, 0xff].map(|it| (at, it))) {
        let mut changed = plain.clone();
        changed[at] = byte;
        match Pack::parse(&changed) {
            Ok(pack) => _ = store.merge(&pack, None).unwrap(),
            Err(_) => refused += 1,
        }
    }
    assert!((1..plain.len() * 5).contains(&refused));
    store.pack_all().unwrap();
}

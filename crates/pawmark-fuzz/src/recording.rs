//! From a tracer's records to the store, and back to decisions.

use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use pawmark_core::attribution::{Attribution, Ending, Settings};
use pawmark_core::context::Context;
use pawmark_core::event::{Action, Event};
use pawmark_core::footprint::{Discovery, Outcome, Recording};
use pawmark_core::marker::{Marker, spell};
use pawmark_core::path::Roots;
use pawmark_core::peer::Peers;
use pawmark_core::selection::select_with_changes;
use pawmark_engine::protocol::{Plan, Request};
use pawmark_store::pack::Pack;
use pawmark_store::{Command, Origin, Store};
use pawmark_trace::dtrace::{Reader, System};
use pawmark_trace::{Decoder, program};

use crate::Target;
use crate::nowhere::nowhere;
use crate::samples::{as_file, files, texts};

pub const TARGETS: &[Target] = &[
    Target { name: "traces", read: trace, seeds: || vec![calls()] },
    Target { name: "dtrace", read: dtrace, seeds: || texts(&DTRACE) },
    Target { name: "programs", read: executable, seeds: || files(&["/bin/true", "scripts/fuzz"]) },
    Target { name: "markers", read: markers, seeds: || texts(&[PYTHON, JVM]) },
    Target { name: "questions", read: question, seeds: || texts(&QUESTIONS) },
    Target { name: "packs", read: pack, seeds: || [PYTHON, JVM].map(packed).into() },
];

const PYTHON: &str = include_str!("../samples/python.markers");
const JVM: &str = include_str!("../samples/jvm.markers");
const DTRACE: [&str; 2] = [
    include_str!("../../pawmark-trace/tests/dtrace/macos.log"),
    include_str!("../../pawmark-trace/tests/dtrace/windows.log"),
];
const TOKEN: &str = "t";

const QUESTIONS: [&str; 3] = [
    r#"{"token":"t","facts":{"a":"b"},"settings":{},"variables":{"A":"1"},"tests":["a","b"],"together":[[0,1]],"nests":[[0]],"all":"x","class_path":["/a"]}"#,
    r#"python "def f():\n    return 1\n""#,
    r#"script {"path":"a.js","code":"function f() {}","map":null,"shared":true}"#,
];

/// One record for each kind and each syscall's number, in the layout of `bpf/shared.h`.
fn calls() -> Vec<u8> {
    let kinds = (1..14).map(|kind| (kind, 0));
    let syscalls = [2, 4, 42, 49, 59, 80, 82, 83, 86, 87, 88, 89, 217, 257, 262, 316, 437];
    let record = |(kind, syscall): (u16, u16)| {
        let parts: [&[u8]; 5] = [b"/p", b"a", b"/p", b"b", b"/p/a"];
        let fields = [kind, syscall, 0].into_iter().chain(parts.map(|it| it.len() as u16));
        [0; 80].into_iter().chain(fields.flat_map(u16::to_ne_bytes)).chain(parts.concat())
    };
    kinds.chain(syscalls.map(|it| (0, it))).flat_map(record).collect()
}

fn trace(input: &[u8]) -> bool {
    let mut events = Vec::new();
    Decoder::default().decode(input, &mut |event| events.push(event));
    let has_events = !events.is_empty();
    // Times are the kernel's own, and no program's to choose.
    record((0..).zip(events).map(|(time, event)| Event { time, ..event }));
    has_events
}

fn dtrace(input: &[u8]) -> bool {
    let mut events = Vec::new();
    for system in [System::MacOs, System::Windows] {
        let mut reader = Reader::new(system, 1, "/p".into());
        let lines = input.split(|byte| *byte == b'\n');
        lines.for_each(|line| reader.read(line, &mut |event| events.push(event)));
    }
    let is_understood = events.iter().any(|event| !matches!(event.action, Action::Lost(_)));
    record((0..).zip(events).map(|(time, event)| Event { time, ..event }));
    is_understood
}

fn executable(input: &[u8]) -> bool {
    as_file(input, |path| program::read(path.as_os_str().as_bytes())).is_some()
}

/// A line that starts with a digit comes from that thread.
fn marked(input: &[u8]) -> Recording {
    record((0..).zip(input.split(|byte| *byte == b'\n')).map(|(time, line)| {
        let (thread, message) = match line {
            [digit @ b'0'..=b'9', rest @ ..] => (u32::from(digit - b'0'), rest),
            _ => (1, line),
        };
        let action = Action::Marker { payload: [b"=", message].concat() };
        Event { process: 1 + thread / 5, thread, time, action }
    }))
}

fn markers(input: &[u8]) -> bool {
    let notice = Marker::parse(&spell(&[b"notice", input]));
    assert_eq!(notice, Some(Marker::Notice(pawmark_core::text::from_bytes(input))));
    !marked(input).tests.is_empty()
}

fn record(events: impl Iterator<Item = Event>) -> Recording {
    let settings = Settings {
        roots: Roots::new("/p".into(), None, None),
        start: 1,
        temporary: vec!["/tmp".into()],
        ignored: Vec::new(),
        peers: Peers::default(),
        context: Context::default(),
        whole_classes: false,
    };
    let mut disk = nowhere();
    let mut attribution = Attribution::new(settings, &disk);
    for event in events {
        attribution.observe(event, &mut disk);
        attribution.introduce(TOKEN, &Context::default());
    }
    let (outcome, duration) = (Outcome::Passed, Duration::ZERO);
    let ending = Ending { name: "command", outcome, duration, declared: &|_| Vec::new() };
    attribution.finish(&ending, &mut disk)
}

fn question(input: &[u8]) -> bool {
    match Request::parse(input) {
        Ok(Request::Tests(question)) => {
            let (tests, together) = (question.tests, question.together);
            let discovery = Discovery { tests, together, ..Discovery::default() };
            select_with_changes(&discovery, &|_| None, &empty_store(), &mut nowhere());
        }
        Ok(Request::Probes(source)) => _ = Plan::of(&source),
        Ok(Request::Script(module)) => _ = pawmark_script::weave(&module, module.code.as_bytes()),
        Err(_) => return false,
    }
    true
}

fn empty_store() -> Store {
    Store::temporary().expect("the temporary folder has room")
}

fn packed(markers: &str) -> Vec<u8> {
    let (recording, mut store) = (marked(markers.as_bytes()), empty_store());
    let tests = recording.tests.iter().map(|(name, _)| name.clone()).collect();
    let command = Command {
        name: "command",
        context: &Context::default(),
        discoveries: &[Discovery { tests, ..Discovery::default() }],
        is_answerable: true,
        missed_its_tests: false,
        time: 1,
        follows: 0,
        origin: Origin::Own,
    };
    store.save(&recording, &command).expect("a recording can be saved");
    postcard::to_stdvec(&store.pack_all().expect("and packed").0).expect("and encoded")
}

/// Whatever passes for a pack must leave the store whole.
fn pack(input: &[u8]) -> bool {
    let Ok(pack) = Pack::parse(input) else { return false };
    let mut store = empty_store();
    store.merge(&pack, None).expect("a sound pack can be merged");
    for discovery in &pack.discoveries {
        select_with_changes(discovery, &|_| None, &store, &mut nowhere());
    }
    let again = store.pack_all().expect("the store can be packed").0;
    assert_eq!(Pack::decode(&again.encode().expect("it is small")), Ok(again));
    assert!(!store.is_damaged());
    true
}

//! DTrace's self-test. It is wider than that of the other tracers, since nothing else tests the scripts.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use pawmark_core::event::{Action, Address, Event, Found, Loss};
use pawmark_core::path::join;
use pawmark_system::paths::{as_bytes, mark};
use pawmark_system::process::SHELL;

use crate::self_test::MARKER;

/// Cut to one byte, it would be an `A`.
const FOREIGN_NAME: &str = "\u{141}";

const CHILD: &str = if cfg!(windows) { "if exist near echo" } else { "test -e near" };

/// Makes known accesses in an empty folder, and returns the port that it connected to.
pub fn perform(folder: &Path) -> io::Result<u16> {
    fs::write(folder.join("made"), "")?;
    fs::read(folder.join("made"))?;
    let _ = fs::metadata(folder.join("missing"));
    fs::read_dir(folder)?.for_each(drop);
    fs::rename(folder.join("made"), folder.join("moved"))?;
    fs::remove_file(folder.join("moved"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    TcpStream::connect(address)?;
    mark(MARKER.to_bytes());
    let mut shell = Command::new(SHELL[0]);
    shell.args([SHELL[1], CHILD]).current_dir(folder).stdin(Stdio::null()).output()?;
    let _ = fs::metadata(folder.join(FOREIGN_NAME));
    Ok(address.port())
}

/// The first of those accesses that the events lack, or have out of order.
pub fn first_miss(folder: &Path, port: u16, events: &[Event]) -> Option<&'static str> {
    let folder = as_bytes(folder);
    let is = |path: &[u8], name: &str| {
        path.strip_suffix(b"/").unwrap_or(path) == join(&folder, name.as_bytes())
    };
    let has_port = |it: &Address| matches!(it, Address::Inet(it) if it.port() == port);
    let misses = |it: &Action, name| match it {
        Action::Lookup { path, found: Found::No, .. } => is(path, name),
        _ => false,
    };
    let child = events.iter().find_map(|event| match event.action {
        Action::Spawn { child } => Some(child),
        _ => None,
    });
    type Step<'step> = (&'static str, &'step dyn Fn(&Action, bool) -> bool);
    let steps: [Step; 12] = [
        // On macOS only the provider `fsinfo` tells of the creation, and it may be silently absent.
        (
            "a write",
            &|it, _| matches!(it, Action::Open { path, mode, .. } if is(path, "made") && mode.write && mode.created),
        ),
        (
            "a read",
            &|it, _| matches!(it, Action::Open { path, mode, .. } if is(path, "made") && mode.read && !mode.write),
        ),
        ("a missing file", &|it, _| misses(it, "missing")),
        ("a listing", &|it, _| matches!(it, Action::List { path } if is(path, ""))),
        (
            "a rename",
            &|it, _| matches!(it, Action::Rename { from, to, .. } if is(from, "made") && is(to, "moved")),
        ),
        ("a removal", &|it, _| matches!(it, Action::Remove { path } if is(path, "moved"))),
        ("a bind", &|it, _| matches!(it, Action::Bind { address } if has_port(address))),
        ("a connect", &|it, _| matches!(it, Action::Connect { address, .. } if has_port(address))),
        ("a marker", &|it, _| matches!(it, Action::Marker { payload } if payload == b"self-test")),
        ("a new program", &|it, is_child| is_child && matches!(it, Action::Exec { .. })),
        // Windows' shell looks for a name by listing its folder.
        ("a child's relative path", &|it, is_child| {
            is_child && (misses(it, "near") || matches!(it, Action::List { path } if is(path, "")))
        }),
        // The reader may refuse this one, but must not take it for another.
        ("a name beyond ASCII", &|it, is_child| {
            !is_child && (misses(it, FOREIGN_NAME) || *it == Action::Lost(Loss::Unreadable))
        }),
    ];
    let mut rest = events.iter();
    steps.into_iter().find_map(|(name, fits)| {
        let fits = |event: &Event| fits(&event.action, Some(event.process) == child);
        // Nothing may be lost on the way, and no process may seem to end too soon.
        let is_wrong = |event: &Event| match event.action {
            Action::Exit => name != "a name beyond ASCII",
            ref action => matches!(action, Action::Lost(_)),
        };
        rest.find(|it| fits(it) || is_wrong(it)).is_none_or(|it| !fits(it)).then_some(name)
    })
}

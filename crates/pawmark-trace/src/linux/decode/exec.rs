//! What an exec means: the program and every interpreter behind it.
//!
//! The files give the interpreters' names as they were looked up, but may have changed since the
//! exec. So they are checked against what the kernel showed at the time, which is the fallback.

use pawmark_core::event::{Action, Found, LookupKind, Loss, RawPath};

use super::files::found;
use super::program::{self, Program};
use super::{Emit, Entry, NoPath, join, path_of};
use crate::linux::record::{Part, Record, part};

/// The kernel gives up on deeper chains of interpreters.
const MAX_DEPTH: usize = 6;

pub(super) fn succeeded(record: &Record, entry: Option<Entry>, emit: Emit) {
    let Ok(path) = executed_path(record, entry) else {
        return emit(Action::Lost(Loss::Unreadable));
    };
    let interpreters = interpreters(record, &path).unwrap_or_else(|_| {
        emit(Action::Lost(Loss::Unreadable));
        Vec::new()
    });
    emit(Action::Exec { path, interpreters });
}

/// An exec also fails when an interpreter is missing, so then those are look-ups too.
pub(super) fn failed(record: &Record, emit: Emit) -> Result<(), NoPath> {
    let lookup = |path, found| Action::Lookup { path, follow: true, kind: LookupKind::Open, found };
    let mut path = path_of(record, 0)?;
    let mut certainty = found(record.error());
    for _ in 0..MAX_DEPTH {
        let (Some(Program::Script { interpreter })
        | Some(Program::Elf { loader: Some(interpreter) })) = read_program(&path)
        else {
            break;
        };
        certainty = Found::Unsure;
        emit(lookup(path, certainty));
        path = join(Part::Unreadable, &interpreter)?;
    }
    emit(lookup(path, certainty));
    Ok(())
}

fn executed_path(record: &Record, entry: Option<Entry>) -> Result<RawPath, NoPath> {
    let name = record.parts[part::NAME].present().ok_or(NoPath::Unreadable)?;
    // For execveat, the kernel makes up the name /dev/fd/N or /dev/fd/N/name.
    let path = match (entry, name.strip_prefix(b"/dev/fd/")) {
        (Some(Entry { base: Part::Present(base), .. }), Some(rest)) => {
            let relative = rest.splitn(2, |&byte| byte == b'/').nth(1).unwrap_or_default();
            join(Part::Present(&base), relative)?
        }
        _ => join(record.parts[part::BASE], name)?,
    };
    Ok(match (record.parts[part::IMAGE], record.parts[part::ARGUMENTS]) {
        (Part::Present(image), Part::Absent) if depends_on_process(&path) => image.to_vec(),
        _ => path,
    })
}

fn interpreters(record: &Record, path: &[u8]) -> Result<Vec<RawPath>, NoPath> {
    let folder = record.parts[part::BASE];
    let mut names = match record.parts[part::ARGUMENTS] {
        Part::Absent => Vec::new(),
        Part::Unreadable => return Err(NoPath::Unreadable),
        Part::Present(arguments) => {
            let script = record.parts[part::NAME].present().unwrap_or_default();
            let words: Vec<&[u8]> = arguments.split(|&byte| byte == 0).collect();
            let added = words.iter().skip(1).position(|word| *word == script).unwrap_or(0);
            let added = &words[..=added];
            chain_in_files(path, folder)
                .filter(|chain| chain.last().is_some_and(|last| last == added[0]))
                .unwrap_or_else(|| chain_in_arguments(added))
        }
    };
    names.extend(loader(record)?);
    names.iter().map(|name| join(folder, name)).collect()
}

fn chain_in_files(script: &[u8], folder: Part<&[u8]>) -> Option<Vec<Vec<u8>>> {
    let mut chain = Vec::new();
    let mut path = script.to_vec();
    while let Some(Program::Script { interpreter }) = read_program(&path) {
        path = join(folder, &interpreter).ok().filter(|_| chain.len() < MAX_DEPTH)?;
        chain.push(interpreter);
    }
    Some(chain)
}

/// Each interpreter puts its name, and perhaps one option, in front of the arguments. An option
/// that looks like a path is taken for an interpreter, which only adds an input.
fn chain_in_arguments(added: &[&[u8]]) -> Vec<Vec<u8>> {
    let is_path = |word: &&&[u8]| word.contains(&b'/') && !word.starts_with(b"-");
    added[1..].iter().filter(is_path).rev().chain(&added[..1]).map(|word| word.to_vec()).collect()
}

fn loader(record: &Record) -> Result<Option<Vec<u8>>, NoPath> {
    let in_file = record.parts[part::IMAGE].present().and_then(read_program);
    match (record.parts[part::OUTCOME], in_file) {
        (Part::Absent, _) => Ok(None),
        (_, Some(Program::Elf { loader: Some(name) })) => Ok(Some(name)),
        (Part::Present(mapped), _) => Ok(Some(mapped.to_vec())),
        (Part::Unreadable, Some(Program::Elf { loader: None })) => Ok(None),
        (Part::Unreadable, _) => Err(NoPath::Unreadable),
    }
}

fn read_program(path: &[u8]) -> Option<Program> {
    if depends_on_process(path) { None } else { program::read(path) }
}

/// Such a path would name another file in this process.
fn depends_on_process(path: &[u8]) -> bool {
    path.starts_with(b"/proc/") || path.starts_with(b"/dev/fd/")
}

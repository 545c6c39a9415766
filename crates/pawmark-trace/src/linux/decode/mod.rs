//! Turns raw records into events. Both tracers go through here, so they agree on meanings.

mod exec;
mod files;
mod network;
pub mod program;

use pawmark_core::event::{Action, Event, Interference, Loss, MARKER_PREFIX, RawPath};
use rustc_hash::FxHashMap;

use super::record::{self, Part, Record, kind, part};
use super::table::{self, Meaning, Operand};

type Emit<'a> = &'a mut dyn FnMut(Action);

/// Why a record names no path.
enum NoPath {
    /// It concerns a pipe, a removed file or the like, or the kernel never looked at it.
    Nameless,
    Unreadable,
}

/// The first operand of a call, as it was on entry.
struct Entry {
    syscall: u16,
    base: Part<Vec<u8>>,
    name: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Decoder {
    entries: FxHashMap<u32, Entry>,
    held_sockets: FxHashMap<u32, Vec<u64>>,
    /// The last event, with its thread, if a repeat of it would add nothing.
    repeatable: Option<(u32, Action)>,
}

impl Decoder {
    /// Decodes whole records.
    pub fn decode(&mut self, mut bytes: &[u8], sink: &mut dyn FnMut(Event)) {
        let boot_time = record::boot_time();
        let mut repeatable = self.repeatable.take();
        while let Some(record) = Record::take(&mut bytes) {
            let record::Header { process, thread, time, .. } = record.header;
            self.interpret(record, &mut |action| {
                if repeatable.as_ref().is_some_and(|last| last.0 == thread && last.1 == action) {
                    return;
                }
                repeatable = comes_in_runs(&action).then(|| (thread, action.clone()));
                sink(Event { process, thread, time: time.saturating_add(boot_time), action });
            });
        }
        self.repeatable = repeatable;
    }

    fn interpret(&mut self, record: Record, emit: Emit) {
        let header = record.header;
        let first_part = record.parts[part::BASE].present().unwrap_or_default();
        match header.kind {
            kind::CALL => self.call(record, emit),
            kind::ENTRY => {
                let base = match record.parts[part::BASE] {
                    Part::Present(base) => Part::Present(base.to_vec()),
                    Part::Absent => Part::Absent,
                    Part::Unreadable => Part::Unreadable,
                };
                let name = record.parts[part::NAME].present().map(<[u8]>::to_vec);
                self.entries.insert(header.thread, Entry { syscall: header.syscall, base, name });
            }
            kind::SPAWN => emit(Action::Spawn { child: header.result as u32 }),
            kind::THREAD_START => emit(Action::ThreadStart { thread: header.result as u32 }),
            kind::EXEC => {
                exec::succeeded(&record, self.entries.remove(&(header.result as u32)), emit)
            }
            kind::EXIT => {
                self.held_sockets.remove(&header.process);
                emit(Action::Exit);
            }
            kind::SOCKETS => self.sockets(header.process, first_part, emit),
            kind::INHERITED_READ => {
                emit(Action::InheritedRead { descriptor: header.result as i32 })
            }
            kind::FOREIGN_ABI => emit(Action::Lost(Loss::ForeignAbi)),
            kind::IO_URING => emit(Action::Lost(Loss::IoUring)),
            kind::USED_PTRACE => emit(Action::Interference(Interference::Ptrace)),
            kind::PRIVILEGES_WITHHELD => {
                emit(Action::Interference(Interference::Setuid { path: first_part.to_vec() }));
            }
            kind::FINISHED => {}
            _ => emit(Action::Lost(Loss::Overflow)),
        }
    }

    fn call(&mut self, record: Record, emit: Emit) {
        let Some(syscall) = table::find(record.header.syscall.into()) else { return };
        let entry = self.entries.remove(&record.header.thread);
        let mut record = record;
        if let Some(entry) = entry.as_ref().filter(|entry| entry.syscall == record.header.syscall) {
            record.parts[part::BASE] = entry.base.borrowed();
            if let Some(name) = &entry.name {
                record.parts[part::NAME] = Part::Present(name);
            }
        }
        if let (Operand::Path { .. }, Part::Present(name)) =
            (syscall.operands[0], record.parts[part::NAME])
            && let Some(payload) = name.strip_prefix(MARKER_PREFIX)
        {
            return emit(Action::Marker { payload: payload.to_vec() });
        }
        let outcome = match syscall.meaning {
            Meaning::Connect => {
                // The next list of sockets is news even if it is the same: this one has closed.
                self.held_sockets.remove(&record.header.process);
                network::connect(&record, emit)
            }
            Meaning::Bind => network::bind(&record, emit),
            Meaning::Exec => exec::failed(&record, emit),
            meaning => files::decode(meaning, &record, emit),
        };
        let never_looked =
            matches!(record.error(), libc::EFAULT | libc::EBADF | libc::ENOSYS | libc::ENOTSOCK);
        if matches!(outcome, Err(NoPath::Unreadable)) && !never_looked {
            emit(Action::Lost(Loss::Unreadable));
        }
    }

    fn sockets(&mut self, process: u32, inodes: &[u8], emit: Emit) {
        let mut held: Vec<u64> =
            inodes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        held.sort_unstable();
        held.dedup();
        if self.held_sockets.get(&process) != Some(&held) {
            self.held_sockets.insert(process, held.clone());
            emit(Action::Sockets { held });
        }
    }
}

/// One listing takes several syscalls, and so on.
fn comes_in_runs(action: &Action) -> bool {
    matches!(
        action,
        Action::List { .. }
            | Action::InheritedRead { .. }
            | Action::Lost(_)
            | Action::Interference(_)
    )
}

/// The path that an operand names. An empty name stands for the base itself.
fn path_of(record: &Record, operand: usize) -> Result<RawPath, NoPath> {
    match record.parts[2 * operand + 1] {
        Part::Present([]) if record.error() == libc::ENOENT => Err(NoPath::Nameless),
        Part::Present(name) => join(record.parts[2 * operand], name),
        Part::Absent => Err(NoPath::Nameless),
        Part::Unreadable => Err(NoPath::Unreadable),
    }
}

fn join(base: Part<&[u8]>, name: &[u8]) -> Result<RawPath, NoPath> {
    match (base, name) {
        (_, [b'/', ..]) => Ok(name.to_vec()),
        (Part::Present(base), []) => Ok(base.to_vec()),
        (Part::Present(b"/"), _) => Ok([b"/", name].concat()),
        (Part::Present(base), _) => Ok([base, b"/", name].concat()),
        (Part::Absent, []) => Err(NoPath::Nameless),
        (Part::Absent | Part::Unreadable, _) => Err(NoPath::Unreadable),
    }
}

//! The raw record that both tracers produce: a header, then up to five byte strings.
//! `bpf/shared.h` declares the same layout.

use bytemuck::{Pod, Zeroable};
use nix::time::{ClockId, clock_gettime};

pub const PATH_MAX: usize = libc::PATH_MAX as usize;

pub mod kind {
    /// A syscall of the table, with its result.
    pub const CALL: u16 = 0;
    /// The first operand as it was on entry, for a call that destroys it.
    pub const ENTRY: u16 = 1;
    /// The result is the new process.
    pub const SPAWN: u16 = 2;
    /// The result is the new thread.
    pub const THREAD_START: u16 = 3;
    /// The result is the id that the thread had before.
    pub const EXEC: u16 = 4;
    pub const EXIT: u16 = 5;
    /// The first part holds inode numbers.
    pub const SOCKETS: u16 = 6;
    /// The result is the descriptor's first number.
    pub const INHERITED_READ: u16 = 7;
    pub const FOREIGN_ABI: u16 = 8;
    pub const IO_URING: u16 = 9;
    pub const OVERFLOW: u16 = 10;
    pub const USED_PTRACE: u16 = 11;
    /// The first part is the program.
    pub const PRIVILEGES_WITHHELD: u16 = 12;
    /// The ptrace tracer has seen its last tracee end.
    pub const FINISHED: u16 = 13;
}

pub mod fact {
    pub const CREATED: u16 = 1;
    pub const FOLDER: u16 = 2;
    pub const DATAGRAM: u16 = 4;
}

/// Operand `n` of a call has its base in part `2n` and its name or bytes in part `2n + 1`.
pub mod part {
    pub const BASE: usize = 0;
    pub const NAME: usize = 1;
    pub const SECOND_NAME: usize = 3;
    /// Of an exec: the kernel's name for the binary that now runs.
    pub const IMAGE: usize = 2;
    /// Of an exec through an interpreter: the start of the new argument list.
    pub const ARGUMENTS: usize = 3;
    /// The opened file, the bound address, or an exec's ELF interpreter.
    pub const OUTCOME: usize = 4;
    pub const COUNT: usize = 5;
}

const ABSENT: i16 = -1;
const UNREADABLE: i16 = -2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Header {
    /// Nanoseconds since boot.
    pub time: i64,
    pub result: i64,
    pub arguments: [u64; 6],
    /// The inode number of the socket that a network call used.
    pub socket: u64,
    pub process: u32,
    pub thread: u32,
    pub kind: u16,
    pub syscall: u16,
    pub facts: u16,
    lengths: [i16; part::COUNT],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part<Bytes> {
    /// Not asked for, or a file that has no name.
    #[default]
    Absent,
    Unreadable,
    Present(Bytes),
}

impl<Bytes> Part<Bytes> {
    pub fn present(self) -> Option<Bytes> {
        match self {
            Part::Present(bytes) => Some(bytes),
            Part::Absent | Part::Unreadable => None,
        }
    }
}

impl Part<Vec<u8>> {
    pub fn borrowed(&self) -> Part<&[u8]> {
        match self {
            Part::Absent => Part::Absent,
            Part::Unreadable => Part::Unreadable,
            Part::Present(bytes) => Part::Present(bytes),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub header: Header,
    pub parts: [Part<&'a [u8]>; part::COUNT],
}

impl<'a> Record<'a> {
    /// Takes one record off the front of `bytes`, if a whole one is there.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (header, mut rest) = bytes.split_at_checked(size_of::<Header>())?;
        let header: Header = bytemuck::pod_read_unaligned(header);
        let mut parts = [Part::Absent; part::COUNT];
        for (part, length) in parts.iter_mut().zip(header.lengths) {
            *part = match length {
                ABSENT => Part::Absent,
                ..0 => Part::Unreadable,
                _ => Part::Present(rest.split_off(..length as usize)?),
            };
        }
        *bytes = rest;
        Some(Record { header, parts })
    }

    /// The call's error number, or zero.
    pub fn error(&self) -> i32 {
        if (-4095..0).contains(&self.header.result) { -self.header.result as i32 } else { 0 }
    }

    pub fn has(&self, fact: u16) -> bool {
        self.header.facts & fact != 0
    }
}

/// A record that is being put together in user space.
#[derive(Clone, Debug)]
pub struct Draft {
    pub header: Header,
    pub parts: [Part<Vec<u8>>; part::COUNT],
}

impl Draft {
    pub fn new(kind: u16, process: u32, thread: u32) -> Self {
        Draft {
            header: Header { kind, process, thread, ..Header::zeroed() },
            parts: Default::default(),
        }
    }

    /// Dates the record and appends it.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let lengths = self.parts.each_ref().map(|part| match part {
            Part::Absent => ABSENT,
            Part::Unreadable => UNREADABLE,
            Part::Present(bytes) => i16::try_from(bytes.len()).unwrap_or(UNREADABLE),
        });
        let header = Header { time: now(ClockId::CLOCK_BOOTTIME), lengths, ..self.header };
        out.extend_from_slice(bytemuck::bytes_of(&header));
        for (part, length) in self.parts.iter().zip(lengths) {
            if let (Part::Present(bytes), 0..) = (part, length) {
                out.extend_from_slice(bytes);
            }
        }
    }
}

/// What to add to a record's time to count from the Unix epoch.
pub fn boot_time() -> i64 {
    // In this order, a delay between the readings makes events later, never earlier.
    let since_boot = now(ClockId::CLOCK_BOOTTIME);
    now(ClockId::CLOCK_REALTIME) - since_boot
}

fn now(clock: ClockId) -> i64 {
    clock_gettime(clock).map_or(0, |time| time.tv_sec() * 1_000_000_000 + time.tv_nsec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_taken_only_when_whole() {
        let mut draft = Draft::new(kind::CALL, 1, 2);
        draft.parts[1] = Part::Present(b"\xffname".to_vec());
        draft.parts[2] = Part::Unreadable;
        draft.parts[3] = Part::Present(Vec::new());
        let mut bytes = Vec::new();
        draft.write_to(&mut bytes);

        for length in 0..bytes.len() {
            assert!(Record::take(&mut &bytes[..length]).is_none());
        }
        let mut rest = &bytes[..];
        let record = Record::take(&mut rest).unwrap();
        assert_eq!(record.parts, draft.parts.each_ref().map(Part::borrowed));
        assert!(rest.is_empty());
    }
}

//! The syscall table and other constants, in the form that the probes read.
//! `bpf/shared.h` declares the same layout.

use bytemuck::{Pod, Zeroable};
use pawmark_core::event::{LookupKind, MARKER_PREFIX};

use crate::linux::table::{self, Meaning, Operand, Syscall};

/// Ignores its arguments, so it can carry the command's greeting to the probes.
pub const GREETING_SYSCALL: libc::c_long = libc::SYS_getppid;

const NO_ARGUMENT: u8 = 0xff;
const MARKER_PREFIX_LENGTH: usize = 18;
const _: () = assert!(MARKER_PREFIX.len() == MARKER_PREFIX_LENGTH);

const REPORTED: u16 = 1;
const OPENS: u16 = 2;
const NEEDS_NAME: u16 = 4;
/// The first operand is also captured on entry.
const EARLY: u16 = 8;
const ONLY_FAILURE: u16 = 16;
const CONNECTS: u16 = 32;
const BINDS: u16 = 64;
/// The argument after the name is an output buffer, and may be the same memory.
const MAY_OVERWRITE_NAME: u16 = 128;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Rule {
    flags: u16,
    /// The kind of each operand, and the positions of its two arguments.
    operands: [[u8; 3]; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Settings {
    secret: u64,
    harmless_ring_operations: u64,
    wake_threshold: u64,
    greeting_syscall: u32,
    marker_prefix: [u8; 20],
    rules: [Rule; table::NUMBERS],
}

impl Settings {
    pub fn new(secret: u64, ring_bytes: u32) -> Self {
        let mut settings = Settings {
            secret,
            wake_threshold: u64::from(ring_bytes / 16),
            greeting_syscall: GREETING_SYSCALL as u32,
            ..Settings::zeroed()
        };
        settings.marker_prefix[..MARKER_PREFIX_LENGTH].copy_from_slice(MARKER_PREFIX);
        for (operation, _) in table::HARMLESS_RING_OPERATIONS {
            settings.harmless_ring_operations |= 1 << operation;
        }
        for (number, syscall) in table::native() {
            settings.rules[usize::from(number)] =
                Rule { flags: flags(syscall), operands: syscall.operands.map(encode) };
        }
        settings
    }
}

fn flags(syscall: &Syscall) -> u16 {
    let has_descriptor = matches!(syscall.operands[0], Operand::Path { base: Some(_), .. });
    let special = match syscall.meaning {
        Meaning::SetUpRing | Meaning::EnterRing | Meaning::Ptrace | Meaning::CloneUntraced => {
            return 0;
        }
        Meaning::Open(_) => OPENS,
        Meaning::ChangeFolder => EARLY,
        Meaning::Exec if has_descriptor => ONLY_FAILURE | EARLY,
        Meaning::Exec => ONLY_FAILURE,
        Meaning::Connect => CONNECTS,
        Meaning::Bind => BINDS,
        Meaning::Look(LookupKind::ReadLink, _) => MAY_OVERWRITE_NAME,
        _ if syscall.needs_name() => NEEDS_NAME,
        _ => 0,
    };
    REPORTED | special
}

fn encode(operand: Operand) -> [u8; 3] {
    match operand {
        Operand::Unused => [0, NO_ARGUMENT, NO_ARGUMENT],
        Operand::Path { base, name } => [1, base.unwrap_or(NO_ARGUMENT), name],
        Operand::Descriptor(descriptor) => [2, descriptor, NO_ARGUMENT],
        Operand::Text(text) => [3, text, NO_ARGUMENT],
        Operand::OpenHow(how) => [4, how, NO_ARGUMENT],
        Operand::Address(address, length) => [5, address, length],
        Operand::Messages(messages, count) => [6, messages, count.unwrap_or(NO_ARGUMENT)],
        Operand::Source(descriptor) => [7, descriptor, NO_ARGUMENT],
    }
}

//! The seccomp filter. It is assembled here because it must trace the syscalls of other
//! architectures, which the filter libraries can only kill.

use std::io;
use std::mem::offset_of;

use libc::{BPF_JEQ, BPF_JGE, BPF_JSET, seccomp_data, sock_filter};

use crate::linux::command::Inherited;
use crate::linux::table::{self, Meaning, Operand, Position, Syscall};

pub const NATIVE_ARCHITECTURE: u32 =
    if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// The numbers of x32 syscalls, which share x86-64's architecture code.
pub const X32_NUMBERS: std::ops::Range<u32> = 1 << 30..1 << 31;
/// With more inherited descriptors than this, every read stops, and the filter stays short.
const MAX_LISTED_DESCRIPTORS: usize = 32;

const TRACE: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_TRACE);
const ALLOW: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW);

pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new(inherited: &[Inherited]) -> Self {
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, NATIVE_ARCHITECTURE, 1, 0),
            TRACE,
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGE, X32_NUMBERS.start, 0, 1),
            TRACE,
        ];
        // The kernel caches the verdict for numbers that are always allowed, so a list will do.
        for (number, syscall) in table::native() {
            let verdict = verdict(syscall, inherited);
            program.push(jump(BPF_JEQ, number.into(), 0, verdict.len() as u8));
            program.extend(verdict);
        }
        program.push(ALLOW);
        Filter(program)
    }

    /// Safe between fork and exec.
    pub fn install(&self) -> io::Result<()> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // This filter is no sandbox, so it should not turn on slow speculation defences.
        let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel only reads the program, which outlives the call.
        let install = || unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) == 0
        };
        // Root can do without no_new_privs, and so keeps setuid programs working.
        if install() || nix::sys::prctl::set_no_new_privs().is_ok() && install() {
            return Ok(());
        }
        Err(io::Error::last_os_error())
    }
}

fn verdict(syscall: &Syscall, inherited: &[Inherited]) -> Vec<sock_filter> {
    match (syscall.meaning, syscall.operands[0]) {
        (Meaning::CloneUntraced, _) => {
            vec![load(argument(0)), jump(BPF_JSET, libc::CLONE_UNTRACED as u32, 0, 1), TRACE, ALLOW]
        }
        (_, Operand::Address(_, length)) => {
            vec![load(argument(length)), jump(BPF_JEQ, 0, 1, 0), TRACE, ALLOW]
        }
        (_, Operand::Source(source)) if watches_every_read(inherited) => {
            // An anonymous mapping has the descriptor -1.
            vec![load(argument(source)), jump(BPF_JEQ, u32::MAX, 1, 0), TRACE, ALLOW]
        }
        (_, Operand::Source(source)) => {
            let mut verdict = vec![load(argument(source))];
            for file in inherited {
                verdict.extend([jump(BPF_JEQ, file.descriptor as u32, 0, 1), TRACE]);
            }
            verdict.push(ALLOW);
            verdict
        }
        _ => vec![TRACE],
    }
}

/// A filter sees only numbers, and a copy of a descriptor can have any. Stopping every read is
/// slow, so it is done only when data can really come from outside.
fn watches_every_read(inherited: &[Inherited]) -> bool {
    inherited.len() > MAX_LISTED_DESCRIPTORS || inherited.iter().any(|file| file.carries_data)
}

/// The offset of an argument's low half.
fn argument(position: Position) -> usize {
    offset_of!(seccomp_data, args) + 8 * usize::from(position)
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { jt: skip_if_true, jf: skip_if_false, ..statement(libc::BPF_JMP | test, value) }
}

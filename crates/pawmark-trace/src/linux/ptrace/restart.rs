//! Hides the one effect that ptrace has on signals. The kernel discards a signal that a process
//! ignores, such as `SIGCHLD`, unless it is traced: then a few blocking calls fail with `EINTR`.

use std::{fs, mem};

use super::tracee::{Tracee, field};

/// The kernel's result for "start the call again, unless a handler runs".
const RESTART_UNLESS_HANDLED: i64 = -514;

/// Call this when the tracee has stopped to take `signal`.
pub fn hide_ignored_signal(tracee: Tracee, signal: i32) {
    // SAFETY: zeroes are valid registers, and the request writes one set of them.
    let mut registers: libc::user_regs_struct = unsafe {
        let mut registers = mem::zeroed();
        libc::ptrace(libc::PTRACE_GETREGS, tracee.thread, 0usize, &raw mut registers);
        registers
    };
    let was_interrupted = registers.rax as i64 == -i64::from(libc::EINTR);
    if was_interrupted && can_restart(&registers) && ignores(tracee, signal) == Some(true) {
        registers.rax = RESTART_UNLESS_HANDLED as u64;
        // SAFETY: the request reads one set of registers.
        unsafe { libc::ptrace(libc::PTRACE_SETREGS, tracee.thread, 0usize, &registers) };
    }
}

/// A restart begins the timeout again. That is harmless for a socket, but would make an event
/// loop's timers late, and event loops expect `EINTR`.
fn can_restart(registers: &libc::user_regs_struct) -> bool {
    const CODE_SEGMENT_64: u64 = 0x33;
    registers.cs == CODE_SEGMENT_64
        && match registers.orig_rax as libc::c_long {
            libc::SYS_read
            | libc::SYS_readv
            | libc::SYS_recvfrom
            | libc::SYS_recvmsg
            | libc::SYS_recvmmsg => true,
            libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_sendto
            | libc::SYS_sendmsg
            | libc::SYS_sendmmsg => true,
            libc::SYS_accept | libc::SYS_accept4 | libc::SYS_connect | libc::SYS_semop => true,
            libc::SYS_epoll_wait | libc::SYS_epoll_pwait => (registers.r10 as i32) < 0,
            libc::SYS_epoll_pwait2 | libc::SYS_semtimedop => registers.r10 == 0,
            libc::SYS_rt_sigtimedwait => registers.rdx == 0,
            _ => false,
        }
}

fn ignores(tracee: Tracee, signal: i32) -> Option<bool> {
    let status = fs::read(tracee.entry("status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let is_in =
        |set| Some(u64::from_str_radix(field(&status, set)?, 16).ok()? >> (signal - 1) & 1 == 1);
    let by_default =
        matches!(signal, libc::SIGCHLD | libc::SIGCONT | libc::SIGURG | libc::SIGWINCH);
    Some(is_in("SigIgn")? || by_default && !is_in("SigCgt")?)
}

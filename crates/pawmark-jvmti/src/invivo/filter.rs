//! The seccomp filter of the tests' thread. What it does not know to be harmless goes to a supervisor.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// Places in `seccomp_data`.
const NUMBER: u32 = 0;
const OF_ARCHITECTURE: u32 = 4;
const FOURTH_ARGUMENT: u32 = 16 + 3 * 8;

/// They only look, wait, or manage memory for the JVM. `pread64` moves no file's position.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_futex, SYS_sched_yield, SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep,
    SYS_gettimeofday, SYS_times, SYS_restart_syscall, SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_exit,
    SYS_brk, SYS_mprotect, SYS_munmap, SYS_mremap, SYS_madvise, SYS_mincore, SYS_membarrier, SYS_get_mempolicy, SYS_mbind,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getrusage, SYS_sysinfo,
    SYS_uname, SYS_getcpu, SYS_sched_getaffinity, SYS_getrandom, SYS_process_vm_readv, SYS_getcwd, SYS_pread64,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
    #[cfg(target_arch = "x86_64")] SYS_stat,
    #[cfg(target_arch = "x86_64")] SYS_lstat,
    #[cfg(target_arch = "x86_64")] SYS_access,
    #[cfg(target_arch = "x86_64")] SYS_readlink,
];

fn program() -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |place| step(BPF_LD | BPF_W | BPF_ABS, place, 0, 0);
    let unless = |value, skipped| step(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped);
    let answer = |action| step(BPF_RET | BPF_K, action, 0, 0);
    let mut program = vec![
        load(OF_ARCHITECTURE),
        step(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0),
        answer(SECCOMP_RET_ERRNO | ENOSYS as u32),
        load(NUMBER),
    ];
    program.extend(
        HARMLESS.iter().flat_map(|call| [unless(*call as u32, 1), answer(SECCOMP_RET_ALLOW)]),
    );
    program.extend([
        unless(SYS_mmap as u32, 3),
        load(FOURTH_ARGUMENT),
        step(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS as u32, 0, 1),
        answer(SECCOMP_RET_ALLOW),
        answer(SECCOMP_RET_USER_NOTIF),
    ]);
    program
}

/// Both settings hold for the calling thread alone, and for good.
pub fn install() -> io::Result<OwnedFd> {
    let mut steps = program();
    let program = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the program, and returns a new descriptor.
    unsafe {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        match syscall(
            SYS_seccomp,
            SECCOMP_SET_MODE_FILTER,
            SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        ) {
            -1 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as c_int)),
        }
    }
}

//! The supervisor of the tests' thread. It shares that thread's memory and descriptors, and lets a
//! test read only the files that the test has opened itself.
//!
//! This guards against accidents. Native code in the same process could get around it.

use std::collections::BTreeSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::{fs, io};

use libc::*;

use super::filter;
use crate::agent::lock;

const RANDOM_DEVICES: [dev_t; 2] = [makedev(1, 8), makedev(1, 9)];
const CHANGING: c_int = O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND;

#[derive(Default)]
pub struct Confinement {
    /// Otherwise the thread does work that production shares, and every call goes through.
    is_strict: AtomicBool,
    /// What the test tried first.
    denial: Mutex<Option<String>>,
    opened: Mutex<BTreeSet<c_int>>,
}

enum Answer {
    Proceed,
    /// The supervisor has made the call.
    Result(io::Result<c_int>),
    Denied(String),
}

impl Confinement {
    /// Confines the calling thread.
    pub fn enter(self: &Arc<Self>) -> io::Result<()> {
        // SAFETY: it takes nothing.
        let (own, thread) = (self.clone(), unsafe { gettid() } as u32);
        let (hand_over, listener) = mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || listener.recv().map(|it| own.supervise(it, thread)))?;
        hand_over.send(filter::install()?).map_err(io::Error::other)?;
        // Kernels before 5.5 have the filter, but cannot let a call go on.
        fs::read_dir("/").map(drop)
    }

    pub fn set_strict(&self, is_strict: bool) {
        self.is_strict.store(is_strict, SeqCst);
    }

    pub fn is_strict(&self) -> bool {
        self.is_strict.load(SeqCst)
    }

    /// After a test. The JDK closes what it has left open, and the numbers may then be production's.
    pub fn take_denial(&self) -> Option<String> {
        lock(&self.opened).clear();
        lock(&self.denial).take()
    }

    /// Ends once no thread has the filter.
    fn supervise(&self, listener: OwnedFd, thread: u32) {
        let listener = listener.as_raw_fd();
        let mut wanted = pollfd { fd: listener, events: POLLIN, revents: 0 };
        // SAFETY: each call gets the structure that its manual names, and zeroes are a valid one.
        unsafe {
            while poll(&mut wanted, 1, -1) < 0 || wanted.revents & POLLIN != 0 {
                let mut call: seccomp_notif = std::mem::zeroed();
                if wanted.revents == 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0
                {
                    continue;
                }
                let mut reply = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
                match if call.pid == thread && self.is_strict() {
                    self.answer(&call.data)
                } else {
                    Answer::Proceed
                } {
                    Answer::Proceed => reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                    Answer::Result(Ok(descriptor)) => reply.val = descriptor.into(),
                    Answer::Result(Err(error)) => {
                        reply.error = -error.raw_os_error().unwrap_or(EIO)
                    }
                    Answer::Denied(what) => {
                        lock(&self.denial).get_or_insert(what);
                        reply.error = -EPERM;
                    }
                }
                if ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &mut reply) != 0
                    && *__errno_location() == EINVAL
                {
                    let mut refusal =
                        seccomp_notif_resp { id: call.id, val: 0, error: -ENOSYS, flags: 0 };
                    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &mut refusal);
                }
            }
        }
    }

    #[allow(non_upper_case_globals)]
    fn answer(&self, call: &seccomp_data) -> Answer {
        let [first, second, third, fourth, fifth, _] = call.args.map(|it| it as c_int);
        let is_own = |descriptor| lock(&self.opened).contains(&descriptor);
        let is_allowed = match c_long::from(call.nr) {
            SYS_openat => return self.open(first, call.args[1] as *const c_char, third),
            #[cfg(target_arch = "x86_64")]
            SYS_open => return self.open(AT_FDCWD, call.args[0] as *const c_char, second),
            // SAFETY: it takes a number.
            SYS_dup if is_own(first) => return self.own(unsafe { dup(first) }),
            SYS_close => lock(&self.opened).remove(&first),
            SYS_read | SYS_readv => is_own(first) || is_random(first),
            SYS_lseek => is_own(first) || call.args[1] == 0 && third == SEEK_CUR,
            SYS_getdents64 => is_own(first),
            SYS_ioctl => second as Ioctl == FIONREAD,
            SYS_fcntl => matches!(second, F_GETFD | F_GETFL) || second == F_SETFD && is_own(first),
            SYS_prlimit64 => call.args[2] == 0,
            SYS_mmap => is_own(fifth) || fourth & MAP_SHARED == 0 || is_heap(fifth),
            SYS_fallocate | SYS_ftruncate | SYS_pwrite64 => is_heap(first),
            _ => false,
        };
        if is_allowed { Answer::Proceed } else { Answer::Denied(describe(call.nr.into())) }
    }

    /// Opening a device or a pipe can have effects. Closing a file drops the process's locks on it.
    fn open(&self, folder: c_int, path: *const c_char, flags: c_int) -> Answer {
        if flags & CHANGING != 0 {
            return Answer::Denied("write a file".into());
        }
        // SAFETY: the kernel checks the path, and zeroes are a valid `stat`.
        unsafe {
            let mut status: stat = std::mem::zeroed();
            if fstatat(folder, path, &mut status, 0) != 0 {
                return Answer::Result(Err(io::Error::last_os_error()));
            }
            match status.st_mode & S_IFMT {
                S_IFREG if is_locked(status.st_ino) => {
                    Answer::Denied("open a file that production has locked".into())
                }
                S_IFREG | S_IFDIR => self.own(openat(folder, path, flags)),
                S_IFCHR if RANDOM_DEVICES.contains(&status.st_rdev) => {
                    self.own(openat(folder, path, flags))
                }
                _ => Answer::Denied("open a device or a pipe".into()),
            }
        }
    }

    fn own(&self, descriptor: c_int) -> Answer {
        let result = if descriptor < 0 { Err(io::Error::last_os_error()) } else { Ok(descriptor) };
        lock(&self.opened).extend(result.iter());
        Answer::Result(result)
    }
}

fn is_random(descriptor: c_int) -> bool {
    fs::metadata(format!("/proc/self/fd/{descriptor}"))
        .is_ok_and(|it| RANDOM_DEVICES.contains(&it.rdev()))
}

/// ZGC keeps the heap in a file, and grows it on the thread that allocates.
fn is_heap(descriptor: c_int) -> bool {
    let target = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default();
    target.as_os_str().as_bytes().windows(9).any(|part| part == b"java_heap")
}

fn is_locked(inode: ino_t) -> bool {
    let (process, inode) = (format!(" {} ", std::process::id()), format!(":{inode} "));
    let locks = fs::read_to_string("/proc/locks").unwrap_or_default();
    locks.lines().any(|line| line.contains(&process) && line.contains(&inode))
}

#[allow(non_upper_case_globals)]
fn describe(call: c_long) -> String {
    match call {
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev | SYS_sendto | SYS_sendmsg => {
            "write to a file or a socket"
        }
        SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_lseek => {
            "read from a file or a socket of production's"
        }
        SYS_close | SYS_shutdown | SYS_dup3 => "close a file or a socket of production's",
        SYS_socket | SYS_socketpair | SYS_connect | SYS_bind | SYS_accept | SYS_accept4 => {
            "use the network"
        }
        SYS_unlinkat | SYS_mkdirat | SYS_renameat2 | SYS_fchmodat | SYS_utimensat
        | SYS_ftruncate => "change a file",
        #[cfg(target_arch = "x86_64")]
        SYS_unlink | SYS_mkdir | SYS_rmdir | SYS_rename | SYS_chmod | SYS_link | SYS_symlink => {
            "change a file"
        }
        SYS_kill | SYS_tgkill => "send a signal",
        _ => return format!("make the system call {call}"),
    }
    .into()
}

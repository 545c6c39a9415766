//! A stopped thread: ptrace requests, its memory, and its folder in `/proc`.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{fs, io, mem};

use crate::linux::record::{Draft, PATH_MAX, Part};

/// Most names fit in this, so the first read of one stops here.
const SHORT_TEXT: usize = 256;

pub fn seize(process: u32) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACESECCOMP
        | libc::PTRACE_O_TRACESYSGOOD
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK;
    // SAFETY: this request takes no pointers.
    match unsafe { libc::ptrace(libc::PTRACE_SEIZE, process, 0usize, options as usize) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The value of a `Name: value` line in a file of `/proc`.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

#[derive(Clone, Copy, Debug)]
pub enum Resume {
    Freely,
    WithSignal(i32),
    UntilSyscallExit,
    /// Stays stopped until a `SIGCONT`, as an untraced process would.
    AfterGroupStop,
}

/// Requests on a tracee fail only when it has been killed, which the next wait reports.
#[derive(Clone, Copy, Debug)]
pub struct Tracee {
    pub process: u32,
    pub thread: u32,
}

impl Tracee {
    pub fn draft(self, kind: u16) -> Draft {
        Draft::new(kind, self.process, self.thread)
    }

    pub fn resume(self, how: Resume) {
        let (request, signal) = match how {
            Resume::Freely => (libc::PTRACE_CONT, 0),
            Resume::WithSignal(signal) => (libc::PTRACE_CONT, signal),
            Resume::UntilSyscallExit => (libc::PTRACE_SYSCALL, 0),
            Resume::AfterGroupStop => (libc::PTRACE_LISTEN, 0),
        };
        // SAFETY: these requests take no pointers.
        unsafe { libc::ptrace(request, self.thread, 0usize, signal as usize) };
    }

    /// The thread that a fork or exec event is about.
    pub fn event_thread(self) -> Option<u32> {
        let mut message: libc::c_ulong = 0;
        // SAFETY: the request writes one unsigned long.
        let result =
            unsafe { libc::ptrace(libc::PTRACE_GETEVENTMSG, self.thread, 0usize, &mut message) };
        (result == 0).then_some(message as u32)
    }

    fn syscall(self, stop: u8) -> Option<libc::ptrace_syscall_info> {
        // SAFETY: zeroes are a valid value, and the request writes no more than the size given.
        unsafe {
            let mut info: libc::ptrace_syscall_info = mem::zeroed();
            libc::ptrace(libc::PTRACE_GET_SYSCALL_INFO, self.thread, size_of_val(&info), &mut info);
            (info.op == stop).then_some(info)
        }
    }

    /// The architecture, number and arguments of the syscall that the filter stopped.
    pub fn syscall_entry(self) -> Option<(u32, u64, [u64; 6])> {
        let info = self.syscall(libc::PTRACE_SYSCALL_INFO_SECCOMP)?;
        // SAFETY: the kind of stop says which member is filled.
        let entry = unsafe { info.u.seccomp };
        Some((info.arch, entry.nr, entry.args))
    }

    pub fn syscall_result(self) -> Option<i64> {
        // SAFETY: the kind of stop says which member is filled.
        self.syscall(libc::PTRACE_SYSCALL_INFO_EXIT).map(|info| unsafe { info.u.exit.sval })
    }

    pub fn has_sibling(self, thread: u32) -> bool {
        // SAFETY: signal zero only checks that the thread is in the process.
        let result = unsafe { libc::syscall(libc::SYS_tgkill, self.process, thread, 0) };
        result == 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
    }

    /// Reads as much as is mapped, up to `length` bytes.
    fn read(self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        // arm64 pointers may carry a tag in their top byte.
        let remote = libc::iovec { iov_base: (address << 8 >> 8) as *mut _, iov_len: length };
        // SAFETY: the local buffer has the length given, and the kernel checks the remote one.
        let read = unsafe { libc::process_vm_readv(self.thread as i32, &local, 1, &remote, 1, 0) };
        bytes.truncate(read.max(0) as usize);
        bytes
    }

    pub fn bytes(self, address: u64, length: usize) -> Part<Vec<u8>> {
        let bytes = self.read(address, length);
        if bytes.len() == length { Part::Present(bytes) } else { Part::Unreadable }
    }

    /// A null pointer reads as an empty name. One that is too long for the kernel is cut short.
    pub fn text(self, address: u64) -> Part<Vec<u8>> {
        if address == 0 {
            return Part::Present(Vec::new());
        }
        for length in [SHORT_TEXT, PATH_MAX] {
            let mut text = self.read(address, length);
            let end = text.iter().position(|&byte| byte == 0);
            if let Some(end) = end.or((text.len() == PATH_MAX).then_some(PATH_MAX - 1)) {
                text.truncate(end);
                return Part::Present(text);
            }
        }
        Part::Unreadable
    }

    pub fn entry(self, name: &str) -> String {
        format!("/proc/{}/{name}", self.thread)
    }

    /// The link in `/proc` for a descriptor, or for `AT_FDCWD`.
    pub fn link(self, descriptor: i32) -> String {
        match descriptor {
            libc::AT_FDCWD => self.entry("cwd"),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread),
        }
    }

    /// A path that names, in the supervisor, what `name` names in the tracee.
    pub fn reach(self, base: i32, name: &[u8]) -> PathBuf {
        let own = [
            ("/proc/self/", ""),
            ("/proc/thread-self/", ""),
            ("/dev/fd/", "fd/"),
            ("/dev/std", ""),
        ];
        let (prefix, rest) = match own.iter().find(|(own, _)| name.starts_with(own.as_bytes())) {
            Some(("/dev/std", _)) => match &name[8..] {
                b"in" => (self.link(0), &[][..]),
                b"out" => (self.link(1), &[][..]),
                b"err" => (self.link(2), &[][..]),
                _ => (String::new(), name),
            },
            Some((own, folder)) => (self.entry(folder), &name[own.len()..]),
            None if name.starts_with(b"/") => (String::new(), name),
            None if name.is_empty() => (self.link(base), name),
            None => (self.link(base) + "/", name),
        };
        OsStr::from_bytes(&[prefix.as_bytes(), rest].concat()).into()
    }
}

/// The path of the file behind a link in `/proc`.
pub fn name_behind(link: &str, even_if_removed: bool) -> Part<Vec<u8>> {
    let path = match fs::read_link(link) {
        Ok(path) if path.is_absolute() => path,
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Part::Unreadable,
        _ => return Part::Absent,
    };
    // A file's real name can end in the same way.
    let Some(former) = path
        .as_os_str()
        .as_bytes()
        .strip_suffix(b" (deleted)")
        .filter(|_| identity(fs::symlink_metadata(&path)) != identity(fs::metadata(link)))
    else {
        return Part::Present(path.into_os_string().into_vec());
    };
    if even_if_removed { Part::Present(former.to_vec()) } else { Part::Absent }
}

/// A file's device and inode.
pub fn identity(metadata: io::Result<fs::Metadata>) -> Option<(u64, u64)> {
    metadata.ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

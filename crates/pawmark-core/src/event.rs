//! What a tracer reports, in terms that hold on every tracer.

use std::net::SocketAddr;

/// A look-up of a path with this prefix is a message from an adapter, not a file access.
pub const MARKER_PREFIX: &[u8] = b"/dev/null/pawmark/";

/// An absolute path in any bytes: the caller's base folder joined with the name that it gave.
/// It is not normalised, because `..` and links can only be resolved together.
pub type RawPath = Vec<u8>;

/// One thing that a traced thread did. Events of one thread arrive in order, and an event that
/// completed before another began arrives first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The process, in the tracer's numbering, which may differ from what the process itself sees.
    pub process: u32,
    pub thread: u32,
    /// Nanoseconds since the Unix epoch, comparable with the dates of files.
    pub time: i64,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// A new process. Precedes every event of `child`.
    Spawn {
        child: u32,
    },
    /// A new thread. Precedes every event of `thread`.
    ThreadStart {
        thread: u32,
    },
    /// A successful exec, with each `#!` interpreter and the ELF interpreter behind it.
    Exec {
        path: RawPath,
        interpreters: Vec<RawPath>,
    },
    /// The last thread of the process ended.
    Exit,
    /// A successful open. `O_PATH` opens and failed opens are look-ups.
    Open {
        path: RawPath,
        /// The kernel's own name for the opened file, where it has one that differs from `path`.
        resolved: Option<RawPath>,
        mode: OpenMode,
    },
    /// A path was examined without being opened, or any call on it failed.
    Lookup {
        path: RawPath,
        follow: bool,
        kind: LookupKind,
        found: Found,
    },
    /// A folder's entries were read.
    List {
        path: RawPath,
    },
    /// A name was made by something other than an open.
    Create {
        path: RawPath,
        kind: Created,
    },
    Rename {
        from: RawPath,
        to: RawPath,
        exchange: bool,
    },
    /// A hard link.
    Link {
        from: RawPath,
        to: RawPath,
    },
    Remove {
        path: RawPath,
    },
    /// A file was changed in place, by name or by descriptor.
    Alter {
        path: RawPath,
        follow: bool,
        what: Altered,
    },
    /// A connect, or a send that names its address. `socket` is the socket's inode number.
    Connect {
        address: Address,
        socket: u64,
        datagram: bool,
        result: Connection,
    },
    /// A successful bind or listen, with the port that the kernel chose.
    Bind {
        address: Address,
    },
    /// The sockets that the process still holds. Precedes a marker once the process, or one that
    /// it was forked from, has connected, until it holds none; left out when unknown or unchanged.
    Sockets {
        held: Vec<u64>,
    },
    /// A read from a descriptor that the command inherited from outside the traced tree, by the
    /// number that it had when the command started.
    InheritedRead {
        descriptor: i32,
    },
    /// What follows [`MARKER_PREFIX`] in a looked-up path.
    Marker {
        payload: Vec<u8>,
    },
    /// Something went unreported. Arrives no later than the missing event would have.
    Lost(Loss),
    /// Being traced may have changed what the process did.
    Interference(Interference),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenMode {
    pub read: bool,
    pub write: bool,
    /// This open made the file.
    pub created: bool,
    pub truncated: bool,
    pub folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LookupKind {
    /// Reveals size and dates, so it counts as a read.
    Stat,
    Access,
    ReadLink,
    /// A failed open or exec.
    Open,
    /// A folder that could not be removed or replaced, since it is not empty.
    Full,
    /// `chdir`, `O_PATH`, a failed change, and whatever else shows only what kind of thing is there.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    Yes,
    /// `ENOENT`, or an `ENOTDIR` that is not about the last part.
    No,
    /// The result does not say, as when a rename fails or access is denied.
    Unsure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Created {
    Folder,
    Symlink {
        target: Vec<u8>,
    },
    /// A pipe, a device or a plain file from `mknod`.
    Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Altered {
    /// `truncate`.
    Content,
    /// Mode, owner or extended attributes.
    Attributes,
    Dates,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Inet(SocketAddr),
    Unix(RawPath),
    /// A name in Linux's abstract socket namespace, without the leading zero byte.
    Abstract(Vec<u8>),
    /// Another family that can reach a peer, such as vsock. Netlink is not reported.
    Other {
        family: u16,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connection {
    /// Established, in progress or sent.
    Made,
    /// No socket file has that path.
    Missing,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loss {
    /// Events of any process may be missing, markers and spawns among them.
    Overflow,
    /// A path or an address of this process could not be read in full.
    Unreadable,
    /// The process did file or network work through io_uring.
    IoUring,
    /// The process made syscalls of another architecture, such as 32-bit ones.
    ForeignAbi,
    /// The process changed its root or its mounts, so its paths mean something else.
    OtherRoot,
    /// The tracer missed the known accesses with which every command begins.
    Blind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interference {
    /// The process called `ptrace`, as debuggers and LeakSanitizer do.
    Ptrace,
    /// The program did not get the privileges of its setuid or setgid bit, or its file capabilities.
    Setuid { path: RawPath },
}

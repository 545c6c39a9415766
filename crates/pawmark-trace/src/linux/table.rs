//! The syscalls that matter: their numbers, what to capture and what they mean.
//! The seccomp filter, the eBPF rules and the decoder are all made from this one table.

use pawmark_core::event::Altered::{self, Attributes, Content, Dates};
use pawmark_core::event::LookupKind::{self, Access, Other, ReadLink, Stat};

use self::Follow::*;
use self::Meaning::*;
use self::OpenFlags::*;
use self::Operand::*;

/// Every syscall number is below this.
pub const NUMBERS: usize = 512;

/// The position of one of a syscall's arguments.
pub type Position = u8;

#[derive(Debug)]
pub struct Syscall {
    x86_64: u16,
    arm64: u16,
    pub meaning: Meaning,
    pub operands: [Operand; 2],
    #[cfg(test)]
    name: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Open(OpenFlags),
    Look(LookupKind, Follow),
    ChangeFolder,
    List,
    Exec,
    MakeFolder,
    MakeNode,
    MakeSymlink,
    /// With the position of its flags.
    Rename(Option<Position>),
    Link(Follow),
    Remove,
    Alter(Altered, Follow),
    /// This and `Bind` take their socket as the first argument.
    Connect,
    Bind,
    Read,
    ChangeRoot,
    JoinNamespace,
    // Only the ptrace tracer needs the rest.
    SetUpRing,
    EnterRing,
    Ptrace,
    CloneUntraced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenFlags {
    Argument(Position),
    Creat,
    /// In the `open_how` that the second operand holds.
    How,
}

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Always,
    Never,
    If(Position, u32),
    Unless(Position, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Unused,
    /// A name, relative to a descriptor or else to the working folder.
    Path {
        base: Option<Position>,
        name: Position,
    },
    Descriptor(Position),
    Text(Position),
    OpenHow(Position),
    /// A socket address and its length.
    Address(Position, Position),
    /// Message headers that may name addresses, and their count if there can be several.
    Messages(Position, Option<Position>),
    /// A descriptor that data is read from.
    Source(Position),
}

impl Follow {
    pub fn holds(self, arguments: &[u64; 6]) -> bool {
        match self {
            Always => true,
            Never => false,
            If(position, flag) => arguments[usize::from(position)] as u32 & flag != 0,
            Unless(position, flag) => arguments[usize::from(position)] as u32 & flag == 0,
        }
    }
}

impl Syscall {
    const fn native_number(&self) -> u16 {
        if cfg!(target_arch = "x86_64") { self.x86_64 } else { self.arm64 }
    }

    /// A stat of a descriptor reveals nothing that its open did not.
    pub fn needs_name(&self) -> bool {
        matches!(self.meaning, Look(Stat, _))
    }
}

/// The syscalls of this architecture, with their numbers.
pub fn native() -> impl Iterator<Item = (u16, &'static Syscall)> {
    (0..NUMBERS as u16).filter_map(|number| Some((number, find(number.into())?)))
}

pub fn find(number: u64) -> Option<&'static Syscall> {
    static BY_NUMBER: [Option<&Syscall>; NUMBERS] = {
        let mut by_number = [None; NUMBERS];
        let mut index = 0;
        while index < TABLE.len() {
            if TABLE[index].native_number() != NONE {
                by_number[TABLE[index].native_number() as usize] = Some(&TABLE[index]);
            }
            index += 1;
        }
        by_number
    };
    *BY_NUMBER.get(number as usize)?
}

/// The io_uring operations that neither read nor name a file or a peer, by number and by the name
/// that `/proc` gives them. libuv sends its `EPOLL` calls through a ring even when it reads no file.
pub const HARMLESS_RING_OPERATIONS: [(u8, &str); 10] = [
    (0, "NOP"),
    (3, "FSYNC"),
    (6, "POLL_ADD"),
    (7, "POLL_REMOVE"),
    (11, "TIMEOUT"),
    (12, "TIMEOUT_REMOVE"),
    (14, "ASYNC_CANCEL"),
    (15, "LINK_TIMEOUT"),
    (19, "CLOSE"),
    (29, "EPOLL"),
];

const NONE: u16 = u16::MAX;

const fn row(
    _name: &'static str,
    x86_64: u16,
    arm64: u16,
    meaning: Meaning,
    operands: [Operand; 2],
) -> Syscall {
    Syscall {
        x86_64,
        arm64,
        meaning,
        operands,
        #[cfg(test)]
        name: _name,
    }
}

const fn path(name: Position) -> Operand {
    Path { base: None, name }
}

const fn at(base: Position, name: Position) -> Operand {
    Path { base: Some(base), name }
}

const fn unless_nofollow(flags: Position) -> Follow {
    Unless(flags, libc::AT_SYMLINK_NOFOLLOW as u32)
}

const fn if_follow(flags: Position) -> Follow {
    If(flags, libc::AT_SYMLINK_FOLLOW as u32)
}

static TABLE: &[Syscall] = &[
    row("open", 2, NONE, Open(Argument(1)), [path(0), Unused]),
    row("creat", 85, NONE, Open(Creat), [path(0), Unused]),
    row("openat", 257, 56, Open(Argument(2)), [at(0, 1), Unused]),
    row("openat2", 437, 437, Open(How), [at(0, 1), OpenHow(2)]),
    row("open_by_handle_at", 304, 265, Open(Argument(2)), [Unused, Unused]),
    row("stat", 4, NONE, Look(Stat, Always), [path(0), Unused]),
    row("lstat", 6, NONE, Look(Stat, Never), [path(0), Unused]),
    row("newfstatat", 262, 79, Look(Stat, unless_nofollow(3)), [at(0, 1), Unused]),
    row("statx", 332, 291, Look(Stat, unless_nofollow(2)), [at(0, 1), Unused]),
    row("getxattr", 191, 8, Look(Stat, Always), [path(0), Unused]),
    row("lgetxattr", 192, 9, Look(Stat, Never), [path(0), Unused]),
    row("listxattr", 194, 11, Look(Stat, Always), [path(0), Unused]),
    row("llistxattr", 195, 12, Look(Stat, Never), [path(0), Unused]),
    row("getxattrat", 464, 464, Look(Stat, unless_nofollow(2)), [at(0, 1), Unused]),
    row("listxattrat", 465, 465, Look(Stat, unless_nofollow(2)), [at(0, 1), Unused]),
    row("file_getattr", 468, 468, Look(Stat, unless_nofollow(4)), [at(0, 1), Unused]),
    row("access", 21, NONE, Look(Access, Always), [path(0), Unused]),
    row("faccessat", 269, 48, Look(Access, Always), [at(0, 1), Unused]),
    row("faccessat2", 439, 439, Look(Access, unless_nofollow(3)), [at(0, 1), Unused]),
    row("readlink", 89, NONE, Look(ReadLink, Never), [path(0), Unused]),
    row("readlinkat", 267, 78, Look(ReadLink, Never), [at(0, 1), Unused]),
    row("statfs", 137, 43, Look(Other, Always), [path(0), Unused]),
    row("name_to_handle_at", 303, 264, Look(Other, if_follow(4)), [at(0, 1), Unused]),
    row(
        "inotify_add_watch",
        254,
        27,
        Look(Other, Unless(2, libc::IN_DONT_FOLLOW)),
        [path(1), Unused],
    ),
    row("chdir", 80, 49, ChangeFolder, [path(0), Unused]),
    row("getdents", 78, NONE, List, [Descriptor(0), Unused]),
    row("getdents64", 217, 61, List, [Descriptor(0), Unused]),
    row("execve", 59, 221, Exec, [path(0), Unused]),
    row("execveat", 322, 281, Exec, [at(0, 1), Unused]),
    row("mkdir", 83, NONE, MakeFolder, [path(0), Unused]),
    row("mkdirat", 258, 34, MakeFolder, [at(0, 1), Unused]),
    row("mknod", 133, NONE, MakeNode, [path(0), Unused]),
    row("mknodat", 259, 33, MakeNode, [at(0, 1), Unused]),
    row("symlink", 88, NONE, MakeSymlink, [path(1), Text(0)]),
    row("symlinkat", 266, 36, MakeSymlink, [at(1, 2), Text(0)]),
    row("rename", 82, NONE, Rename(None), [path(0), path(1)]),
    row("renameat", 264, 38, Rename(None), [at(0, 1), at(2, 3)]),
    row("renameat2", 316, 276, Rename(Some(4)), [at(0, 1), at(2, 3)]),
    row("link", 86, NONE, Link(Never), [path(0), path(1)]),
    row("linkat", 265, 37, Link(if_follow(4)), [at(0, 1), at(2, 3)]),
    row("unlink", 87, NONE, Remove, [path(0), Unused]),
    row("rmdir", 84, NONE, Remove, [path(0), Unused]),
    row("unlinkat", 263, 35, Remove, [at(0, 1), Unused]),
    row("truncate", 76, 45, Alter(Content, Always), [path(0), Unused]),
    row("ftruncate", 77, 46, Alter(Content, Always), [Descriptor(0), Unused]),
    row("chmod", 90, NONE, Alter(Attributes, Always), [path(0), Unused]),
    row("fchmod", 91, 52, Alter(Attributes, Always), [Descriptor(0), Unused]),
    row("fchmodat", 268, 53, Alter(Attributes, Always), [at(0, 1), Unused]),
    row("fchmodat2", 452, 452, Alter(Attributes, unless_nofollow(3)), [at(0, 1), Unused]),
    row("chown", 92, NONE, Alter(Attributes, Always), [path(0), Unused]),
    row("fchown", 93, 55, Alter(Attributes, Always), [Descriptor(0), Unused]),
    row("lchown", 94, NONE, Alter(Attributes, Never), [path(0), Unused]),
    row("fchownat", 260, 54, Alter(Attributes, unless_nofollow(4)), [at(0, 1), Unused]),
    row("setxattr", 188, 5, Alter(Attributes, Always), [path(0), Unused]),
    row("lsetxattr", 189, 6, Alter(Attributes, Never), [path(0), Unused]),
    row("fsetxattr", 190, 7, Alter(Attributes, Always), [Descriptor(0), Unused]),
    row("setxattrat", 463, 463, Alter(Attributes, unless_nofollow(2)), [at(0, 1), Unused]),
    row("removexattr", 197, 14, Alter(Attributes, Always), [path(0), Unused]),
    row("lremovexattr", 198, 15, Alter(Attributes, Never), [path(0), Unused]),
    row("fremovexattr", 199, 16, Alter(Attributes, Always), [Descriptor(0), Unused]),
    row("removexattrat", 466, 466, Alter(Attributes, unless_nofollow(2)), [at(0, 1), Unused]),
    row("file_setattr", 469, 469, Alter(Attributes, unless_nofollow(4)), [at(0, 1), Unused]),
    row("utime", 132, NONE, Alter(Dates, Always), [path(0), Unused]),
    row("utimes", 235, NONE, Alter(Dates, Always), [path(0), Unused]),
    row("futimesat", 261, NONE, Alter(Dates, Always), [at(0, 1), Unused]),
    row("utimensat", 280, 88, Alter(Dates, unless_nofollow(3)), [at(0, 1), Unused]),
    row("connect", 42, 203, Connect, [Address(1, 2), Unused]),
    row("sendto", 44, 206, Connect, [Address(4, 5), Unused]),
    row("sendmsg", 46, 211, Connect, [Messages(1, None), Unused]),
    row("sendmmsg", 307, 269, Connect, [Messages(1, Some(2)), Unused]),
    row("bind", 49, 200, Bind, [Address(1, 2), Unused]),
    row("listen", 50, 201, Bind, [Unused, Unused]),
    row("read", 0, 63, Read, [Source(0), Unused]),
    row("pread64", 17, 67, Read, [Source(0), Unused]),
    row("readv", 19, 65, Read, [Source(0), Unused]),
    row("preadv", 295, 69, Read, [Source(0), Unused]),
    row("preadv2", 327, 286, Read, [Source(0), Unused]),
    row("recvfrom", 45, 207, Read, [Source(0), Unused]),
    row("recvmsg", 47, 212, Read, [Source(0), Unused]),
    row("recvmmsg", 299, 243, Read, [Source(0), Unused]),
    row("sendfile", 40, 71, Read, [Source(1), Unused]),
    row("splice", 275, 76, Read, [Source(0), Unused]),
    row("tee", 276, 77, Read, [Source(0), Unused]),
    row("copy_file_range", 326, 285, Read, [Source(0), Unused]),
    row("mmap", 9, 222, Read, [Source(4), Unused]),
    row("chroot", 161, 51, ChangeRoot, [Unused, Unused]),
    row("pivot_root", 155, 41, ChangeRoot, [Unused, Unused]),
    row("mount", 165, 40, ChangeRoot, [Unused, Unused]),
    row("umount2", 166, 39, ChangeRoot, [Unused, Unused]),
    row("move_mount", 429, 429, ChangeRoot, [Unused, Unused]),
    row("setns", 308, 268, JoinNamespace, [Unused, Unused]),
    row("io_uring_setup", 425, 425, SetUpRing, [Unused, Unused]),
    row("io_uring_enter", 426, 426, EnterRing, [Unused, Unused]),
    row("ptrace", 101, 117, Ptrace, [Unused, Unused]),
    row("clone", 56, 220, CloneUntraced, [Unused, Unused]),
];

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::fs;

    use super::*;

    fn numbers_in(header: &str) -> HashMap<String, u16> {
        let text = fs::read_to_string(header).expect("the kernel's headers are installed");
        let definition = |line: &str| {
            let mut words = line.strip_prefix("#define __NR")?.split_whitespace();
            let name = words.next()?.trim_start_matches("3264").strip_prefix('_')?;
            Some((name.replace("newfstatat", "fstatat"), words.next()?.parse().ok()?))
        };
        text.lines().filter_map(definition).collect()
    }

    fn assert_agrees(header: &str, number: fn(&Syscall) -> u16) {
        let known = numbers_in(header);
        for syscall in TABLE {
            match known.get(&syscall.name.replace("newfstatat", "fstatat")) {
                Some(&expected) => assert_eq!(number(syscall), expected, "{}", syscall.name),
                // Calls newer than the header have the same number everywhere.
                None if syscall.x86_64 > 424 => assert_eq!(syscall.x86_64, syscall.arm64),
                None => assert_eq!(number(syscall), NONE, "{}", syscall.name),
            }
        }
    }

    #[test]
    fn arm64_numbers_match_the_kernel_headers() {
        assert_agrees("/usr/include/asm-generic/unistd.h", |syscall| syscall.arm64);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn x86_64_numbers_match_the_kernel_headers() {
        let places = ["/usr/include/x86_64-linux-gnu/asm", "/usr/include/asm"];
        let header = places.map(|folder| format!("{folder}/unistd_64.h"));
        let header = header.iter().find(|path| fs::exists(path).unwrap()).unwrap();
        assert_agrees(header, |syscall| syscall.x86_64);
    }
}

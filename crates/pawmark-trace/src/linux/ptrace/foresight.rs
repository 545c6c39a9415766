//! Spares a call its second stop when the supervisor can see that the file is there.
//!
//! If the call then fails after all, the file is reported as used when it was not, which at worst
//! runs a test needlessly. Absence is never foreseen: a file that appeared meanwhile would be missed.

use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};

use crate::linux::record::{Draft, PATH_MAX, Part, fact, part};
use crate::linux::table::{Meaning, OpenFlags};

const PLAIN_READ: i32 = libc::O_CLOEXEC
    | libc::O_DIRECTORY
    | libc::O_LARGEFILE
    | libc::O_NOCTTY
    | libc::O_NOFOLLOW
    | libc::O_NONBLOCK;
const READABLE_BY_ALL: u32 = 0o444;

/// Completes the draft as a success, if that can be foreseen.
pub fn complete(meaning: Meaning, draft: &mut Draft) -> Option<()> {
    let flags = match meaning {
        Meaning::Look(..) => return find(draft).map(drop),
        Meaning::Open(OpenFlags::Argument(flags)) => {
            draft.header.arguments[usize::from(flags)] as i32
        }
        _ => return None,
    };
    if flags & !PLAIN_READ != 0 {
        return None;
    }
    let (path, file) = find(draft)?;
    let mode = mode_of(&file).filter(|mode| mode & READABLE_BY_ALL == READABLE_BY_ALL)?;
    match mode & libc::S_IFMT {
        libc::S_IFDIR => draft.header.facts |= fact::FOLDER,
        libc::S_IFREG if flags & libc::O_DIRECTORY == 0 => {}
        _ => return None,
    }
    draft.parts[part::OUTCOME] = Part::Present(normalised(&path));
    Some(())
}

/// Refuses links, which can lead elsewhere in another process, and look-ups that could block.
fn find(draft: &Draft) -> Option<(Vec<u8>, OwnedFd)> {
    let path = match (&draft.parts[part::BASE], &draft.parts[part::NAME]) {
        (_, Part::Present(name)) if name.starts_with(b"/") => name.clone(),
        (Part::Present(base), Part::Present(name)) if !name.is_empty() => {
            [base, &b"/"[..], name].concat()
        }
        _ => return None,
    };
    if path.len() >= PATH_MAX - 1 {
        return None;
    }
    let cached = ResolveFlag::from_bits_retain(libc::RESOLVE_CACHED);
    let how =
        OpenHow::new().flags(OFlag::O_PATH).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS | cached);
    let file = openat2(AT_FDCWD, &path[..], how).ok()?;
    Some((path, file))
}

fn mode_of(file: &OwnedFd) -> Option<u32> {
    let flags = libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC;
    // SAFETY: zeroes are a valid `statx`, and the call writes one.
    unsafe {
        let mut status: libc::statx = mem::zeroed();
        let wanted = libc::STATX_TYPE | libc::STATX_MODE;
        let result = libc::statx(file.as_raw_fd(), c"".as_ptr(), flags, wanted, &mut status);
        (result == 0).then_some(status.stx_mode.into())
    }
}

/// Exact, because the path holds no links.
fn normalised(path: &[u8]) -> Vec<u8> {
    let mut components = Vec::new();
    for component in path.split(|&byte| byte == b'/') {
        match component {
            b"" | b"." => {}
            b".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    [&b"/"[..], &components.join(&b'/')].concat()
}

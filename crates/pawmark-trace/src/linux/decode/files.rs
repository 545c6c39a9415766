//! What file syscalls mean.

use pawmark_core::event::{Action, Created, Found, LookupKind, Loss, OpenMode, RawPath};

use super::{Emit, NoPath, path_of};
use crate::linux::record::{Part, Record, fact, part};
use crate::linux::table::{Meaning, OpenFlags};

pub(super) fn decode(meaning: Meaning, record: &Record, emit: Emit) -> Result<(), NoPath> {
    let arguments = &record.header.arguments;
    let error = record.error();
    let path = || path_of(record, 0);
    let action = match meaning {
        Meaning::Open(flags) => open(flags, record, emit)?,
        Meaning::Look(kind, follow) => {
            let found = match (kind, error) {
                (LookupKind::ReadLink, libc::EINVAL) => Found::Yes,
                _ => found(error),
            };
            Action::Lookup { path: path()?, follow: follow.holds(arguments), kind, found }
        }
        Meaning::ChangeFolder => examined(path()?, true, found_as_folder(error)),
        Meaning::List => Action::List { path: path()? },

        Meaning::MakeFolder | Meaning::MakeNode | Meaning::MakeSymlink if error != 0 => {
            examined(not_made(path()?, error, emit), false, found(error))
        }
        Meaning::MakeFolder => Action::Create { path: path()?, kind: Created::Folder },
        Meaning::MakeNode => Action::Create { path: path()?, kind: Created::Node },
        Meaning::MakeSymlink => {
            let target = record.parts[part::SECOND_NAME].present().ok_or(NoPath::Unreadable)?;
            Action::Create { path: path()?, kind: Created::Symlink { target: target.to_vec() } }
        }

        Meaning::Rename(_) if error == libc::ENOTEMPTY => {
            emit(examined(path()?, false, Found::Yes));
            crate::full_folder(path_of(record, 1)?)
        }
        Meaning::Rename(_) | Meaning::Link(_) if error != 0 => {
            let follow = matches!(meaning, Meaning::Link(follow) if follow.holds(arguments));
            emit(examined(path()?, follow, Found::Unsure));
            examined(not_made(path_of(record, 1)?, error, emit), false, Found::Unsure)
        }
        Meaning::Rename(flags) => {
            let flags = flags.map_or(0, |position| arguments[usize::from(position)] as u32);
            let exchange = flags & libc::RENAME_EXCHANGE != 0;
            Action::Rename { from: path()?, to: path_of(record, 1)?, exchange }
        }
        Meaning::Link(follow) => match (path(), path_of(record, 1)?) {
            (Err(NoPath::Nameless), path) => Action::Create { path, kind: Created::Node },
            (from, to) => {
                let from = from?;
                if follow.holds(arguments) {
                    emit(examined(from.clone(), true, Found::Yes));
                }
                Action::Link { from, to }
            }
        },

        Meaning::Remove if error == libc::ENOTEMPTY => crate::full_folder(path()?),
        Meaning::Remove if error != 0 => examined(path()?, false, found_as_folder(error)),
        Meaning::Remove => Action::Remove { path: path()? },
        Meaning::Alter(_, follow) if error != 0 => {
            examined(path()?, follow.holds(arguments), found(error))
        }
        Meaning::Alter(what, follow) => {
            Action::Alter { path: path()?, follow: follow.holds(arguments), what }
        }

        Meaning::ChangeRoot if error == 0 => Action::Lost(Loss::OtherRoot),
        Meaning::JoinNamespace if error == 0 && may_join_mounts(arguments[1] as i32) => {
            Action::Lost(Loss::OtherRoot)
        }
        _ => return Ok(()),
    };
    emit(action);
    Ok(())
}

fn open(flags: OpenFlags, record: &Record, emit: Emit) -> Result<Action, NoPath> {
    let flags = match flags {
        OpenFlags::Argument(position) => record.header.arguments[usize::from(position)] as i32,
        OpenFlags::Creat => libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC,
        OpenFlags::How => {
            let how = record.parts[part::SECOND_NAME].present().ok_or(NoPath::Unreadable)?;
            let [flags, _mode, resolve]: [u64; 3] =
                bytemuck::try_pod_read_unaligned(how).map_err(|_| NoPath::Unreadable)?;
            if resolve & libc::RESOLVE_IN_ROOT != 0 {
                emit(Action::Lost(Loss::OtherRoot));
            }
            flags as i32
        }
    };
    let has = |wanted| flags & wanted == wanted;
    let error = record.error();
    let opened = record.parts[part::OUTCOME].present();
    let path = match (record.parts[part::NAME], opened) {
        // An open by handle has no name but the kernel's.
        (Part::Absent, Some(opened)) => opened.to_vec(),
        (Part::Absent, None) if error == 0 => return Err(NoPath::Unreadable),
        _ => path_of(record, 0)?,
    };

    if error != 0 || has(libc::O_PATH) || has(libc::O_TMPFILE) {
        let shows_kind_only = has(libc::O_PATH) || has(libc::O_TMPFILE);
        return Ok(Action::Lookup {
            path: if has(libc::O_CREAT) { not_made(path, error, emit) } else { path },
            follow: !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL),
            kind: if shows_kind_only { LookupKind::Other } else { LookupKind::Open },
            found: if has(libc::O_DIRECTORY) { found_as_folder(error) } else { found(error) },
        });
    }
    let access = flags & libc::O_ACCMODE;
    let mode = OpenMode {
        read: access != libc::O_WRONLY,
        write: access != libc::O_RDONLY,
        created: has(libc::O_CREAT | libc::O_EXCL)
            || has(libc::O_CREAT) && record.has(fact::CREATED),
        truncated: has(libc::O_TRUNC),
        folder: record.has(fact::FOLDER),
    };
    let resolved = opened.filter(|opened| *opened != path).map(<[u8]>::to_vec);
    Ok(Action::Open { path, resolved, mode })
}

fn not_made(path: RawPath, error: i32, emit: Emit) -> RawPath {
    if matches!(error, libc::ENOENT | libc::ENOTDIR | libc::EACCES) {
        emit(crate::folder_of(&path));
    }
    path
}

pub(super) fn examined(path: RawPath, follow: bool, found: Found) -> Action {
    Action::Lookup { path, follow, kind: LookupKind::Other, found }
}

pub(super) fn found(error: i32) -> Found {
    match error {
        0 | libc::EEXIST => Found::Yes,
        libc::ENOENT | libc::ENOTDIR => Found::No,
        _ => Found::Unsure,
    }
}

/// A call that wants a folder also gives `ENOTDIR` for a file that is there.
fn found_as_folder(error: i32) -> Found {
    if error == libc::ENOTDIR { Found::Unsure } else { found(error) }
}

/// Zero accepts a namespace of any type.
fn may_join_mounts(types: i32) -> bool {
    types == 0 || types & libc::CLONE_NEWNS != 0
}

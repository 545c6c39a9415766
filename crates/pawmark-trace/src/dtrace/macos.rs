//! What the lines of `macos.d` mean. The numbers are XNU's.

use pawmark_core::event::{
    Action, Altered, Connection, Created, Found, LookupKind, Loss, MARKER_PREFIX, OpenMode, RawPath,
};
use pawmark_core::path::join;
use pawmark_system::paths::as_path;

use super::line::Line;
use super::process::{Handle, Process, Processes, head_of};
use super::reader::{Emit, Flaw};
use super::sockets::{self, Dialect};

const ENOENT: i64 = 2;
const EEXIST: i64 = 17;
const ENOTDIR: i64 = 20;
const EINVAL: i64 = 22;
const ENOTEMPTY: i64 = 66;
/// ERESTART, no error, EINTR, EINPROGRESS, EALREADY and EISCONN.
const CONNECTING: [i64; 6] = [-1, 0, 4, 36, 37, 56];

const CURRENT_FOLDER: i32 = -2;
const O_CREAT: i64 = 0x200;
const O_TRUNC: i64 = 0x400;
const O_EXCL: i64 = 0x800;
const O_DIRECTORY: i64 = 0x10_0000;
const AT_SYMLINK_NOFOLLOW: i64 = 0x20;
const RENAME_SWAP: i64 = 2;
const F_DUPFD: [i64; 2] = [0, 67];

/// Firmlinks show this volume's folders in the root.
const DATA_VOLUME: &[u8] = b"/System/Volumes/Data";

/// The system's libraries are mapped from a cache that no program opens, so this stands for them.
const SYSTEM_VERSION: &[u8] = b"/System/Library/CoreServices/SystemVersion.plist";

const SOCKETS: Dialect = Dialect {
    // The first byte is the length.
    family: |bytes| bytes[1].into(),
    inet6: 30,
    local: &[0, 17, 32],
    path: |process, name| locate(process, CURRENT_FOLDER.into(), name),
    result: |error| match error {
        ENOENT | ENOTDIR => Connection::Missing,
        _ if CONNECTING.contains(&error) => Connection::Made,
        _ => Connection::Refused,
    },
};

pub fn interpret(processes: &mut Processes, line: &Line, emit: Emit) -> Result<(), Flaw> {
    let process = processes.entry(line.process).or_default();
    match (line.word, &line.numbers[..], &line.names[..]) {
        ("spawn", &[child], []) => {
            let copy = process.clone();
            processes.insert(child as u32, copy);
            emit(Action::Spawn { child: child as u32 });
        }
        ("program", &[id], [name]) => {
            processes.entry(id as u32).or_default().program = Some(name.clone());
        }
        ("failed", &[id, error], []) => {
            let target = processes.entry(id as u32).or_default();
            // A spawn may have changed the folder before it failed.
            let is_placed = |name: &Vec<u8>| id as u32 == line.process || name.starts_with(b"/");
            let name = target.program.take().filter(is_placed).ok_or(Flaw::Unreadable)?;
            let path = locate(target, CURRENT_FOLDER.into(), &name)?;
            // The exec also fails if an interpreter is missing.
            let interpreter = interpreter_of(target, &path)?;
            let found = if interpreter.is_some() { Found::Unsure } else { found(error) };
            for path in [path].into_iter().chain(interpreter) {
                emit(Action::Lookup { path, follow: true, kind: LookupKind::Open, found });
            }
        }
        ("within", [], [name]) => process.lineage.push(name.clone()),
        ("mounted", [], [mount]) => {
            let top: &[u8] = if mount == DATA_VOLUME { b"/" } else { mount };
            let names = process.lineage.drain(..);
            let folder = names.rfold(top.to_vec(), |folder, name| join(&folder, &name));
            process.folder = (!mount.is_empty()).then_some(folder);
        }
        ("executed", [], []) => {
            process.handles.clear();
            let name = process.program.take().ok_or(Flaw::Unreadable)?;
            let path = locate(process, CURRENT_FOLDER.into(), &name)?;
            let interpreters = interpreter_of(process, &path)?.into_iter();
            let interpreters = interpreters.chain([SYSTEM_VERSION.into()]).collect();
            emit(Action::Exec { path, interpreters });
        }
        (_, &[error, result, made, a, b, c, d, e], [first, second]) => {
            let (arguments, names) = ([a, b, c, d, e], [&first[..], &second[..]]);
            let word = line.word.trim_end_matches("_nocancel").trim_end_matches("_extended");
            let word = if line.word == "access_extended" { line.word } else { word };
            let has_made = made != 0;
            Call { process, error, result, has_made, arguments, names }.interpret(word, emit)?;
        }
        (word, ..) => match word.trim_end_matches("_nocancel") {
            "connect" | "connectx" | "sendto" | "sendmsg" | "bind" | "getsockname" => {
                sockets::interpret(&SOCKETS, process, line, emit)?;
            }
            _ => return Err(Flaw::Garbled),
        },
    }
    Ok(())
}

/// An interpreter cannot be a script itself here.
fn interpreter_of(process: &Process, program: &[u8]) -> Result<Option<RawPath>, Flaw> {
    let head = head_of(program);
    let name = head.strip_prefix(b"#!").and_then(crate::interpreter_in);
    name.map(|name| locate(process, CURRENT_FOLDER.into(), &name)).transpose()
}

fn locate(process: &Process, base: i64, name: &[u8]) -> Result<RawPath, Flaw> {
    let folder = match (name, base as i32) {
        ([b'/', ..], _) => return Ok(name.into()),
        (_, CURRENT_FOLDER) => process.folder.as_ref().ok_or(Flaw::Unreadable)?,
        (_, descriptor) => process.path_of(descriptor.into())?,
    };
    Ok(join(folder, name))
}

/// Cloning a folder reads all that is beneath it, and a source that is gone may have been one.
fn plain(source: RawPath) -> Result<RawPath, Flaw> {
    if as_path(&source).is_file() { Ok(source) } else { Err(Flaw::Unreadable) }
}

fn found(error: i64) -> Found {
    match error {
        0 | EEXIST => Found::Yes,
        ENOENT => Found::No,
        _ => Found::Unsure,
    }
}

struct Call<'line> {
    process: &'line mut Process,
    error: i64,
    result: i64,
    has_made: bool,
    arguments: [i64; 5],
    names: [&'line [u8]; 2],
}

impl Call<'_> {
    fn interpret(mut self, word: &str, emit: Emit) -> Result<(), Flaw> {
        if let Some(payload) = self.names[0].strip_prefix(MARKER_PREFIX) {
            emit(Action::Marker { payload: payload.into() });
            return Ok(());
        }
        let ([a, b, c, d, e], here) = (self.arguments, i64::from(CURRENT_FOLDER));
        let (stat, other) = (LookupKind::Stat, LookupKind::Other);
        let descriptor = i64::from(a as i32);
        let action = match word {
            "open" | "open_dprotected_np" => self.open(here, b, emit)?,
            "openat" | "openat_dprotected_np" => self.open(a, c, emit)?,
            "guarded_open_np" | "guarded_open_dprotected_np" => self.open(here, d, emit)?,
            // These follow links unless an option says otherwise, and following only adds inputs.
            "stat" | "stat64" | "getattrlist" | "getxattr" | "listxattr" => {
                self.look(here, true, stat)?
            }
            "lstat" | "lstat64" => self.look(here, false, stat)?,
            "fstatat" | "fstatat64" => self.look(a, d & AT_SYMLINK_NOFOLLOW == 0, stat)?,
            "getattrlistat" => self.look(a, true, stat)?,
            "access" => self.look(here, true, LookupKind::Access)?,
            "faccessat" => self.look(a, true, LookupKind::Access)?,
            "readlink" => self.look(here, false, LookupKind::ReadLink)?,
            "readlinkat" => self.look(a, false, LookupKind::ReadLink)?,
            "chdir" | "pathconf" | "statfs" | "statfs64" => self.look(here, true, other)?,
            "mkdir" => self.make(here, 0, Created::Folder, emit)?,
            "mkdirat" => self.make(a, 0, Created::Folder, emit)?,
            "mkfifo" | "mknod" => self.make(here, 0, Created::Node, emit)?,
            "mkfifoat" | "mknodat" => self.make(a, 0, Created::Node, emit)?,
            "symlink" | "symlinkat" => {
                let link = Created::Symlink { target: self.names[0].into() };
                self.make(if word == "symlink" { here } else { b }, 1, link, emit)?
            }
            "link" | "linkat" | "clonefileat" => {
                let (from, to) = if word == "link" { (here, here) } else { (a, c) };
                let (path, found) = (plain(self.path(from, 0)?)?, Found::Unsure);
                emit(Action::Lookup { path, follow: true, kind: stat, found });
                self.make(to, 1, Created::Node, emit)?
            }
            "fclonefileat" => {
                plain(self.process.path_of(descriptor)?.clone())?;
                self.make(b, 0, Created::Node, emit)?
            }
            "rename" => self.rename(here, here, 0, emit)?,
            "renameat" => self.rename(a, c, 0, emit)?,
            "renameatx_np" => self.rename(a, c, e, emit)?,
            "unlink" | "rmdir" | "delete" => self.change(here, None)?,
            "unlinkat" => self.change(a, None)?,
            "truncate" => self.change(here, Some(Altered::Content))?,
            "utimes" => self.change(here, Some(Altered::Dates))?,
            "chmod" | "chown" | "lchown" | "chflags" | "setattrlist" | "setxattr"
            | "removexattr" => self.change(here, Some(Altered::Attributes))?,
            "fchmodat" | "fchownat" | "setattrlistat" => {
                self.change(a, Some(Altered::Attributes))?
            }
            "getdirentries" | "getdirentries64" | "getdirentriesattr" | "getattrlistbulk" => {
                Action::List { path: self.process.path_of(descriptor)?.clone() }
            }
            "dup" | "dup2" | "fcntl" if self.error != 0 => return Ok(()),
            "fcntl" if !F_DUPFD.contains(&i64::from(b as i32)) => return Err(Flaw::Unreadable),
            "dup" | "dup2" | "fcntl" => {
                match self.process.handles.get(&descriptor).cloned() {
                    Some(handle) => self.process.handles.insert(self.result, handle),
                    None => self.process.handles.remove(&self.result),
                };
                return Ok(());
            }
            "chroot" | "mount" | "unmount" | "__pthread_chdir" | "__pthread_fchdir" => {
                Action::Lost(Loss::OtherRoot)
            }
            "openbyid_np" | "access_extended" | "copyfile" | "exchangedata" | "searchfs" => {
                return Err(Flaw::Unreadable);
            }
            "sendmsg_x" | "__channel_open" => sockets::unknown_peer(descriptor),
            _ => return Err(Flaw::Garbled),
        };
        emit(action);
        Ok(())
    }

    fn path(&self, base: i64, name: usize) -> Result<RawPath, Flaw> {
        locate(self.process, base, self.names[name])
    }

    fn look(&self, base: i64, follow: bool, kind: LookupKind) -> Result<Action, Flaw> {
        let found = match (kind, self.error) {
            _ if self.names[0].is_empty() => Found::Unsure,
            (LookupKind::ReadLink, EINVAL) => Found::Yes,
            (_, error) => found(error),
        };
        Ok(Action::Lookup { path: self.path(base, 0)?, follow, kind, found })
    }

    fn open(&mut self, base: i64, flags: i64, emit: Emit) -> Result<Action, Flaw> {
        let has = |wanted| flags & wanted == wanted;
        if self.error != 0 {
            if has(O_CREAT) {
                emit(crate::folder_of(&self.path(base, 0)?));
            }
            return self.look(base, true, LookupKind::Open);
        }
        self.process.handles.remove(&self.result);
        let path = self.path(base, 0)?;
        let handle = Handle::File { path: path.clone(), is_inheritable: true };
        self.process.handles.insert(self.result, handle);
        let mode = OpenMode {
            read: flags & 3 != 1,
            write: flags & 3 != 0,
            created: has(O_CREAT | O_EXCL) || has(O_CREAT) && self.has_made,
            truncated: has(O_TRUNC),
            folder: has(O_DIRECTORY),
        };
        Ok(Action::Open { path, resolved: None, mode })
    }

    fn make(&self, base: i64, name: usize, kind: Created, emit: Emit) -> Result<Action, Flaw> {
        let path = self.path(base, name)?;
        if self.error == 0 {
            return Ok(Action::Create { path, kind });
        }
        emit(crate::folder_of(&path));
        Ok(Action::Lookup {
            path,
            follow: false,
            kind: LookupKind::Other,
            found: found(self.error),
        })
    }

    fn rename(&self, from: i64, to: i64, flags: i64, emit: Emit) -> Result<Action, Flaw> {
        let (from, to) = (self.path(from, 0)?, self.path(to, 1)?);
        if self.error == 0 {
            return Ok(Action::Rename { from, to, exchange: flags & RENAME_SWAP != 0 });
        }
        let (follow, kind, found) = (false, LookupKind::Other, Found::Unsure);
        emit(Action::Lookup { path: from, follow, kind, found });
        if self.error == ENOTEMPTY {
            return Ok(crate::full_folder(to));
        }
        emit(crate::folder_of(&to));
        Ok(Action::Lookup { path: to, follow, kind, found })
    }

    /// Without `what`, a removal.
    fn change(&self, base: i64, what: Option<Altered>) -> Result<Action, Flaw> {
        let path = self.path(base, 0)?;
        match what {
            None if self.error == ENOTEMPTY => Ok(crate::full_folder(path)),
            _ if self.error != 0 => self.look(base, what.is_some(), LookupKind::Other),
            Some(what) => Ok(Action::Alter { path, follow: true, what }),
            None => Ok(Action::Remove { path }),
        }
    }
}

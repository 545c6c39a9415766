//! Fills records from a stopped tracee, with the same parts that the eBPF probes send.

use std::ffi::{CString, OsStr};
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use nix::sys::statvfs::{FsFlags, statvfs};
use pawmark_core::event::MARKER_PREFIX;

use super::tracee::{Tracee, field, identity, name_behind};
use super::{foresight, sockets};
use crate::linux::decode::program::{self, Program};
use crate::linux::record::{Draft, PATH_MAX, Part, fact, kind, part};
use crate::linux::table::{self, Meaning, OpenFlags, Operand, Position, Syscall};

const IORING_SETUP_SQPOLL: u8 = 2;

/// A syscall that has been entered.
pub struct Call {
    pub syscall: &'static Syscall,
    /// One for each address of a send, and otherwise at most one.
    pub drafts: Vec<Draft>,
    /// The file that an exec named.
    program: Option<(u64, u64)>,
    is_foreseen: bool,
}

impl Call {
    pub fn enter(
        tracee: Tracee,
        number: u16,
        syscall: &'static Syscall,
        arguments: [u64; 6],
    ) -> Self {
        let mut draft = tracee.draft(kind::CALL);
        draft.header.syscall = number;
        draft.header.arguments = arguments;
        let mut call = Call { syscall, drafts: Vec::new(), program: None, is_foreseen: false };
        if let Operand::Messages(messages, count) = syscall.operands[0] {
            let count = count.map_or(1, |count| argument(&draft, count) as u32);
            call.drafts = addressed_messages(tracee, &draft, argument(&draft, messages), count);
        } else if (0..2).all(|index| add_operand(tracee, syscall, index, &mut draft)) {
            match syscall.meaning {
                Meaning::Open(flags) if will_create(tracee, syscall, flags, &draft) => {
                    draft.header.facts |= fact::CREATED;
                }
                Meaning::Exec => {
                    call.program = metadata(tracee, syscall, &draft).and_then(identity)
                }
                _ if is_marker(syscall, &draft) => {}
                meaning => call.is_foreseen = foresight::complete(meaning, &mut draft).is_some(),
            }
            call.drafts.push(draft);
        }
        if syscall.meaning == Meaning::Connect {
            for draft in &mut call.drafts {
                sockets::describe(tracee, arguments[0] as i32, draft);
            }
        }
        call
    }

    pub fn is_marker(&self) -> bool {
        self.drafts.first().is_some_and(|draft| is_marker(self.syscall, draft))
    }

    /// Whether the result matters enough to stop the tracee a second time.
    pub fn needs_result(&self) -> bool {
        let is_settled = self.is_foreseen || self.syscall.meaning == Meaning::List;
        !(is_settled || self.drafts.is_empty() || self.is_marker())
    }

    pub fn finish(mut self, tracee: Tracee, result: i64) -> Vec<Draft> {
        for draft in &mut self.drafts {
            draft.header.result = result;
            match self.syscall.meaning {
                Meaning::Open(_) if result >= 0 => {
                    let link = tracee.link(result as i32);
                    draft.parts[part::OUTCOME] = name_behind(&link, false);
                    if fs::metadata(&link).is_ok_and(|opened| opened.is_dir()) {
                        draft.header.facts |= fact::FOLDER;
                    }
                }
                Meaning::Bind if result == 0 => {
                    let address = sockets::local_address(tracee, argument(draft, 0) as i32);
                    draft.parts[part::OUTCOME] = address.map_or(Part::Absent, Part::Present);
                }
                _ => {}
            }
        }
        self.drafts
    }

    /// The records of an exec that succeeded.
    pub fn finish_exec(mut self, tracee: Tracee) -> Vec<Draft> {
        let mut exec = tracee.draft(kind::EXEC);
        exec.header.result = tracee.thread.into();
        let Some(mut entry) = self.drafts.pop() else { return vec![exec] };
        (entry.header.kind, entry.header.thread) = (kind::ENTRY, tracee.thread);

        let image = tracee.entry("exe");
        exec.parts[part::BASE] = name_behind(&tracee.link(libc::AT_FDCWD), true);
        exec.parts[part::NAME] = kernel_name(self.syscall, &entry);
        exec.parts[part::IMAGE] = name_behind(&image, false);
        if identity(fs::metadata(&image)) != self.program {
            let arguments = fs::read(tracee.entry("cmdline"));
            exec.parts[part::ARGUMENTS] = arguments.map_or(Part::Unreadable, |mut arguments| {
                arguments.truncate(PATH_MAX);
                Part::Present(arguments)
            });
        }
        exec.parts[part::OUTCOME] = match program::read(image.as_bytes()) {
            Some(Program::Elf { loader }) => loader.map_or(Part::Absent, Part::Present),
            _ => Part::Unreadable,
        };

        // A program that may be run but not read hides its folder in /proc.
        let named = [part::BASE, part::NAME].map(|part| entry.parts[part].borrowed().present());
        let withheld = match (exec.parts[part::IMAGE].borrowed(), named) {
            (Part::Present(path), _) | (_, [_, Some(path @ [b'/', ..])]) => Some(path.to_vec()),
            (_, [Some(base), Some(name)]) => Some([base, b"/", name].concat()),
            _ => None,
        };
        let withheld = withheld.filter(|path| lacks_privileges_of(tracee, path) == Some(true));
        let withheld = withheld.map(|path| {
            let mut draft = tracee.draft(kind::PRIVILEGES_WITHHELD);
            draft.parts[part::BASE] = Part::Present(path);
            draft
        });
        let through_descriptor = base_of(self.syscall.operands[0], &entry) != libc::AT_FDCWD;
        through_descriptor.then_some(entry).into_iter().chain([exec]).chain(withheld).collect()
    }
}

fn is_marker(syscall: &Syscall, draft: &Draft) -> bool {
    matches!(syscall.operands[0], Operand::Path { .. })
        && matches!(&draft.parts[part::NAME], Part::Present(name) if name.starts_with(MARKER_PREFIX))
}

fn argument(draft: &Draft, position: Position) -> u64 {
    draft.header.arguments[usize::from(position)]
}

fn base_of(operand: Operand, draft: &Draft) -> i32 {
    match operand {
        Operand::Path { base: Some(base), .. } | Operand::Descriptor(base) => {
            argument(draft, base) as i32
        }
        _ => libc::AT_FDCWD,
    }
}

/// Returns whether the call is still worth reporting.
fn add_operand(tracee: Tracee, syscall: &Syscall, index: usize, draft: &mut Draft) -> bool {
    let operand = syscall.operands[index];
    let base =
        |even_if_removed| name_behind(&tracee.link(base_of(operand, draft)), even_if_removed);
    let (base, name) = match operand {
        Operand::Path { name, .. } => match tracee.text(argument(draft, name)) {
            Part::Present(name) if name.is_empty() && syscall.needs_name() => return false,
            Part::Present(name) if !name.starts_with(b"/") => {
                (base(!name.is_empty()), Part::Present(name))
            }
            name => (Part::Absent, name),
        },
        Operand::Descriptor(_) => (base(false), Part::Present(Vec::new())),
        Operand::Text(text) => (Part::Absent, tracee.text(argument(draft, text))),
        Operand::OpenHow(how) => {
            (Part::Absent, tracee.bytes(argument(draft, how), size_of::<libc::open_how>()))
        }
        Operand::Address(address, _) if argument(draft, address) == 0 => return false,
        Operand::Address(address, length) => {
            socket_address(tracee, argument(draft, address), argument(draft, length) as u32)
        }
        Operand::Unused | Operand::Messages(..) | Operand::Source(_) => return true,
    };
    (draft.parts[2 * index], draft.parts[2 * index + 1]) = (base, name);
    true
}

/// The address, after the folder that it may be relative to.
fn socket_address(tracee: Tracee, address: u64, length: u32) -> (Part<Vec<u8>>, Part<Vec<u8>>) {
    let length = (length as usize).min(size_of::<libc::sockaddr_storage>());
    (name_behind(&tracee.link(libc::AT_FDCWD), true), tracee.bytes(address, length))
}

fn addressed_messages(tracee: Tracee, call: &Draft, messages: u64, count: u32) -> Vec<Draft> {
    let addressed = |index: u32| {
        let message = messages.wrapping_add(u64::from(index) * size_of::<libc::mmsghdr>() as u64);
        let name = tracee.bytes(message, 16).present();
        let parts = match name.map(|name| bytemuck::pod_read_unaligned::<[u64; 2]>(&name)) {
            Some([address, length]) if address == 0 || length as u32 == 0 => return None,
            Some([address, length]) => socket_address(tracee, address, length as u32),
            None => (Part::Absent, Part::Unreadable),
        };
        let mut draft = call.clone();
        (draft.parts[part::BASE], draft.parts[part::NAME]) = parts;
        Some(draft)
    };
    (0..count.min(libc::UIO_MAXIOV as u32)).filter_map(addressed).collect()
}

/// The state of the file that the call's first operand names.
fn metadata(
    tracee: Tracee,
    syscall: &Syscall,
    draft: &Draft,
) -> Option<std::io::Result<fs::Metadata>> {
    let name = draft.parts[part::NAME].borrowed().present()?;
    let base = base_of(syscall.operands[0], draft);
    Some(fs::metadata(tracee.reach(base, name)).or_else(|error| {
        // The way through /proc can push a relative name past PATH_MAX.
        if error.raw_os_error() != Some(libc::ENAMETOOLONG) {
            return Err(error);
        }
        std::env::set_current_dir(tracee.link(base))?;
        let metadata = fs::metadata(OsStr::from_bytes(name));
        std::env::set_current_dir("/").and(metadata)
    }))
}

fn will_create(tracee: Tracee, syscall: &Syscall, flags: OpenFlags, draft: &Draft) -> bool {
    let flags = match (flags, &draft.parts[part::SECOND_NAME]) {
        (OpenFlags::Argument(position), _) => argument(draft, position) as i32,
        (OpenFlags::Creat, _) => libc::O_CREAT,
        (OpenFlags::How, Part::Present(how)) => bytemuck::pod_read_unaligned(&how[..4]),
        (OpenFlags::How, _) => 0,
    };
    flags & (libc::O_CREAT | libc::O_EXCL) == libc::O_CREAT
        && matches!(metadata(tracee, syscall, draft), Some(Err(error)) if error.kind() == ErrorKind::NotFound)
}

/// The name that the kernel gives an executed program, and passes to its interpreter.
fn kernel_name(syscall: &Syscall, entry: &Draft) -> Part<Vec<u8>> {
    match (base_of(syscall.operands[0], entry), entry.parts[part::NAME].clone()) {
        (libc::AT_FDCWD, name) => name,
        (base, Part::Present(name)) if name.is_empty() => {
            Part::Present(format!("/dev/fd/{base}").into())
        }
        (base, Part::Present(name)) if !name.starts_with(b"/") => {
            Part::Present([format!("/dev/fd/{base}/").into(), name].concat())
        }
        (_, name) => name,
    }
}

/// Whether the program would have given the process an id or a capability that it does not have.
fn lacks_privileges_of(tracee: Tracee, program: &[u8]) -> Option<bool> {
    let path = CString::new(program).ok()?;
    let file = fs::metadata(OsStr::from_bytes(program)).ok()?;
    let has = |bits| file.mode() & bits == bits;
    // SAFETY: both strings are terminated, and with no buffer the call only reports a size.
    let has_capabilities = unsafe {
        libc::getxattr(path.as_ptr(), c"security.capability".as_ptr(), std::ptr::null_mut(), 0) > 0
    };
    let (sets_user, sets_group) = (has(libc::S_ISUID), has(libc::S_ISGID | libc::S_IXGRP));
    if !(sets_user || sets_group || has_capabilities)
        || statvfs(&*path).ok()?.flags().contains(FsFlags::ST_NOSUID)
    {
        return Some(false);
    }
    let status = String::from_utf8_lossy(&fs::read(tracee.entry("status")).ok()?).into_owned();
    let effective = |ids| field(&status, ids)?.split_whitespace().nth(1)?.parse::<u32>().ok();
    Some(
        sets_user && effective("Uid")? != file.uid()
            || sets_group && effective("Gid")? != file.gid()
            || has_capabilities && field(&status, "CapPrm")?.bytes().all(|digit| digit == b'0'),
    )
}

/// Whether an io_uring call may start work that no syscall will show.
pub fn hides_work(tracee: Tracee, meaning: Meaning, arguments: [u64; 6]) -> bool {
    if meaning == Meaning::SetUpRing {
        // A kernel thread then takes the submissions, with no syscall at all.
        let flags = tracee.bytes(arguments[1].wrapping_add(8), 1).present();
        return flags.is_some_and(|flags| flags[0] & IORING_SETUP_SQPOLL != 0);
    }
    let (ring, submitted) = (arguments[0] as i32, arguments[1] as u32 as usize);
    const REGISTERED_RING: u64 = 16;
    if submitted == 0 || arguments[3] & REGISTERED_RING != 0 {
        return submitted != 0;
    }
    let state = fs::read_to_string(tracee.entry(&format!("fdinfo/{ring}"))).unwrap_or_default();
    let queued = state.lines().filter_map(|line| line.split_once("opcode:")?.1.split(',').next());
    let is_harmless =
        |name: &&str| table::HARMLESS_RING_OPERATIONS.iter().any(|(_, known)| known == name);
    queued.take(submitted).filter(is_harmless).count() < submitted
}

//! The loop that answers every stop of every tracee, until the last one has ended.
//!
//! It goes on when nobody listens any more, because without a tracer the filter would make the
//! survivors' syscalls fail.

use std::{fs, io, mem};

use rustc_hash::{FxHashMap, FxHashSet};

use super::capture::{self, Call};
use super::channel::Sender;
use super::filter::{NATIVE_ARCHITECTURE, X32_NUMBERS};
use super::sockets;
use super::tracee::{Resume, Tracee, field, identity};
use crate::linux::command::Inherited;
use crate::linux::record::{Draft, Part, kind, part};
use crate::linux::table::{self, Meaning, Operand};

const SYSCALL_STOP: i32 = libc::SIGTRAP | 0x80;
/// A wait favours the newest tracees, so after this many stops all that are waiting get a turn.
const STOPS_BETWEEN_ROUNDS: usize = 32;

#[derive(Clone, Copy)]
struct Change {
    thread: u32,
    /// The signal, with the ptrace event above it, or nothing when the thread has ended.
    stop: Option<i32>,
}

pub struct Supervisor {
    sender: Sender,
    inherited: Vec<Inherited>,
    /// The process of each thread.
    threads: FxHashMap<u32, u32>,
    calls: FxHashMap<u32, Call>,
    /// The processes that may hold a connected socket.
    connected: FxHashSet<u32>,
    /// New threads, with their first stop, that wait for their parent to announce them.
    unannounced: FxHashMap<u32, i32>,
}

impl Supervisor {
    pub fn new(command: u32, sender: Sender, inherited: Vec<Inherited>) -> Self {
        Supervisor {
            sender,
            inherited,
            threads: FxHashMap::from_iter([(command, command)]),
            calls: FxHashMap::default(),
            connected: FxHashSet::default(),
            unannounced: FxHashMap::default(),
        }
    }

    pub fn run(mut self) {
        for count in 1usize.. {
            let Some(change) = peek(0) else { break };
            self.answer(change);
            if count % STOPS_BETWEEN_ROUNDS == 0 && self.threads.len() > 1 {
                self.answer_all_waiting();
            }
        }
        self.sender.send(&Draft::new(kind::FINISHED, 0, 0));
    }

    fn answer_all_waiting(&mut self) {
        let mut stopped = Vec::new();
        while let Some(change) = peek(libc::WNOHANG) {
            match change.stop {
                Some(_) => stopped.extend(wait(change.thread, libc::WSTOPPED | libc::WNOHANG)),
                None => self.answer(change),
            }
        }
        for change in stopped {
            if self.threads.contains_key(&change.thread) || is_alive(change.thread) {
                self.answer(change);
            }
        }
    }

    fn answer(&mut self, Change { thread, stop }: Change) {
        let tracee = self.threads.get(&thread).map(|&process| Tracee { process, thread });
        match (tracee, stop) {
            (Some(tracee), Some(stop)) => tracee.resume(self.stopped(tracee, stop)),
            (None, Some(stop)) => {
                wait(thread, libc::WSTOPPED | libc::WNOHANG);
                self.unannounced.insert(thread, stop);
            }
            (_, None) => {
                self.unannounced.remove(&thread);
                if let Some(tracee) = tracee {
                    self.ended(tracee);
                }
                // Only now does the real parent hear of it, so the records are there first.
                wait(thread, libc::WEXITED | libc::WNOHANG);
            }
        }
    }

    fn stopped(&mut self, tracee: Tracee, stop: i32) -> Resume {
        let (event, signal) = (stop >> 8, stop & 0xff);
        match event {
            libc::PTRACE_EVENT_SECCOMP if self.sender.is_heard() => return self.entered(tracee),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                if let Some(child) = tracee.event_thread() {
                    self.announce(tracee, child, tracee.has_sibling(child));
                }
            }
            libc::PTRACE_EVENT_EXEC => self.executed(tracee),
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => return Resume::AfterGroupStop,
            0 if signal == SYSCALL_STOP => self.finish_call(tracee, tracee.syscall_result()),
            0 => {
                #[cfg(target_arch = "x86_64")]
                super::restart::hide_ignored_signal(tracee, signal);
                return Resume::WithSignal(signal);
            }
            _ => {}
        }
        Resume::Freely
    }

    fn entered(&mut self, tracee: Tracee) -> Resume {
        let Some((architecture, number, arguments)) = tracee.syscall_entry() else {
            return Resume::Freely;
        };
        if architecture != NATIVE_ARCHITECTURE || X32_NUMBERS.contains(&(number as u32)) {
            self.notify(tracee, kind::FOREIGN_ABI, 0);
            return Resume::Freely;
        }
        let Some(syscall) = table::find(number) else { return Resume::Freely };
        match (syscall.meaning, syscall.operands[0]) {
            // LeakSanitizer calls ptrace from a child that no tracer is allowed to follow.
            (Meaning::Ptrace | Meaning::CloneUntraced, _) => {
                self.notify(tracee, kind::USED_PTRACE, 0)
            }
            (Meaning::SetUpRing | Meaning::EnterRing, _) => {
                if capture::hides_work(tracee, syscall.meaning, arguments) {
                    self.notify(tracee, kind::IO_URING, 0);
                }
            }
            (_, Operand::Source(source)) => {
                self.read(tracee, arguments[usize::from(source)] as i32)
            }
            _ => {
                return self
                    .begin_call(tracee, Call::enter(tracee, number as u16, syscall, arguments));
            }
        }
        Resume::Freely
    }

    fn begin_call(&mut self, tracee: Tracee, call: Call) -> Resume {
        if call.needs_result() {
            if call.syscall.meaning == Meaning::Connect {
                self.connected.insert(tracee.process);
            }
            self.calls.insert(tracee.thread, call);
            return Resume::UntilSyscallExit;
        }
        if call.is_marker()
            && self.connected.contains(&tracee.process)
            && let Some(held) =
                sockets::held(tracee).filter(|held| i16::try_from(held.len()).is_ok())
        {
            if held.is_empty() {
                self.connected.remove(&tracee.process);
            }
            let mut draft = tracee.draft(kind::SOCKETS);
            draft.parts[part::BASE] = Part::Present(held);
            self.sender.send(&draft);
        }
        self.send_all(&call.drafts);
        Resume::Freely
    }

    /// A call whose thread died in it has no result, and counts as interrupted.
    fn finish_call(&mut self, tracee: Tracee, result: Option<i64>) {
        if let Some(call) = self.calls.remove(&tracee.thread) {
            self.send_all(&call.finish(tracee, result.unwrap_or((-libc::EINTR).into())));
        }
    }

    fn read(&mut self, tracee: Tracee, descriptor: i32) {
        let file = identity(fs::metadata(tracee.link(descriptor)));
        if let Some(inherited) =
            self.inherited.iter().find(|it| Some((it.device, it.inode)) == file)
        {
            self.notify(tracee, kind::INHERITED_READ, inherited.descriptor as u32);
        }
    }

    fn executed(&mut self, tracee: Tracee) {
        // The kernel refuses requests on a thread whose id has changed until its stop is collected.
        wait(tracee.thread, libc::WSTOPPED | libc::WNOHANG);
        // A thread that executes takes over the id of the process's first thread.
        let former = tracee.event_thread().unwrap_or(tracee.thread);
        let call = self.calls.remove(&former);
        if former != tracee.thread {
            self.threads.remove(&former);
            self.finish_call(tracee, None);
        }
        match call {
            Some(call) => self.send_all(&call.finish_exec(tracee)),
            None => self.notify(tracee, kind::EXEC, former),
        }
        self.adopt_orphans_of(tracee);
    }

    fn announce(&mut self, parent: Tracee, child: u32, is_thread: bool) {
        if self.threads.contains_key(&child) {
            return;
        }
        self.threads.insert(child, if is_thread { parent.process } else { child });
        self.notify(parent, if is_thread { kind::THREAD_START } else { kind::SPAWN }, child);
        if !is_thread && self.connected.contains(&parent.process) {
            self.connected.insert(child);
        }
        if let Some(stop) = self.unannounced.remove(&child) {
            self.answer(Change { thread: child, stop: Some(stop) });
        }
    }

    fn ended(&mut self, tracee: Tracee) {
        self.finish_call(tracee, None);
        self.threads.remove(&tracee.thread);
        // The kernel reports the first thread's end after all the others'.
        if tracee.thread == tracee.process {
            self.adopt_orphans_of(tracee);
            self.connected.remove(&tracee.process);
            self.notify(tracee, kind::EXIT, 0);
        }
    }

    /// A parent that is killed in the middle of a fork never announces its child.
    fn adopt_orphans_of(&mut self, parent: Tracee) {
        for child in self.unannounced.keys().copied().collect::<Vec<_>>() {
            let status = fs::read(format!("/proc/{child}/status")).unwrap_or_default();
            let status = String::from_utf8_lossy(&status);
            let id = |name| field(&status, name).and_then(|id| id.parse::<u32>().ok());
            let is_orphan = id("PPid")
                .is_some_and(|id| id == parent.process || !self.threads.contains_key(&id));
            if id("Tgid") == Some(child) && is_orphan {
                self.announce(parent, child, false);
            }
        }
    }

    fn notify(&mut self, tracee: Tracee, kind: u16, value: u32) {
        let mut draft = tracee.draft(kind);
        draft.header.result = value.into();
        self.sender.send(&draft);
    }

    fn send_all(&mut self, drafts: &[Draft]) {
        drafts.iter().for_each(|draft| self.sender.send(draft));
    }
}

fn is_alive(thread: u32) -> bool {
    fs::exists(format!("/proc/{thread}")).unwrap_or(true)
}

/// The next change of any tracee, left in place. Resuming a tracee clears its stop.
fn peek(flags: i32) -> Option<Change> {
    wait(0, libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT | flags)
}

/// Thread zero means any.
fn wait(thread: u32, flags: i32) -> Option<Change> {
    let which = if thread == 0 { libc::P_ALL } else { libc::P_PID };
    // SAFETY: zeroes are a valid `siginfo_t`, and waitid fills in the fields that are read.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        while libc::waitid(which, thread, &mut info, flags | libc::__WALL) != 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
        let stop = matches!(info.si_code, libc::CLD_TRAPPED | libc::CLD_STOPPED);
        (info.si_pid() != 0)
            .then(|| Change { thread: info.si_pid() as u32, stop: stop.then(|| info.si_status()) })
    }
}

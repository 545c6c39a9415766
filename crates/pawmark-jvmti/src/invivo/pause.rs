//! Stops other threads while a state is read, and never for longer than the limit.

use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use jni_simple::jobject;
use pawmark_invivo::settings::Threads;

use super::Agent;
use super::gates::Passage;
use super::heap::Kept;
use super::reading::{Graph, Limits, Obstacle, Reader, Result};
use crate::agent::lock;
use crate::jni::Jni;

/// A thread at a gate looks for itself so often.
const LATEST_WAKING: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Pause {
    /// Only the thread that pauses and the watchdog take this lock.
    paused: Mutex<Paused>,
    begun: Condvar,
    /// The threads that reach a gate wait on these, and make no call of JNI meanwhile.
    is_holding: Mutex<bool>,
    released: Condvar,
    /// While the prober still waits for a lock of an earlier state.
    probe: Mutex<Option<Receiver<()>>>,
}

#[derive(Default)]
struct Paused {
    /// `None` between pauses.
    deadline: Option<Instant>,
    threads: Vec<Kept>,
    has_virtual: bool,
}

impl Pause {
    /// Returns whether there was a pause to wait for.
    pub fn hold(&self) -> bool {
        let mut is_holding = lock(&self.is_holding);
        let was_holding = *is_holding;
        while *is_holding {
            let woken = self.released.wait_timeout(is_holding, LATEST_WAKING);
            is_holding = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        was_holding
    }

    /// Comes last after a checkpoint, since the threads that wake may take the caller's core.
    pub fn wake(&self) {
        self.released.notify_all();
    }
}

impl Agent {
    /// Adds to a graph what `roots` names, as it is at one moment. Also returns the pause.
    /// `Pause::wake` must follow.
    pub(super) fn checkpoint(
        &self,
        jni: Jni,
        graph: &mut Graph,
        roots: impl FnOnce(&mut Reader) -> Result<()>,
    ) -> (Result<()>, Duration) {
        let work = || {
            let (threads, first) = (self.others(jni), graph.kinds.len());
            let began = Instant::now();
            let deadline = began + Duration::from_millis(self.settings.max_pause_ms.0.into());
            let limits = Limits::of(&self.settings, Some(deadline));
            self.begin(jni, deadline);
            let result = self
                .suspend(jni, threads)
                .and_then(|()| {
                    self.ready()
                        .gates
                        .read(jni, graph, limits, |it| roots(it).and_then(|()| it.finish()))
                })
                .and_then(|()| self.check_monitors(jni, first, graph.kinds.len(), deadline));
            let was_whole = self.end(jni, &mut lock(&self.pause.paused));
            (if was_whole { result } else { Err(Obstacle::Expired) }, began.elapsed())
        };
        jni.in_frame(work).unwrap_or((Err(Obstacle::Unreadable), Duration::ZERO))
    }

    pub(super) fn watch_pauses(&self, jni: Jni) {
        let mut paused = lock(&self.pause.paused);
        loop {
            let left = paused
                .deadline
                .map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                self.end(jni, &mut paused);
                self.pause.wake();
            } else {
                paused = self
                    .pause
                    .begun
                    .wait_timeout(paused, left)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
            }
        }
    }

    /// The platform threads to pause, and the number of all.
    fn others(&self, jni: Jni) -> (Vec<jobject>, usize) {
        let helpers = &self.ready().helpers;
        let mut threads =
            if self.settings.pause == Threads::None { Vec::new() } else { self.jvmti.threads() };
        let count = threads.len();
        let own = helpers
            .carrier
            .and_then(|it| jni.call(it, &[]))
            .unwrap_or_else(|| self.jvmti.current_thread());
        threads.retain(|thread| {
            let name = || jni.text(jni.object(*thread, helpers.thread_name)).unwrap_or_default();
            !jni.is_same(*thread, own)
                && !self.jvmti.is_marked(*thread)
                && self.settings.pause.has_platform(name)
        });
        (threads, count)
    }

    fn begin(&self, jni: Jni, deadline: Instant) {
        lock(&self.pause.paused).deadline = Some(deadline);
        self.pause.begun.notify_one();
        if self.settings.pause == Threads::All {
            self.hold_at_gates(jni, &lock(&self.pause.paused));
        }
    }

    fn hold_at_gates(&self, jni: Jni, paused: &Paused) {
        if paused.deadline.is_some() {
            *lock(&self.pause.is_holding) = true;
            self.ready().gates.set_passage(jni, Passage::Holding);
        }
    }

    fn suspend(&self, jni: Jni, (threads, count): (Vec<jobject>, usize)) -> Result<()> {
        if self.has_virtual_threads && self.settings.pause.has_virtual() {
            let (own, carrier) = (self.jvmti.current_thread(), self.ready().helpers.carrier);
            let is_virtual =
                carrier.and_then(|it| jni.call(it, &[])).is_some_and(|it| !jni.is_same(it, own));
            self.jvmti.suspend_virtual(&[own][..is_virtual.into()]).ok_or(Obstacle::Unreadable)?;
            self.note(jni, |paused| paused.has_virtual = true)?;
        }
        let suspend_all = |threads: Vec<jobject>| {
            let mut stopped =
                threads.into_iter().filter(|thread| self.jvmti.suspend(*thread).is_some());
            stopped.try_for_each(|thread| {
                self.note(jni, |paused| paused.threads.push(jni.keep(thread)))
            })
        };
        suspend_all(threads)?;
        // One may have started another before it stopped.
        if count > 0 && self.jvmti.threads().len() != count {
            suspend_all(self.others(jni).0)
        } else {
            Ok(())
        }
    }

    /// What was stopped after the watchdog has ended the pause goes on at once.
    fn note(&self, jni: Jni, stopped: impl FnOnce(&mut Paused)) -> Result<()> {
        let mut paused = lock(&self.pause.paused);
        stopped(&mut paused);
        if paused.deadline.is_none() {
            self.end(jni, &mut paused);
            return Err(Obstacle::Expired);
        }
        Ok(())
    }

    /// Returns whether the pause had not ended before.
    fn end(&self, jni: Jni, paused: &mut Paused) -> bool {
        let is_holding = *lock(&self.pause.is_holding);
        if is_holding {
            self.ready().gates.set_passage(jni, Passage::Closed);
        }
        self.jvmti.resume(&paused.threads.iter().map(|it| it.get()).collect::<Vec<_>>());
        if std::mem::take(&mut paused.has_virtual) {
            self.jvmti.resume_virtual();
        }
        paused.threads.drain(..).for_each(|thread| jni.forget(thread));
        *lock(&self.pause.is_holding) = false;
        paused.deadline.take().is_some()
    }

    /// The JVM does not tell who holds a monitor if that is a virtual thread. So another thread tries it.
    fn check_monitors(&self, jni: Jni, first: usize, end: usize, deadline: Instant) -> Result<()> {
        let (ready, mut probe) = (self.ready(), lock(&self.pause.probe));
        let is_waiting = |probe: &Receiver<()>| probe.try_recv() == Err(TryRecvError::Empty);
        if probe.as_ref().is_some_and(is_waiting) {
            return Err(Obstacle::Torn);
        }
        let range =
            [ready.gates.originals.get().into(), (first as i32).into(), (end as i32).into()];
        match jni
            .call_for_number(ready.helpers.find_suspects, &range)
            .ok_or(Obstacle::Unreadable)?
        {
            0 => return Ok(()),
            ..0 => return Err(Obstacle::Torn),
            _ => {}
        }
        let enter = ready.helpers.enter_suspects;
        let probe = probe.insert(ready.prober.run(move |jni| _ = jni.call(enter, &[])));
        while probe.recv_timeout(Duration::from_micros(50)).is_err() {
            if self.jvmti.is_blocked(ready.prober.thread.get()) || Instant::now() > deadline {
                return Err(Obstacle::Torn);
            }
        }
        Ok(())
    }
}

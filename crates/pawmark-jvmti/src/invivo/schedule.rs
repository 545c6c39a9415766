//! Who may activate, and when. There is one activation at a time.
//!
//! A paused thread stops at its next call of JNI. So a thread of the application makes such a call
//! under this lock only while the activation is its own.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pawmark_invivo::pace::Pace;
use pawmark_invivo::settings::Settings;

use super::gates::{Gates, Passage, Test};
use super::tester::Job;
use crate::agent::lock;
use crate::jni::Jni;

/// The JVM's end waits so long for a test under way.
const LAST_PATIENCE: Duration = Duration::from_millis(500);

pub struct Schedule {
    began: Instant,
    state: Mutex<State>,
    /// For the warden, the tester, and whoever waits for an activation to end.
    changed: Condvar,
    posted: Condvar,
    ended: Condvar,
}

struct State {
    is_on: bool,
    has_ended: bool,
    is_busy: bool,
    passage: Passage,
    pace: Pace,
    /// Since `began`.
    opens: Duration,
    job: Option<Job>,
    running: Option<(&'static Test, Instant)>,
}

/// What an activation took from production, and whether it got as far as a test.
pub type Cost = (Duration, bool);

impl Schedule {
    /// It is busy until the agent is ready.
    pub fn new(settings: &Settings, is_on: bool) -> Self {
        let (pace, passage, opens) = (Pace::new(settings), Passage::Closed, Duration::ZERO);
        let state = State {
            is_on,
            has_ended: false,
            is_busy: true,
            passage,
            pace,
            opens,
            job: None,
            running: None,
        };
        let (changed, posted, ended) = Default::default();
        Self { began: Instant::now(), state: Mutex::new(state), changed, posted, ended }
    }

    pub fn switch(&self, is_on: bool) {
        lock(&self.state).is_on = is_on;
        self.changed.notify_one();
    }

    /// Returns whether it had not ended before.
    pub fn end(&self) -> bool {
        let had_ended = std::mem::replace(&mut lock(&self.state).has_ended, true);
        self.changed.notify_one();
        self.ended.notify_all();
        !had_ended
    }

    pub fn wind_down(&self) {
        self.switch(false);
        self.await_end(LAST_PATIENCE);
    }

    pub fn await_end(&self, patience: Duration) {
        let is_waiting = |state: &mut State| state.is_busy && !state.has_ended;
        drop(self.ended.wait_timeout_while(lock(&self.state), patience, is_waiting));
    }

    pub fn claim(&self, jni: Jni, gates: &Gates) -> bool {
        let mut state = lock(&self.state);
        let is_free = self.is_free(&state);
        if is_free {
            state.is_busy = true;
            self.adjust(jni, gates, &mut state);
        }
        is_free
    }

    pub fn release(&self, jni: Jni, gates: &Gates, cost: Option<Cost>) {
        let mut state = lock(&self.state);
        if let Some((time, has_tested)) = cost {
            state.opens = state.pace.charge(self.began.elapsed(), time, has_tested);
        }
        state.is_busy = false;
        self.adjust(jni, gates, &mut state);
        if state.passage == Passage::Closed {
            self.changed.notify_one();
        }
        self.ended.notify_all();
    }

    pub fn post(&self, job: Job) {
        lock(&self.state).job = Some(job);
        self.posted.notify_one();
    }

    /// For the tester.
    pub fn next_job(&self) -> Job {
        let state = self.posted.wait_while(lock(&self.state), |state| state.job.is_none());
        state.unwrap_or_else(PoisonError::into_inner).job.take().expect("it was waited for")
    }

    pub fn begin_test(&self, test: &'static Test, deadline: Instant) {
        lock(&self.state).running = Some((test, deadline));
        self.changed.notify_one();
    }

    /// Returns `false` if it took too long. The activation is then the warden's to end.
    pub fn end_test(&self) -> bool {
        lock(&self.state).running.take().is_some()
    }

    /// For the warden: opens and closes the gates until a test takes too long.
    pub fn next_overdue(&self, jni: Jni, gates: &Gates) -> &'static Test {
        let mut state = lock(&self.state);
        loop {
            if let Some((test, _)) =
                state.running.take_if(|(_, deadline)| *deadline <= Instant::now())
            {
                return test;
            }
            let now = self.began.elapsed();
            self.adjust(jni, gates, &mut state);
            let test = state
                .running
                .map(|(_, deadline)| deadline.saturating_duration_since(Instant::now()));
            let wait =
                test.into_iter().chain(state.opens.checked_sub(now)).min().unwrap_or(Duration::MAX);
            state =
                self.changed.wait_timeout(state, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn is_free(&self, state: &State) -> bool {
        state.is_on && !state.has_ended && !state.is_busy && self.began.elapsed() >= state.opens
    }

    fn adjust(&self, jni: Jni, gates: &Gates, state: &mut MutexGuard<State>) {
        let passage = if self.is_free(state) { Passage::Open } else { Passage::Closed };
        if std::mem::replace(&mut state.passage, passage) != passage {
            gates.set_passage(jni, passage);
        }
    }
}

//! The thread that opens the gates when the budget allows, and ends a test that hangs.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jni_simple::jobject;
use pawmark_invivo::verdict::{Message, Outcome, Verdict};

use super::Agent;
use super::tester::{CURRENT, Tester};
use crate::agent::lock;
use crate::jni::Jni;

const INTERVAL: Duration = Duration::from_millis(2);
/// A thread that has caught so many errors is left suspended.
const MOST_ERRORS: u32 = 100;

impl Agent {
    pub(super) fn ward(&'static self, jni: Jni) {
        let (ready, limit) = (self.ready(), self.settings.timeout_ms.0);
        loop {
            let test = self.schedule.next_overdue(jni, &ready.gates);
            let outcome = Outcome::Inconclusive {
                reason: format!("the test reached timeout-ms, which is {limit}"),
            };
            let (binding, test_micros) = (test.binding.clone(), u64::from(limit) * 1000);
            let verdict = Verdict { binding, outcome, objects: 0, pause_micros: 0, test_micros };
            self.link.send(Message::Verdict(verdict.into(), None));
            self.disable(test, format!("it did not end within {limit} ms"));

            let (thread, tester) = lock(&CURRENT).clone().expect("a test was running");
            tester.is_overdue.store(true, Relaxed);
            let mut errors = 0;
            while jni.in_frame(|| self.try_to_end(jni, thread.get(), &tester, &mut errors))
                != Some(true)
            {
                std::thread::sleep(INTERVAL);
            }
            for objects in [ready.gates.originals.get(), ready.helpers.copies.get()] {
                jni.call(
                    ready.helpers.clear,
                    &[objects.into(), (jni.length(objects) as i32).into()],
                );
            }
            match jni.in_frame(|| self.start_tester(jni)) {
                Some(Ok(())) => self.schedule.release(jni, &ready.gates, None),
                other => return self.give_up(&other.and_then(Result::err).unwrap_or_default()),
            }
        }
    }

    /// An error unwinds the test, which frees any lock of production's. It must not strike in work
    /// that production shares, nor in the agent's own.
    fn try_to_end(&self, jni: Jni, thread: jobject, tester: &Tester, errors: &mut u32) -> bool {
        if tester.has_left.load(Relaxed) || self.jvmti.suspend(thread).is_none() {
            return tester.has_left.load(Relaxed);
        }
        let frames: Vec<_> = self.jvmti.frames(jni, thread).collect();
        let is_in_agent =
            frames.first().is_none_or(|(class, _)| class.starts_with("java.pawmark."));
        let initialises = frames
            .iter()
            .any(|(class, method)| method == "<clinit>" && pawmark_invivo::state::is_jdks(class));
        if tester.confinement.is_strict() && !is_in_agent && !initialises {
            if *errors >= MOST_ERRORS && !self.jvmti.holds_monitors(thread) {
                return true;
            }
            self.jvmti.throw_in(thread, self.ready().helpers.timeout.get());
            *errors += 1;
        }
        self.jvmti.resume(&[thread]);
        false
    }
}

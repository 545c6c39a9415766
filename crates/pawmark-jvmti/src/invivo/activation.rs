//! What the calling thread does at a gate: it picks a test, reads the state, and goes on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use jni_simple::{jint, jobject};
use pawmark_invivo::novelty;
use pawmark_invivo::verdict::{Message, Outcome, Skip, Verdict};
use rustc_hash::FxHashMap;

use super::Agent;
use super::gates::{Gate, Test};
use super::heap::Kept;
use super::reading::{Graph, Obstacle, Reader};
use super::tester::Job;
use crate::agent::lock;
use crate::jni::Jni;

/// The tests of one method take turns.
static TURN: AtomicUsize = AtomicUsize::new(0);

impl Agent {
    pub(super) fn activate(
        &self,
        jni: Jni,
        gate: jint,
        class: jobject,
        values: jobject,
    ) -> Option<()> {
        let gates = &self.ready().gates;
        let gate = gates.get(gate).filter(|_| !self.pause.hold() && self.replay.is_none())?;
        self.schedule.claim(jni, gates).then_some(())?;
        let is_first = gate
            .tests
            .iter()
            .all(|test| !test.is_disabled.load(Relaxed) && lock(&test.found).is_none());
        let tests = self.usable_tests(jni, gate, class);
        if is_first || tests.is_empty() {
            gates.set_probability(jni, gate, if tests.is_empty() { 0.0 } else { gate.probability });
        }
        // The gate was open whatever its probability, also for a caller that raced with the first.
        if is_first && gate.probability < 1.0 || gate.probability == 0.0 {
            self.schedule.release(jni, gates, None);
            return None;
        }
        let began = Instant::now();
        match self
            .choose(jni, tests, values)
            .and_then(|job| self.read_state(jni, job, class, values))
        {
            Some(job) => self.schedule.post(Job { cost: began.elapsed(), ..job }),
            None => self.schedule.release(jni, gates, Some((began.elapsed(), false))),
        }
        self.pause.wake();
        Some(())
    }

    fn usable_tests(
        &self,
        jni: Jni,
        gate: &'static Gate,
        class: jobject,
    ) -> Vec<(&'static Test, Kept)> {
        let enabled = gate.tests.iter().filter(|test| !test.is_disabled.load(Relaxed));
        let mut tests: Vec<_> =
            enabled.filter_map(|test| Some((test, self.find(jni, test, class)?))).collect();
        let turn = TURN.fetch_add(1, Relaxed).checked_rem(tests.len());
        tests.rotate_left(turn.unwrap_or(0));
        tests
    }

    /// Returns its `Tests` object.
    pub(super) fn find(&self, jni: Jni, test: &Test, class: jobject) -> Option<Kept> {
        let mut found = lock(&test.found);
        if let Some((_, known)) = found.filter(|(bound, _)| jni.is_same(bound.get(), class)) {
            return Some(known);
        }
        let named = &test.binding.test;
        let words =
            [named.class.clone(), named.name.clone(), test.policy.clone().unwrap_or_default()];
        let paths = self.settings.class_path.iter().map(|it| it.to_string_lossy().into_owned());
        let words = jni.strings(&words.into_iter().chain(paths).collect::<Vec<_>>())?;
        let result = jni.call(self.ready().helpers.find, &[class.into(), words.into()])?;
        if jni.is_instance(result, jni.class("java/lang/String")?) {
            self.disable(test, jni.text(result)?);
            return None;
        }
        // The class has been loaded anew.
        if let Some((bound, known)) = found.replace((jni.keep(class), jni.keep(result))) {
            [bound, known].into_iter().for_each(|it| jni.forget(it));
            lock(&test.statics).drain(..).for_each(|field| jni.forget(field.class));
        }
        found.map(|(_, known)| known)
    }

    fn choose(&self, jni: Jni, tests: Vec<(&'static Test, Kept)>, values: jobject) -> Option<Job> {
        let (ready, mut sample) = (self.ready(), None);
        tests.into_iter().find_map(|(test, found)| {
            if test.policy.is_some() {
                let answer =
                    jni.call(ready.helpers.declines, &[found.get().into(), values.into()])?;
                match jni.text(answer) {
                    None => {}
                    Some(why) if why.is_empty() => return self.skip(test, Skip::Policy),
                    Some(why) => {
                        self.disable(test, why);
                        return None;
                    }
                }
            }
            let state = self
                .settings
                .novel
                .then(|| &*sample.get_or_insert_with(|| ready.gates.sample(jni, values)));
            let key =
                state.and_then(Option::as_ref).map(|state| novelty::key(&test.binding, state));
            if key.is_some_and(|key| lock(&self.seen).has(key)) {
                return self.skip(test, Skip::Seen);
            }
            Some(Job {
                test,
                found,
                is_daemon: ready.helpers.is_daemon(jni, self.jvmti.current_thread()),
                key,
                graph: Graph::default(),
                pause: Duration::ZERO,
                cost: Duration::ZERO,
            })
        })
    }

    fn read_state(&self, jni: Jni, mut job: Job, class: jobject, values: jobject) -> Option<Job> {
        let statics = lock(&job.test.statics).clone();
        let roots = |reader: &mut Reader| {
            reader.arguments(values)?;
            reader.lock_of(class)?;
            statics.iter().try_for_each(|field| reader.static_field(field))
        };
        let result;
        (result, job.pause) = self.checkpoint(jni, &mut job.graph, roots);
        let Err(obstacle) = result else { return Some(job) };
        self.clear(jni, &job.graph);
        if obstacle == Obstacle::Torn {
            return self.skip(job.test, Skip::Torn);
        }
        let outcome = Outcome::Inconclusive { reason: self.explain(obstacle, &job.graph) };
        self.link.send(Message::Verdict(job.verdict(outcome, Duration::ZERO), None));
        None
    }

    pub(super) fn explain(&self, obstacle: Obstacle, graph: &Graph) -> String {
        let settings = &self.settings;
        match obstacle {
            Obstacle::Torn => "another thread held a lock of a static field's state".into(),
            Obstacle::TooMany => format!(
                "the state has more than {} objects{}; raise max-objects, or omit what leads to them",
                settings.max_objects.0,
                commonest(graph).map(|it| format!(", many of them of {it}")).unwrap_or_default(),
            ),
            Obstacle::TooLarge => format!(
                "the state's arrays pass max-megabytes, which is {}",
                settings.max_megabytes.0
            ),
            Obstacle::Expired => {
                format!("the pause reached max-pause-ms, which is {}", settings.max_pause_ms.0)
            }
            Obstacle::Unreadable => "the state could not be read".into(),
        }
    }

    fn skip(&self, test: &Test, why: Skip) -> Option<Job> {
        self.link.send(Message::Skipped(test.binding.clone(), why));
        None
    }

    pub(super) fn disable(&self, test: &Test, why: String) {
        test.is_disabled.store(true, Relaxed);
        self.link.send(Message::Disabled(Some(test.binding.clone()), why));
    }
}

impl Job {
    pub fn verdict(&self, outcome: Outcome, time: Duration) -> Box<Verdict> {
        Box::new(Verdict {
            binding: self.test.binding.clone(),
            outcome,
            objects: self.graph.kinds.len(),
            pause_micros: self.pause.as_micros() as u64,
            test_micros: time.as_micros() as u64,
        })
    }
}

/// Of the classes that are not the JDK's.
fn commonest(graph: &Graph) -> Option<&str> {
    let mut counts = FxHashMap::<&str, usize>::default();
    let classes = graph.state.objects.iter().map(|it| &*it.class);
    let own = classes.filter(|it| !it.starts_with('[') && !pawmark_invivo::state::is_jdks(it));
    own.for_each(|class| *counts.entry(class).or_default() += 1);
    counts.into_iter().max_by_key(|(class, count)| (*count, *class)).map(|(class, _)| class)
}

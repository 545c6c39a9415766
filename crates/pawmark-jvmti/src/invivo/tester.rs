//! The thread on which tests run.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use pawmark_invivo::state::{Body, is_jdks};
use pawmark_invivo::verdict::{Failure, Message, Outcome};

use super::Agent;
use super::confinement::Confinement;
use super::gates::Test;
use super::heap::Kept;
use super::reading::Graph;
use super::statics::Overlay;
use crate::agent::lock;
use crate::jni::Jni;

pub struct Job {
    pub test: &'static Test,
    /// Its `Tests` object.
    pub found: Kept,
    /// Of the state's abstraction.
    pub key: Option<u64>,
    /// Whether the caller is one.
    pub is_daemon: bool,
    pub graph: Graph,
    pub pause: Duration,
    /// What the activation has taken from production so far.
    pub cost: Duration,
}

/// What other threads know of it.
#[derive(Default)]
pub struct Tester {
    pub confinement: Arc<Confinement>,
    pub is_overdue: AtomicBool,
    pub has_left: AtomicBool,
}

/// A test under way.
pub struct Session {
    pub job: Job,
    pub statics: Overlay,
}

/// The one in service, with its thread.
pub static CURRENT: Mutex<Option<(Kept, Arc<Tester>)>> = Mutex::new(None);

thread_local! {
    pub static TESTER: RefCell<Option<Arc<Tester>>> = const { RefCell::new(None) };
    pub static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

impl Agent {
    pub(super) fn start_tester(&'static self, jni: Jni) -> Result<(), String> {
        let (tester, (confined, result)) = (Arc::new(Tester::default()), mpsc::channel());
        let own = tester.clone();
        let thread = self.spawn(jni, "pawmark-tests", move |jni| {
            let result = if self.settings.confine { own.confinement.enter() } else { Ok(()) };
            let may_test = result.is_ok();
            _ = confined.send(result);
            TESTER.set(Some(own.clone()));
            while may_test && jni.in_frame(|| self.serve(jni, &own)) == Some(true) {}
            own.has_left.store(true, Relaxed);
        });
        let thread = thread.ok_or("the tests' thread cannot be started")?;
        result.recv().map_err(|error| error.to_string())?.map_err(|error| {
            format!("the kernel does not confine tests ({error}); set confine = false to run them even so")
        })?;
        lock(&CURRENT)
            .replace((jni.keep(thread), tester))
            .into_iter()
            .for_each(|(old, _)| jni.forget(old));
        Ok(())
    }

    /// Returns `false` after a test that took too long, which may have left the thread in any state.
    fn serve(&self, jni: Jni, tester: &Tester) -> bool {
        let job = self.schedule.next_job();
        let (test, began, cpu) = (job.test, Instant::now(), cpu_time());
        let values = self.build(jni, &job.graph, 0).and_then(|()| {
            let values = jni.new_objects(job.graph.state.arguments.len())?;
            let arguments = job.graph.state.arguments.iter().enumerate();
            arguments.for_each(|(position, it)| {
                jni.set_element(values, position, self.copy_of(jni, *it))
            });
            Some(values)
        });
        // A replay may wait for a debugger.
        let limit = if self.replay.is_some() { u32::MAX } else { self.settings.timeout_ms.0 };
        let (found, statics) = (job.found, Overlay::of(&job.graph));
        let (helpers, thread) = (&self.ready().helpers, self.jvmti.current_thread());
        helpers.pose_as_daemon(jni, thread, job.is_daemon);
        SESSION.set(Some(Session { job, statics }));
        self.schedule.begin_test(test, Instant::now() + Duration::from_millis(limit.into()));
        let words = values.and_then(|it| jni.call(helpers.run, &[found.get().into(), it.into()]));
        helpers.pose_as_daemon(jni, thread, true);
        let (is_in_time, time) = (self.schedule.end_test(), began.elapsed());
        let Session { mut job, statics } = SESSION.take().expect("only this thread sets it");
        let late = statics.discard(jni);
        if !is_in_time {
            return false;
        }

        let words = words.map(|it| jni.texts(it)).unwrap_or_default();
        let mut outcome = self.judge(&job, words, tester.confinement.take_denial(), late);
        if let Some(key) = job.key.filter(|_| !matches!(outcome, Outcome::Inconclusive { .. })) {
            lock(&self.seen).add(key);
        }
        let saved = match &mut outcome {
            Outcome::Failed(failure) => self.save(jni, &mut job, failure),
            _ => None,
        };
        self.link.send(Message::Verdict(job.verdict(outcome, time), saved));
        self.clear(jni, &job.graph);
        self.clear_thread_locals(jni);
        // The first run loads classes, and the budget is for what recurs.
        let own = if test.has_run.swap(true, Relaxed) { cpu_time() - cpu } else { Duration::ZERO };
        self.schedule.release(jni, &self.ready().gates, Some((job.cost + own, true)));
        true
    }

    /// `words` are those of `Tests.run`. `late` names a static field that was read after the rest.
    fn judge(
        &self,
        job: &Job,
        words: Vec<String>,
        denial: Option<String>,
        late: Option<String>,
    ) -> Outcome {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let reason = match (&words[..], denial, late) {
            (["inconclusive", why], ..) => why.to_string(),
            (_, Some(call), _) => format!("the test tried to {call}"),
            (["passed"], ..) => return Outcome::Passed,
            (["unfit", why], ..) => {
                self.disable(job.test, why.to_string());
                "the test does not fit its method".into()
            }
            (["failed", ..], _, Some(field)) => {
                format!(
                    "the test failed, but {field} was read later than the rest; next time it is read with it"
                )
            }
            (["failed", .., ""], ..) if job.graph.hollow_classes().next().is_some() => {
                "the test failed without a stack, perhaps in an object that is left out of the copy"
                    .into()
            }
            (["failed", message, stack, root, frames], ..) => {
                return Outcome::Failed(Failure::new(
                    &job.test.binding,
                    root,
                    frames,
                    message.to_string(),
                    stack,
                ));
            }
            _ => "the copy could not be made".into(),
        };
        Outcome::Inconclusive { reason }
    }

    fn clear_thread_locals(&self, jni: Jni) {
        let (helpers, thread) = (&self.ready().helpers, self.jvmti.current_thread());
        jni.call(helpers.end_thread_locals, &[]);
        helpers
            .thread_locals
            .iter()
            .for_each(|slot| jni.set_object(thread, *slot, std::ptr::null_mut()));
    }
}

impl Graph {
    /// The classes whose methods would find their object's fields empty.
    pub fn hollow_classes(&self) -> impl Iterator<Item = &'static String> {
        let layouts = self
            .state
            .objects
            .iter()
            .zip(&self.kinds)
            .filter_map(|(it, kind)| Some((it, kind.layout?)));
        layouts.flat_map(|(object, layout)| {
            let is_hollow = matches!(object.body, Body::Hollow(()));
            layout
                .classes
                .iter()
                .filter(move |class| is_hollow || layout.is_handle && is_jdks(class))
        })
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel only writes the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

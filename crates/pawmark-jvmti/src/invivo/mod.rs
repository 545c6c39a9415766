//! The agent of `pawmark invivo`. `docs/in-vivo.md` describes it.
//!
//! Nothing here may harm the application. A fault only switches the tests off.

mod activation;
mod arena;
mod building;
mod confinement;
mod errands;
mod filter;
mod gates;
mod heap;
mod helpers;
mod hooks;
mod lab;
mod layouts;
mod link;
mod loading;
mod natives;
mod pause;
mod reading;
mod restoring;
mod saving;
mod schedule;
mod statics;
mod tester;
mod tools;
mod warden;

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use jni_simple::{JNIEnv, JVMTIEnv, jobject, jvmtiEventCallbacks};
use pawmark_invivo::novelty::Seen;
use pawmark_invivo::settings::Settings;
use pawmark_invivo::state::Saved;
use pawmark_invivo::verdict::Message;

use self::arena::Arena;
use self::errands::Errands;
use self::gates::Gates;
use self::helpers::Helpers;
pub use self::lab::Lab;
use self::link::Link;
use self::pause::Pause;
use self::schedule::Schedule;
use crate::classes::{Class, Transformer, class_file_load};
use crate::guard::Guarded;
use crate::jni::Jni;
use crate::jvmti::Jvmti;
use crate::process::say;

const OLDEST_JDK: u32 = 17;
const FIRST_WITH_VIRTUAL_THREADS: u32 = 21;

static AGENT: OnceLock<Agent> = OnceLock::new();

struct Agent {
    jvmti: Jvmti,
    settings: Settings,
    has_virtual_threads: bool,
    replay: Option<Saved>,
    link: Link,
    schedule: Schedule,
    pause: Pause,
    arena: Mutex<Arena>,
    seen: Mutex<Seen>,
    /// The annotated fields, each after its class.
    redacted: Mutex<BTreeSet<String>>,
    ready: OnceLock<Ready>,
}

/// What there is once the JVM runs.
struct Ready {
    gates: Gates,
    helpers: Helpers,
    /// Tries the locks of a state.
    prober: Errands,
    /// Starts the threads that must not inherit the tests' confinement.
    starter: Errands,
}

impl Guarded for Agent {
    fn instance() -> &'static OnceLock<Self> {
        &AGENT
    }

    fn has_panicked(&self) {
        self.give_up("the agent failed");
    }
}

/// `jvmti` is `None` if the JVM has no tool interface that serves.
pub fn load(jvmti: Option<Jvmti>) {
    if AGENT.get().is_none()
        && let Err(why) = start(jvmti)
    {
        say(&format!("this JVM runs without in-vivo tests: {why}"));
    }
}

fn start(jvmti: Option<Jvmti>) -> Result<(), String> {
    let jvmti = jvmti.ok_or("it does not let an agent change classes")?;
    let jdk = jvmti.property("java.vm.specification.version").and_then(|it| it.parse().ok());
    let jdk: u32 = jdk.filter(|it| *it >= OLDEST_JDK).ok_or("they need JDK 17 or later")?;
    let (link, orders) = Link::connect()?;
    let has_virtual_threads = jdk >= FIRST_WITH_VIRTUAL_THREADS;
    let rights = jvmti.ask_for_rights(orders.replay.is_none(), has_virtual_threads);
    rights.ok_or("only one agent may pause threads, and another does, such as a debugger")?;
    let agent = AGENT.get_or_init(|| Agent {
        jvmti,
        has_virtual_threads,
        link,
        schedule: Schedule::new(&orders.settings, orders.is_on),
        pause: Pause::default(),
        arena: Mutex::default(),
        seen: Mutex::new(Seen::read(
            &std::fs::read_to_string(orders.lab_states).unwrap_or_default(),
        )),
        redacted: Mutex::default(),
        ready: OnceLock::new(),
        settings: orders.settings,
        replay: orders.replay,
    });
    agent.link.follow_switch(|is_on| agent.schedule.switch(is_on));
    let callbacks = jvmtiEventCallbacks::default()
        .with_VMInit(vm_init)
        .with_VMDeath(vm_death)
        .with_ClassFileLoadHook(class_file_load::<Agent>);
    jvmti.listen_once_ready(&callbacks).ok_or_else(|| "it does not let an agent watch it".into())
}

impl Agent {
    /// Only for code that runs after the JVM has started.
    fn ready(&self) -> &Ready {
        self.ready.get().expect("the JVM has started")
    }

    fn give_up(&self, why: &str) {
        if self.schedule.end() {
            self.link.send(Message::Disabled(None, why.into()));
        }
    }

    fn prepare(&'static self, jni: Jni) -> Result<(), String> {
        const UNFIT: &str = "this JVM does not let the agent isolate tests";
        let saved = self.replay.iter().map(|it| restoring::room_for(&it.state));
        let objects = self.settings.max_objects.0 as usize + saved.sum::<usize>();
        let gates = Gates::define(self.jvmti, jni, &self.settings, objects, natives::activate)
            .ok_or(UNFIT)?;
        let helpers = Helpers::define(self.jvmti, jni, objects).ok_or(UNFIT)?;
        if jni.call_for_number(helpers.headers_work, &[]) != Some(1) {
            return Err(
                "identity hashes cannot be copied in this JVM; leave out -XX:+UseBiasedLocking"
                    .into(),
            );
        }
        let errands = |name| Errands::start(self.jvmti, jni, helpers.new_thread(jni, name)?);
        let (prober, starter) =
            errands("pawmark-prober").zip(errands("pawmark-starter")).ok_or(UNFIT)?;
        self.ready.get_or_init(|| Ready { gates, helpers, prober, starter });
        self.watch_classes(jni)?;
        self.spawn(jni, "pawmark-watchdog", |jni| self.watch_pauses(jni)).ok_or(UNFIT)?;
        self.start_tester(jni)?;
        self.spawn(jni, "pawmark-warden", |jni| self.ward(jni)).ok_or(UNFIT)?;
        self.schedule.release(jni, &self.ready().gates, None);
        Ok(())
    }

    fn spawn(
        &self,
        jni: Jni,
        name: &str,
        work: impl FnOnce(Jni) + Send + 'static,
    ) -> Option<jobject> {
        let thread = self.ready().helpers.new_thread(jni, name)?;
        self.jvmti.spawn(thread, work).map(|()| thread)
    }
}

extern "system" fn vm_init(_: JVMTIEnv, jni: JNIEnv, _: jobject) {
    Agent::guarded((), |agent| agent.prepare(Jni(jni)).unwrap_or_else(|why| agent.give_up(&why)));
}

extern "system" fn vm_death(_: JVMTIEnv, _: JNIEnv) {
    Agent::guarded((), |agent| {
        agent.schedule.wind_down();
        agent.link.flush();
    });
}

impl Transformer for Agent {
    fn change(jni: Jni, class: &Class) -> Option<(*mut u8, usize)> {
        Agent::guarded(None, |agent| {
            let changed = agent.transform(jni, class)?;
            let copy = agent.jvmti.copy(&changed);
            if copy.is_none() {
                agent.give_up("the JVM ran out of memory");
            }
            Some((copy?, changed.len()))
        })
    }
}

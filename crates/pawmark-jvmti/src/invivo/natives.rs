//! The native methods of the Java helpers.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use jni_simple::{jboolean, jint, jobject};
use pawmark_invivo::state::Value;

use super::Agent;
use super::helpers::PACKAGE;
use super::statics::Content;
use super::tester::{SESSION, TESTER};
use crate::guard::Guarded;
use crate::jni::{Jni, Native};

type Code = *const c_void;
type StartThread = extern "system" fn(Jni, jobject);

/// What `Thread.start0` was bound to.
static START_THREAD: OnceLock<StartThread> = OnceLock::new();

#[rustfmt::skip]
pub fn of(class: &str) -> Vec<Native> {
    match class.strip_prefix(PACKAGE) {
        Some("Replay") => vec![(c"main", c"([Ljava/lang/String;)V", replay as Code)],
        Some("Sandbox") => vec![
            (c"confine", c"(Z)V", confine as Code),
            (c"hollowCallee", c"()Ljava/lang/String;", hollow_callee as Code),
            (c"takeOverThreadStarts", c"()V", take_over_thread_starts as Code),
        ],
        Some("Statics") => vec![
            (c"readObject", c"(Ljava/lang/Class;Ljava/lang/String;)Ljava/lang/Object;", get_object as Code),
            (c"readLong", c"(Ljava/lang/Class;Ljava/lang/String;)J", get_long as Code),
            (c"readDouble", c"(Ljava/lang/Class;Ljava/lang/String;)D", get_double as Code),
            (c"writeObject", c"(Ljava/lang/Object;Ljava/lang/Class;Ljava/lang/String;)V", put_object as Code),
            (c"writeLong", c"(JLjava/lang/Class;Ljava/lang/String;)V", put_long as Code),
            (c"writeDouble", c"(DLjava/lang/Class;Ljava/lang/String;)V", put_double as Code),
        ],
        _ => Vec::new(),
    }
}

pub extern "system" fn activate(jni: Jni, _: jobject, gate: jint, class: jobject, values: jobject) {
    Agent::guarded(None, |agent| agent.activate(jni, gate, class, values));
}

extern "system" fn replay(jni: Jni, _: jobject, _: jobject) {
    Agent::guarded((), |agent| agent.run_replay(jni).unwrap_or_else(|why| agent.give_up(&why)));
}

extern "system" fn confine(_: Jni, _: jobject, is_strict: jboolean) {
    TESTER.with_borrow(|tester| {
        tester.iter().for_each(|it| it.confinement.set_strict(is_strict.into()))
    });
}

extern "system" fn hollow_callee(jni: Jni, _: jobject) -> jobject {
    let callee = Agent::guarded(None, |agent| {
        let hollow: BTreeSet<_> =
            SESSION.with_borrow(|it| Some(it.as_ref()?.job.graph.hollow_classes().collect()))?;
        (!hollow.is_empty()).then_some(())?;
        let mut classes = agent.jvmti.frames(jni, null_mut()).map(|(class, _)| class);
        jni.string(&classes.find(|class| hollow.contains(class))?)
    });
    callee.unwrap_or(null_mut())
}

extern "system" fn take_over_thread_starts(jni: Jni, _: jobject) {
    let bind = || {
        // SAFETY: HotSpot's function of this name has that type.
        let start = unsafe {
            let found = libc::dlsym(libc::RTLD_DEFAULT, c"JVM_StartThread".as_ptr());
            std::mem::transmute::<*mut c_void, Option<StartThread>>(found)?
        };
        START_THREAD.get_or_init(|| start);
        jni.bind(jni.class("java/lang/Thread")?, &[(c"start0", c"()V", start_thread as Code)])
    };
    Agent::guarded((), |agent| {
        bind().unwrap_or_else(|| agent.give_up("this JVM does not let the agent guard new threads"))
    });
}

/// A thread inherits the confinement of the one that starts it. So one that a class's initialiser
/// starts beneath a test is started by another.
extern "system" fn start_thread(jni: Jni, thread: jobject) {
    let start = *START_THREAD.wait();
    let is_strict =
        TESTER.try_with(|tester| tester.borrow().as_ref().map(|it| it.confinement.is_strict()));
    match is_strict.ok().flatten() {
        None => start(jni, thread),
        Some(true) => Agent::guarded((), |agent| {
            agent.stop(jni, "the test tried to hand work to another thread")
        }),
        Some(false) => Agent::guarded((), |agent| {
            let kept = jni.keep(thread);
            let started = agent.ready().starter.run(move |jni| {
                start(jni, kept.get());
                jni.checked(())
            });
            if started.recv() != Ok(Some(())) {
                start(jni, thread);
            }
            jni.forget(kept);
        }),
    }
}

fn get(jni: Jni, class: jobject, field: jobject) -> Option<Content> {
    Agent::guarded(None, |agent| agent.get_static(jni, class, field))
}

fn put(jni: Jni, class: jobject, field: jobject, content: Content) {
    Agent::guarded(None, |agent| agent.put_static(jni, class, field, content));
}

extern "system" fn get_object(jni: Jni, _: jobject, class: jobject, field: jobject) -> jobject {
    if let Some(Content::Object(object)) = get(jni, class, field) { object } else { null_mut() }
}

extern "system" fn get_long(jni: Jni, _: jobject, class: jobject, field: jobject) -> i64 {
    if let Some(Content::Value(Value::Integer(number))) = get(jni, class, field) {
        number
    } else {
        0
    }
}

extern "system" fn get_double(jni: Jni, _: jobject, class: jobject, field: jobject) -> f64 {
    if let Some(Content::Value(Value::Real(number))) = get(jni, class, field) {
        number
    } else {
        0.0
    }
}

extern "system" fn put_object(
    jni: Jni,
    _: jobject,
    object: jobject,
    class: jobject,
    field: jobject,
) {
    put(jni, class, field, Content::Object(object));
}

extern "system" fn put_long(jni: Jni, _: jobject, number: i64, class: jobject, field: jobject) {
    put(jni, class, field, Content::Value(Value::Integer(number)));
}

extern "system" fn put_double(jni: Jni, _: jobject, number: f64, class: jobject, field: jobject) {
    put(jni, class, field, Content::Value(Value::Real(number)));
}

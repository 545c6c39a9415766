//! The agent that Surefire and Gradle load into the JVMs that run tests. `docs/jvm.md` describes it.
//! With the option `service`, it is the agent of a service instead, and with `invivo` that of in-vivo tests.
//!
//! Nothing here may stop a JVM. A fault only makes its tests run again.

mod agent;
mod channel;
mod classes;
mod gradle;
mod guard;
mod hooks;
mod invivo;
mod jni;
mod jvmti;
mod launch;
mod loading;
mod natives;
mod origin;
mod overlap;
mod process;
mod scopes;
mod service;
mod stacks;
mod surefire;

mod embedded {
    include!(concat!(env!("OUT_DIR"), "/classes.rs"));
}

use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use jni_simple::{JNI_OK, JVMTIEnv, JavaVM, jint, jobject, jvmtiEventCallbacks};

use self::agent::Agent;
use self::classes::{Class, Transformer, class_file_load};
use self::guard::Guarded;
use self::jni::Jni;
use self::jvmti::Jvmti;

static AGENT: OnceLock<Agent> = OnceLock::new();

impl Guarded for Agent {
    fn instance() -> &'static OnceLock<Self> {
        &AGENT
    }

    fn has_panicked(&self) {
        self.give_up("the agent failed");
    }
}

/// # Safety
/// Only a JVM may call this, as it loads the agent.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Agent_OnLoad(
    vm: JavaVM,
    options: *const c_char,
    _: *mut c_void,
) -> jint {
    // SAFETY: the JVM passes a string or null.
    let mode = if options.is_null() { c"" } else { unsafe { CStr::from_ptr(options) } };
    panic::set_hook(Box::new(|_| {}));
    if mode == c"service" {
        let _ = panic::catch_unwind(AssertUnwindSafe(|| service::load(Jvmti::open(vm))));
        return JNI_OK;
    }
    if mode == c"invivo" {
        let _ = panic::catch_unwind(AssertUnwindSafe(|| invivo::load(Jvmti::open(vm))));
        return JNI_OK;
    }
    let _ = panic::catch_unwind(AssertUnwindSafe(|| {
        let jvmti = Jvmti::open(vm).filter(|_| AGENT.get().is_none())?;
        let agent = Agent::start(jvmti, mode == c"gradle")?;
        let callbacks = jvmtiEventCallbacks::default()
            .with_VMStart(vm_start)
            .with_VMInit(vm_init)
            .with_VMDeath(vm_death)
            .with_ClassFileLoadHook(class_file_load::<Agent>);
        AGENT.set(agent).ok()?;
        jvmti.listen(&callbacks)
    }));
    JNI_OK
}

extern "system" fn vm_start(_: JVMTIEnv, jni: jni_simple::JNIEnv) {
    Agent::guarded((), |agent| agent.vm_starts(Jni(jni)));
}

extern "system" fn vm_init(_: JVMTIEnv, jni: jni_simple::JNIEnv, _: jobject) {
    Agent::guarded((), |agent| agent.vm_is_ready(Jni(jni)));
}

extern "system" fn vm_death(_: JVMTIEnv, jni: jni_simple::JNIEnv) {
    Agent::guarded((), |agent| agent.vm_ends(Jni(jni)));
}

impl Transformer for Agent {
    fn change(jni: Jni, class: &Class) -> Option<(*mut u8, usize)> {
        Agent::guarded(None, |agent| {
            let changed = agent.transform(jni, Some(class).filter(|it| !it.name.is_empty())?)?;
            let copy = agent.jvmti.copy(&changed);
            // Without its probes the class would seem unused.
            if copy.is_none() {
                agent.give_up("it ran out of memory");
            }
            Some((copy?, changed.len()))
        })
    }
}

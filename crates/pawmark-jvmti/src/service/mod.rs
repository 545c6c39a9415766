//! The agent in a service that stays up. `docs/service-jvm.md` describes it.
//!
//! Nothing here may stop or block the service. A fault only tells the relay that hits are lost.

mod exporters;
mod hooks;
mod link;
mod loading;
mod natives;
mod outbox;
mod ownership;
mod sites;

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use jni_simple::{JNIEnv, JVMTIEnv, jobject, jvmtiEventCallbacks};
use pawmark_report::{Hello, Message};

use self::exporters::Exporters;
use self::outbox::Outbox;
use self::ownership::Ownership;
use self::sites::Sites;
use crate::agent::lock;
use crate::classes::{Class, Transformer, class_file_load};
use crate::embedded::SERVICE_HELPERS;
use crate::guard::Guarded;
use crate::jni::{Jni, Static};
use crate::jvmti::Jvmti;
use crate::process::{say, variable};

const PROBES: &str = "java/pawmark/service/Probes";
const DRAINER: &str = "java/pawmark/service/Drainer";

static SERVICE: OnceLock<Service> = OnceLock::new();

struct Service {
    jvmti: Jvmti,
    ownership: Ownership,
    /// What relative paths start from.
    folder: PathBuf,
    helpers: OnceLock<Helpers>,
    sites: Mutex<Sites>,
    outbox: Mutex<Outbox>,
    exporters: Exporters,
}

/// The methods of the Java helpers that the agent calls.
struct Helpers {
    hit: Static,
    location: Static,
    run: Static,
    finish: Static,
}

impl Guarded for Service {
    fn instance() -> &'static OnceLock<Self> {
        &SERVICE
    }

    fn has_panicked(&self) {
        self.lose("its agent failed");
    }
}

/// `jvmti` is `None` if the JVM has no tool interface that serves.
pub fn load(jvmti: Option<Jvmti>) {
    if SERVICE.get().is_none()
        && let Err(why) = start(jvmti)
    {
        say(&format!("this JVM runs without probes: {why}"));
    }
}

fn start(jvmti: Option<Jvmti>) -> Result<(), String> {
    const UNFIT: &str = "it does not let an agent change classes";
    let (jvmti, mut outbox) = (jvmti.ok_or(UNFIT)?, Outbox::new(link::connect()?));
    let instance = format!("{}-{:x}", std::process::id(), pawmark_report::now());
    outbox.add(&Message::Hello(Hello { instance, runtime: "jvm".into() }));
    outbox.send();
    let folder = std::env::current_dir().unwrap_or_default();
    let sources = folder.join(variable("PAWMARK_SOURCES").unwrap_or_default());
    let ownership = Ownership::new(
        &sources.canonicalize().unwrap_or(sources).to_string_lossy(),
        &variable("PAWMARK_PACKAGES").unwrap_or_default(),
        &jvmti.property("java.home").unwrap_or_default(),
    );
    let (helpers, sites, exporters) = Default::default();
    let outbox = Mutex::new(outbox);
    SERVICE.get_or_init(|| Service { jvmti, ownership, folder, helpers, sites, outbox, exporters });
    let callbacks = jvmtiEventCallbacks::default()
        .with_VMInit(vm_init)
        .with_VMDeath(vm_death)
        .with_ClassFileLoadHook(class_file_load::<Service>);
    jvmti.listen_once_ready(&callbacks).ok_or_else(|| UNFIT.into())
}

impl Service {
    fn lose(&self, why: &str) {
        lock(&self.outbox).lose(why);
    }

    /// The JDK's first classes load unseen, which is faster, and those with hooks are changed after.
    fn watch(&self, jni: Jni) -> Option<()> {
        for (name, bytes) in SERVICE_HELPERS {
            jni.bind(jni.define(name, bytes)?, &natives::of(name))?;
        }
        let location = "(Ljava/security/ProtectionDomain;)Ljava/lang/String;";
        let helpers = Helpers {
            hit: jni.find(PROBES, "hit", "(I)V")?,
            location: jni.find(PROBES, "location", location)?,
            run: jni.find(DRAINER, "run", "()V")?,
            finish: jni.find(DRAINER, "finish", "()V")?,
        };
        let thread = jni.call(jni.find(DRAINER, "prepare", "()Ljava/lang/Thread;")?, &[])?;
        self.helpers.set(helpers).ok()?;
        self.jvmti.run_thread(thread, drain)?;
        self.jvmti.watch_classes()?;
        self.catch_up(jni)
    }
}

extern "system" fn vm_init(_: JVMTIEnv, jni: JNIEnv, _: jobject) {
    Service::guarded((), |service| {
        if service.watch(Jni(jni)).is_none() {
            service.lose("its JVM does not let the agent watch it");
        }
    });
}

extern "system" fn drain(_: JVMTIEnv, jni: JNIEnv, _: *mut c_void) {
    Service::guarded((), |service| {
        service.helpers.get().and_then(|helpers| Jni(jni).call(helpers.run, &[]));
        service.lose("the agent's thread has ended");
    });
}

extern "system" fn vm_death(_: JVMTIEnv, jni: JNIEnv) {
    Service::guarded((), |service| {
        if service.helpers.get().and_then(|helpers| Jni(jni).call(helpers.finish, &[])).is_none() {
            service.lose("its last hits could not be read");
        }
        lock(&service.outbox).close();
    });
}

impl Transformer for Service {
    fn change(jni: Jni, class: &Class) -> Option<(*mut u8, usize)> {
        Service::guarded(None, |service| {
            let changed = service.transform(jni, class, !class.loader.is_null())?;
            let copy = service.jvmti.copy(&changed);
            if copy.is_none() {
                service.lose("its JVM ran out of memory");
            }
            Some((copy?, changed.len()))
        })
    }
}

//! The Java helpers that the agent calls, and the few objects that it keeps.

use jni_simple::jobject;
use pawmark_classfile::GATE;
use pawmark_invivo::state::Value;

use super::heap::{Kept, Slot};
use super::natives;
use crate::embedded::INVIVO_HELPERS;
use crate::jni::{Jni, Static};
use crate::jvmti::Jvmti;

pub const PACKAGE: &str = "java/pawmark/invivo/";

pub struct Helpers {
    pub headers_work: Static,
    pub adopt: Static,
    pub find_suspects: Static,
    pub enter_suspects: Static,
    pub find: Static,
    pub declines: Static,
    pub run: Static,
    pub enter: Static,
    pub leave: Static,
    pub stop: Static,
    pub is_fresh: Static,
    pub array: Static,
    pub name_of: Static,
    pub mute: Static,
    pub clear: Static,
    thread: Static,
    /// Only where there are virtual threads.
    pub carrier: Option<Static>,
    pub end_thread_locals: Static,
    pub thread_locals: [Slot; 2],
    pub thread_name: Slot,
    /// From JDK 21 on, the flag lies in an object of its own, which a virtual thread lacks.
    daemon: (Option<Slot>, Slot),
    /// The copies of the objects that are in `originals`.
    pub copies: Kept,
    pub timeout: Kept,
    /// That of references which are in no queue.
    pub no_queue: Kept,
    pub platform_loader: Kept,
    /// The class of the loaders of tests.
    pub test_loader: Kept,
}

/// In `descriptor`, `O` stands for `Object`, `T` for `String` and `K` for `Class`.
pub fn find(jni: Jni, class: &str, name: &str, descriptor: &str) -> Option<Static> {
    let spell = |letter| match letter {
        'O' => "Ljava/lang/Object;".into(),
        'T' => "Ljava/lang/String;".into(),
        'K' => "Ljava/lang/Class;".into(),
        other => String::from(other),
    };
    jni.find(&format!("{PACKAGE}{class}"), name, &descriptor.chars().map(spell).collect::<String>())
}

impl Helpers {
    pub fn define(jvmti: Jvmti, jni: Jni, objects: usize) -> Option<Self> {
        let thread = jni.class("java/lang/Thread")?;
        jvmti.export(jni, thread, "jdk.internal.misc", jni.class(GATE)?)?;
        for (name, bytes) in INVIVO_HELPERS.iter().filter(|it| it.0 != GATE) {
            jni.bind(jni.define(name, bytes)?, &natives::of(name))?;
        }
        // A hook must not be the first to use these, since it may run beneath their initialisers.
        jni.call_for_number(find(jni, "Hooks", "isTesting", "()Z")?, &[])?;
        jni.call(find(jni, "Sandbox", "guardThreadStarts", "()V")?, &[])?;
        let queue = |name| {
            jni.static_object(
                "java/lang/ref/ReferenceQueue",
                name,
                "Ljava/lang/ref/ReferenceQueue;",
            )
        };
        let locals = |name| jni.slot(thread, name, "Ljava/lang/ThreadLocal$ThreadLocalMap;");
        let platform = jni.find(
            "java/lang/ClassLoader",
            "getPlatformClassLoader",
            "()Ljava/lang/ClassLoader;",
        )?;
        let holder = jni.slot(thread, "holder", "Ljava/lang/Thread$FieldHolder;");
        let flags =
            if holder.is_some() { jni.class("java/lang/Thread$FieldHolder")? } else { thread };
        Some(Self {
            daemon: (holder, jni.slot(flags, "daemon", "Z")?),
            headers_work: find(jni, "Headers", "work", "()Z")?,
            adopt: find(jni, "Headers", "adopt", "([OI[I)V")?,
            find_suspects: find(jni, "Headers", "findSuspects", "([OII)I")?,
            enter_suspects: find(jni, "Headers", "enterSuspects", "()V")?,
            find: find(jni, "Tests", "find", "(K[T)O")?,
            declines: find(jni, "Tests", "declines", "(O[O)T")?,
            run: find(jni, "Tests", "run", "(O[O)[T")?,
            enter: find(jni, "Sandbox", "enter", "(Z)V")?,
            leave: find(jni, "Sandbox", "leave", "()V")?,
            stop: find(jni, "Sandbox", "stop", "(T)V")?,
            is_fresh: find(jni, "Sandbox", "isFresh", "(K)Z")?,
            array: find(jni, "Makers", "array", "(KI)O")?,
            name_of: find(jni, "Makers", "nameOf", "(O)T")?,
            mute: find(jni, "Makers", "mute", "(TO)O")?,
            clear: find(jni, "Makers", "clear", "([OI)V")?,
            thread: jni.find(
                &format!("{PACKAGE}Makers"),
                "thread",
                "(Ljava/lang/String;)Ljava/lang/Thread;",
            )?,
            carrier: jni.find("java/lang/Thread", "currentCarrierThread", "()Ljava/lang/Thread;"),
            end_thread_locals: jni.find(
                "jdk/internal/misc/TerminatingThreadLocal",
                "threadTerminated",
                "()V",
            )?,
            thread_locals: [locals("threadLocals")?, locals("inheritableThreadLocals")?],
            thread_name: jni.slot(thread, "name", "Ljava/lang/String;")?,
            copies: jni.keep(jni.new_objects(objects)?),
            timeout: jni.keep(jni.call(find(jni, "Makers", "timeout", "()O")?, &[])?),
            no_queue: jni.keep(queue("NULL").or_else(|| queue("NULL_QUEUE"))?),
            platform_loader: jni.keep(jni.call(platform, &[])?),
            test_loader: jni.keep(jni.class(&format!("{PACKAGE}Tests$Loader"))?),
        })
    }

    pub fn new_thread(&self, jni: Jni, name: &str) -> Option<jobject> {
        jni.call(self.thread, &[jni.string(name)?.into()])
    }

    pub fn is_daemon(&self, jni: Jni, thread: jobject) -> bool {
        let holder = self.daemon.0.map_or(thread, |it| jni.object(thread, it));
        holder.is_null() || jni.primitive(holder, self.daemon.1) != Value::Integer(0)
    }

    /// Only new threads inherit this. The JVM counts a platform thread as it was started.
    pub fn pose_as_daemon(&self, jni: Jni, thread: jobject, is_daemon: bool) {
        let holder = self.daemon.0.map_or(thread, |it| jni.object(thread, it));
        jni.set_primitive(holder, self.daemon.1, Value::Integer(is_daemon.into()));
    }

    pub fn is_jdks(&self, jni: Jni, loader: jobject) -> bool {
        loader.is_null() || jni.is_same(loader, self.platform_loader.get())
    }

    pub fn is_tests(&self, jni: Jni, loader: jobject) -> bool {
        jni.is_instance(loader, self.test_loader.get())
    }
}

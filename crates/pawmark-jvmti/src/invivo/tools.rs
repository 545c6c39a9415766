//! The calls of the JVM's tool interface that only in-vivo tests need.
//!
//! The unsafe blocks pass references that came from the JVM, and places for its results.

use std::ffi::c_void;
use std::ptr::null_mut;

use jni_simple::{JNIEnv, JVMTIEnv, jint, jobject, jvmtiCapabilities, jvmtiError};

use super::heap::Slot;
use crate::guard::Guarded;
use crate::jni::Jni;
use crate::jvmti::{Jvmti, NORMAL_PRIORITY, ok};

const STATIC: jint = 0x8;
const FINAL: jint = 0x10;
const BLOCKED_ON_MONITOR: jint = 0x400;

type Work = Box<dyn FnOnce(Jni) + Send>;

pub struct Declared {
    pub slot: Slot,
    pub name: String,
    pub descriptor: String,
    pub is_final: bool,
}

impl Jvmti {
    /// Only one agent may suspend threads, so a replay leaves that to a debugger.
    pub fn ask_for_rights(self, suspends: bool, has_virtual_threads: bool) -> Option<()> {
        let mut rights = jvmtiCapabilities::default();
        rights.set_can_get_constant_pool(true);
        rights.set_can_get_owned_monitor_info(true);
        rights.set_can_signal_thread(true);
        rights.set_can_suspend(suspends);
        rights.set_can_support_virtual_threads(has_virtual_threads);
        // SAFETY: see above.
        ok(unsafe { self.0.AddCapabilities(&rights) })
    }

    /// Lets the classes of `to`'s module use a package of `from`'s.
    pub fn export(self, jni: Jni, from: jobject, package: &str, to: jobject) -> Option<()> {
        // SAFETY: see above.
        ok(unsafe { self.0.AddModuleExports(jni.0.GetModule(from), package, jni.0.GetModule(to)) })
    }

    pub fn hash(self, object: jobject) -> i32 {
        let mut hash = 0;
        // SAFETY: see above.
        _ = unsafe { self.0.GetObjectHashCode(object, &mut hash) };
        hash
    }

    /// As `Class.getName` gives it, but for the slash in the name of a hidden class.
    pub fn java_name(self, class: jobject) -> Option<String> {
        // SAFETY: see above.
        let signature =
            self.text(|it| unsafe { self.0.GetClassSignature(class, it, null_mut()) })?;
        let primitives =
            ["Zboolean", "Bbyte", "Cchar", "Sshort", "Iint", "Jlong", "Ffloat", "Ddouble", "Vvoid"];
        let primitive = primitives.iter().find_map(|it| it.strip_prefix(&signature));
        let name = primitive.or_else(|| signature.strip_prefix('L')?.strip_suffix(';'));
        Some(name.unwrap_or(&signature).replace('/', "."))
    }

    pub fn loader(self, class: jobject) -> jobject {
        let mut loader = null_mut();
        // SAFETY: see above.
        _ = unsafe { self.0.GetClassLoader(class, &mut loader) };
        loader
    }

    pub fn interfaces(self, class: jobject) -> Vec<jobject> {
        // SAFETY: see above.
        self.objects(|count, list| unsafe { self.0.GetImplementedInterfaces(class, count, list) })
    }

    pub fn fields(self, class: jobject) -> Option<Vec<Declared>> {
        // SAFETY: see above.
        let ids = self.objects(|count, list| unsafe { self.0.GetClassFields(class, count, list) });
        ids.into_iter().map(|id| self.field(class, id as usize)).collect()
    }

    pub fn field(self, class: jobject, id: usize) -> Option<Declared> {
        let (field, none, mut modifiers) = (id as jobject, null_mut(), 0);
        // SAFETY: see above.
        unsafe {
            ok(self.0.GetFieldModifiers(class, field, &mut modifiers))?;
            let name = self.text(|it| self.0.GetFieldName(class, field, it, none, none))?;
            let descriptor = self.text(|it| self.0.GetFieldName(class, field, none, it, none))?;
            let slot =
                Slot { id, kind: descriptor.bytes().next()?, is_static: modifiers & STATIC != 0 };
            Some(Declared { slot, name, descriptor, is_final: modifiers & FINAL != 0 })
        }
    }

    pub fn owner(self, class: jobject, slot: Slot) -> Option<jobject> {
        let mut owner = null_mut();
        // SAFETY: see above.
        ok(unsafe { self.0.GetFieldDeclaringClass(class, slot.id as jobject, &mut owner) })?;
        Some(owner)
    }

    /// As in a class file, after its count.
    pub fn constant_pool(self, class: jobject) -> Option<Vec<u8>> {
        let (mut count, mut length, mut bytes) = (0, 0, null_mut());
        // SAFETY: the JVM puts that many bytes there.
        unsafe {
            ok(self.0.GetConstantPool(class, &mut count, &mut length, &mut bytes))?;
            let entries = std::slice::from_raw_parts(bytes, length as usize);
            let pool = [&(count as u16).to_be_bytes(), entries].concat();
            _ = self.0.Deallocate(bytes);
            Some(pool)
        }
    }

    /// Starts a daemon that Java code cannot list, and that no pause includes.
    pub fn spawn(self, thread: jobject, work: impl FnOnce(Jni) + Send + 'static) -> Option<()> {
        extern "system" fn run(_: JVMTIEnv, jni: JNIEnv, work: *mut c_void) {
            // SAFETY: it is the box that was made below.
            let work = unsafe { Box::from_raw(work.cast::<Work>()) };
            super::Agent::guarded((), |_| work(Jni(jni)));
        }
        let work = Box::into_raw(Box::new(Box::new(work) as Work));
        // SAFETY: see above.
        ok(unsafe { self.0.RunAgentThread(thread, run, work.cast(), NORMAL_PRIORITY) })?;
        self.mark(thread);
        Some(())
    }

    pub fn current_thread(self) -> jobject {
        let mut thread = null_mut();
        // SAFETY: see above.
        _ = unsafe { self.0.GetCurrentThread(&mut thread) };
        thread
    }

    pub fn is_blocked(self, thread: jobject) -> bool {
        let mut state = 0;
        // SAFETY: see above.
        _ = unsafe { self.0.GetThreadState(thread, &mut state) };
        state & BLOCKED_ON_MONITOR != 0
    }

    pub fn holds_monitors(self, thread: jobject) -> bool {
        // SAFETY: see above.
        !self
            .objects(|count, list| unsafe { self.0.GetOwnedMonitorInfo(thread, count, list) })
            .is_empty()
    }

    pub fn suspend(self, thread: jobject) -> Option<()> {
        // SAFETY: see above.
        ok(unsafe { self.0.SuspendThread(thread) })
    }

    pub fn resume(self, threads: &[jobject]) {
        let mut results = vec![jvmtiError(0); threads.len()];
        // SAFETY: there is room for a result for each thread.
        _ = unsafe {
            self.0.ResumeThreadList(threads.len() as jint, threads.as_ptr(), results.as_mut_ptr())
        };
    }

    pub fn suspend_virtual(self, except: &[jobject]) -> Option<()> {
        // SAFETY: the threads are as many as is said.
        ok(unsafe { self.0.SuspendAllVirtualThreads(except.len() as jint, except.as_ptr()) })
    }

    pub fn resume_virtual(self) {
        // SAFETY: an empty list is not read.
        _ = unsafe { self.0.ResumeAllVirtualThreads(0, std::ptr::dangling()) };
    }

    pub fn throw_in(self, thread: jobject, error: jobject) {
        // SAFETY: see above.
        _ = unsafe { self.0.StopThread(thread, error) };
    }

    /// The class and the name of each method on a thread's stack, the innermost first.
    pub fn frames(self, jni: Jni, thread: jobject) -> impl Iterator<Item = (String, String)> {
        self.stack(thread, 2048).into_iter().filter_map(move |method| {
            let (class, name, _) = self.method(method)?;
            let class_name = self.java_name(class);
            jni.release(class);
            Some((class_name?, name))
        })
    }
}

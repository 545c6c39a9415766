//! What is on the stacks of threads.

use std::ptr::null_mut;
use std::sync::Arc;

use jni_simple::jobject;
use rustc_hash::FxHashMap;

use crate::agent::{Agent, lock};
use crate::jni::Jni;

const MAX_DEPTH: usize = 1024;

/// By the JVM's id for a method.
pub type Frames = FxHashMap<usize, Option<Arc<Frame>>>;

pub struct Frame {
    pub class: String,
    pub name: String,
    descriptor: String,
}

impl Agent {
    /// The innermost first. Null stands for the current thread.
    pub fn stack(&self, jni: Jni, thread: jobject, limit: usize) -> Vec<Arc<Frame>> {
        let describe = |method| {
            let (reference, name, descriptor) = self.jvmti.method(method)?;
            let class = self.jvmti.name(reference);
            jni.release(reference);
            Some(Arc::new(Frame { class: class?, name, descriptor }))
        };
        let frame = |method: jobject| {
            let known = lock(&self.frames).get(&(method as usize)).cloned();
            let frame = known.unwrap_or_else(|| describe(method));
            lock(&self.frames).insert(method as usize, frame.clone());
            frame
        };
        self.jvmti.stack(thread, limit).into_iter().filter_map(frame).collect()
    }

    /// A runner of the project's own is no test.
    pub fn is_called_by_project(&self, jni: Jni) -> bool {
        let (stack, registry) = (self.stack(jni, null_mut(), MAX_DEPTH), lock(&self.registry));
        stack.iter().any(|frame| frame.name != "run" && registry.own.contains(&frame.class))
    }

    /// The JVM's and the runner's threads need not be looked at for each test.
    pub fn mark_threads(&self) {
        self.jvmti.threads().into_iter().for_each(|thread| self.jvmti.mark(thread));
    }

    /// A loop that an earlier test started passes no probe again.
    pub fn note_running_methods(&self, jni: Jni) {
        let threads = self.jvmti.threads().into_iter().filter(|it| !self.jvmti.is_marked(*it));
        let frames: Vec<_> =
            threads.flat_map(|thread| self.stack(jni, thread, MAX_DEPTH)).collect();
        let registry = lock(&self.registry);
        let own = frames.iter().filter(|frame| registry.own.contains(&frame.class));
        let probe =
            |it: &Arc<Frame>| registry.probe(&it.class, &format!("{}{}", it.name, it.descriptor));
        let probes: Vec<u32> = own.filter_map(probe).collect();
        if !probes.is_empty() {
            self.channel.note_numbers(&["hits"], &probes);
        }
    }
}

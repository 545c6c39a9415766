//! A thread that does what its caller must not.

use std::sync::mpsc::{self, Receiver, Sender};

use jni_simple::jobject;

use super::heap::Kept;
use crate::jni::Jni;
use crate::jvmti::Jvmti;

type Errand = Box<dyn FnOnce(Jni) + Send>;

pub struct Errands {
    pub thread: Kept,
    queue: Sender<Errand>,
}

impl Errands {
    pub fn start(jvmti: Jvmti, jni: Jni, thread: jobject) -> Option<Self> {
        let (queue, errands) = mpsc::channel::<Errand>();
        jvmti.spawn(thread, |jni| {
            errands.into_iter().for_each(|errand| _ = jni.in_frame(|| errand(jni)))
        })?;
        Some(Self { thread: jni.keep(thread), queue })
    }

    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Jni) -> T + Send + 'static,
    ) -> Receiver<T> {
        let (done, result) = mpsc::channel();
        _ = self.queue.send(Box::new(move |jni| _ = done.send(work(jni))));
        result
    }
}

//! Tells OpenTelemetry's own work from the service's. No test gains from what an exporter sends.

use std::ptr::null_mut;
use std::sync::Mutex;

use jni_simple::jobject;
use rustc_hash::FxHashMap;

use crate::agent::lock;
use crate::jni::Jni;
use crate::jvmti::Jvmti;

const MAX_DEPTH: usize = 32;

/// Shading may put a package in front of these.
const PACKAGES: &[&str] = &["io/opentelemetry/exporter/", "io/opentelemetry/sdk/trace/export/"];
/// The stock agent keeps its SDK and its HTTP client there, and no code that wraps the service's.
const LOADER: &str = "io/opentelemetry/javaagent/bootstrap/AgentClassLoader";

/// By the JVM's id for a method: whether it is an exporter's.
#[derive(Default)]
pub struct Exporters(Mutex<FxHashMap<usize, bool>>);

impl Exporters {
    pub fn are_on_stack(&self, jvmti: Jvmti, jni: Jni) -> bool {
        let exports = |method: jobject| {
            let known = lock(&self.0).get(&(method as usize)).copied();
            known.unwrap_or_else(|| {
                let exports = is_exporters(jvmti, jni, method).unwrap_or(false);
                lock(&self.0).insert(method as usize, exports);
                exports
            })
        };
        jvmti.stack(null_mut(), MAX_DEPTH).into_iter().any(exports)
    }
}

fn is_exporters(jvmti: Jvmti, jni: Jni, method: jobject) -> Option<bool> {
    let (class, ..) = jvmti.method(method)?;
    let (name, loader) = (jvmti.name(class), jvmti.loader_name(jni, class));
    jni.release(class);
    let name = name?;
    Some(PACKAGES.iter().any(|it| name.contains(it)) || loader.is_some_and(|it| it == LOADER))
}

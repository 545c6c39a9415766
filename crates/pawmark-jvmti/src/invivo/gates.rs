//! The bound methods, and `Gate.java`. The lab needs no other helper.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard};

use jni_simple::{jint, jobject};
use pawmark_classfile::{GATE, Method};
use pawmark_invivo::settings::{self, MAX_BINDINGS, Member, Settings};
use pawmark_invivo::state::{State, Value};
use pawmark_invivo::verdict::Binding;

use super::heap::{Kept, Slot};
use super::layouts::Layouts;
use super::reading::{Graph, Limits, Reader, StaticField};
use crate::agent::lock;
use crate::embedded::INVIVO_HELPERS;
use crate::jni::Jni;
use crate::jvmti::Jvmti;

pub type Activate = extern "system" fn(Jni, jobject, jint, jobject, jobject);

/// As in `Gate.java`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    Closed,
    Open,
    Holding,
}

pub struct Gates {
    pub jvmti: Jvmti,
    class: Kept,
    state: Slot,
    chances: Kept,
    /// The objects that are being read. One activation at a time uses it.
    pub originals: Kept,
    layouts: Mutex<Layouts>,
    all: Mutex<Vec<&'static Gate>>,
}

pub struct Gate {
    pub number: usize,
    pub probability: f64,
    pub tests: Vec<Test>,
}

pub struct Test {
    pub binding: Binding,
    pub policy: Option<String>,
    pub is_disabled: AtomicBool,
    pub has_run: AtomicBool,
    /// The bound class, and the `Tests` object that was found from it.
    pub found: Mutex<Option<(Kept, Kept)>>,
    /// Those that it has read before.
    pub statics: Mutex<Vec<&'static StaticField>>,
}

impl Test {
    pub fn new(binding: Binding, policy: Option<String>) -> Self {
        let (is_disabled, has_run, found, statics) = Default::default();
        Self { binding, policy, is_disabled, has_run, found, statics }
    }
}

impl Gates {
    pub fn define(
        jvmti: Jvmti,
        jni: Jni,
        settings: &Settings,
        objects: usize,
        activate: Activate,
    ) -> Option<Self> {
        let class = jni.define(GATE, INVIVO_HELPERS.iter().find(|it| it.0 == GATE)?.1)?;
        jni.bind(
            class,
            &[(
                c"activate",
                c"(ILjava/lang/Class;[Ljava/lang/Object;)V",
                activate as *const c_void,
            )],
        )?;
        Some(Self {
            jvmti,
            class: jni.keep(class),
            state: jni.static_slot(class, "state", "I")?,
            chances: jni.keep(jni.static_object(GATE, "CHANCES", "[I")?),
            originals: jni.keep(jni.new_objects(objects.max(Limits::SAMPLE.objects))?),
            layouts: Mutex::new(Layouts::new(jvmti, jni, settings.omit.clone())),
            all: Mutex::default(),
        })
    }

    pub fn get(&self, number: jint) -> Option<&'static Gate> {
        lock(&self.all).get(number as usize).copied()
    }

    pub fn set_passage(&self, jni: Jni, passage: Passage) {
        jni.set_primitive(self.class.get(), self.state, Value::Integer(passage as i64));
    }

    pub fn set_probability(&self, jni: Jni, gate: &Gate, probability: f64) {
        jni.set_numbers(
            self.chances.get(),
            gate.number,
            &[(probability * f64::from(i32::MAX)) as i32],
        );
    }

    /// Returns the class with gates if it has a bound method, and the gates that are new. Each is open
    /// at first, so that its tests are looked for at its first call.
    pub fn add(
        &self,
        jni: Jni,
        name: &str,
        class: &pawmark_classfile::Gates,
        settings: &Settings,
    ) -> pawmark_classfile::Result<(Option<Vec<u8>>, Vec<&'static Gate>)> {
        let mut new = Vec::new();
        let gated = class.apply(&mut |Method { name: own, parameters, binding }| {
            let method =
                Member { class: name.replace('/', "."), name: own, parameters: Some(parameters) };
            let binds = settings::tests_of(&method, &binding, &settings.bind);
            let chances = binds.iter().map(|it| it.probability.unwrap_or(settings.probability).0);
            let (probability, mut all) = (chances.reduce(f64::max)?, lock(&self.all));
            let known = all.iter().position(|gate| gate.tests[0].binding.method == method);
            let number = known.or(Some(all.len())).filter(|it| *it < MAX_BINDINGS)?;
            if known.is_none() {
                let tests = binds.into_iter().map(|it| {
                    Test::new(
                        Binding { method: method.clone(), test: it.test },
                        it.policy.or(settings.policy.clone()),
                    )
                });
                all.push(Box::leak(Box::new(Gate { number, probability, tests: tests.collect() })));
                new.push(all[number]);
            }
            Some(number as u32)
        })?;
        new.iter().for_each(|gate| self.set_probability(jni, gate, 1.0));
        Ok((gated, new))
    }

    pub fn layouts(&self) -> MutexGuard<'_, Layouts> {
        lock(&self.layouts)
    }

    pub fn read<T>(
        &self,
        jni: Jni,
        graph: &mut Graph,
        limits: Limits,
        work: impl FnOnce(&mut Reader) -> T,
    ) -> T {
        let (jvmti, layouts, originals) = (self.jvmti, &mut *self.layouts(), self.originals.get());
        work(&mut Reader {
            jni,
            jvmti,
            layouts,
            graph,
            originals,
            limits,
            pending: VecDeque::new(),
        })
    }

    /// The nearest objects, read while other threads go on.
    pub fn sample(&self, jni: Jni, values: jobject) -> Option<State> {
        let mut graph = Graph::default();
        let read = |reader: &mut Reader| reader.arguments(values).and_then(|()| reader.finish());
        let result = jni.in_frame(|| self.read(jni, &mut graph, Limits::SAMPLE, read));
        (0..graph.kinds.len())
            .for_each(|it| jni.set_element(self.originals.get(), it, std::ptr::null_mut()));
        result?.ok().map(|()| graph.state)
    }
}

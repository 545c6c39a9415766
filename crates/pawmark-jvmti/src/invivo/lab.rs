//! Under `pawmark run`: notes the states in which tests call bound methods, so that production need
//! not test them. It costs nothing until a bound class loads.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use jni_simple::{jint, jobject};
use pawmark_invivo::novelty::{self, Seen};
use pawmark_invivo::settings::Settings;
use pawmark_invivo::{LAB_BINDINGS, LAB_STATES};
use rustc_hash::FxHashMap;

use super::gates::{Gates, Passage};
use crate::guard::Guarded;
use crate::jni::Jni;
use crate::jvmti::Jvmti;

/// After so many known states in a row, a gate looks at half as many calls.
const PATIENCE: u32 = 256;

pub struct Lab {
    jvmti: Jvmti,
    settings: Settings,
    states: PathBuf,
    gates: OnceLock<Option<Gates>>,
    notes: Mutex<Option<Notes>>,
}

struct Notes {
    seen: Seen,
    /// By gate: the known states since the last new one.
    streaks: FxHashMap<usize, u32>,
}

impl Lab {
    pub fn new(jvmti: Jvmti, root: &str) -> Self {
        let root = PathBuf::from(root);
        let settings =
            fs::read(root.join(LAB_BINDINGS)).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let (gates, notes) = Default::default();
        Self {
            jvmti,
            settings: settings.unwrap_or_default(),
            states: root.join(LAB_STATES),
            gates,
            notes,
        }
    }

    pub fn add_gates(
        &self,
        jni: Jni,
        name: &str,
        bytes: &[u8],
        is_own: impl FnOnce() -> bool,
    ) -> Option<Vec<u8>> {
        let is_named = self.settings.bind.iter().any(|it| it.method.is_in(name));
        (is_named || is_own() && pawmark_classfile::Gates::may_be_annotated(bytes)).then_some(())?;
        let define = || {
            let gates = Gates::define(self.jvmti, jni, &self.settings, 0, activate)?;
            gates.set_passage(jni, Passage::Open);
            Some(gates)
        };
        let class = pawmark_classfile::Gates::of(bytes).ok()?;
        self.gates.get_or_init(define).as_ref()?.add(jni, name, &class, &self.settings).ok()?.0
    }

    /// A call goes unnoted while another is being looked at.
    fn note(&self, jni: Jni, gate: jint, values: jobject) -> Option<()> {
        let (gates, mut notes) = (self.gates.get()?.as_ref()?, self.notes.try_lock().ok()?);
        let (gate, state) = (gates.get(gate)?, gates.sample(jni, values)?);
        let notes = notes.get_or_insert_with(|| {
            let seen = Seen::read(&fs::read_to_string(&self.states).unwrap_or_default());
            Notes { seen, streaks: FxHashMap::default() }
        });
        let keys = gate.tests.iter().map(|test| novelty::key(&test.binding, &state));
        let lines: String = keys.filter(|key| notes.seen.add(*key)).map(Seen::line).collect();
        let streak = notes.streaks.entry(gate.number).or_default();
        *streak = if lines.is_empty() { *streak + 1 } else { 0 };
        gates.set_probability(jni, gate, 0.5f64.powi((*streak / PATIENCE) as i32));
        if !lines.is_empty() {
            fs::create_dir_all(self.states.parent()?).ok()?;
            File::options()
                .create(true)
                .append(true)
                .open(&self.states)
                .ok()?
                .write_all(lines.as_bytes())
                .ok()?;
        }
        Some(())
    }
}

extern "system" fn activate(jni: Jni, _: jobject, gate: jint, _: jobject, values: jobject) {
    crate::Agent::guarded(None, |agent| agent.lab.note(jni, gate, values));
}

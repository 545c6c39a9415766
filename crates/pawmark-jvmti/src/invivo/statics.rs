//! A test's own values of static fields.
//!
//! Those that it has read in an earlier run are read together with the rest of the state. Any other
//! is read when the test asks for it, and so may no longer fit the rest.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jni_simple::jobject;
use pawmark_invivo::state::{Static, Value};
use pawmark_invivo::treatment::{Role, Treatment, role_of_own};
use rustc_hash::FxHashMap;

use super::Agent;
use super::heap::{Kept, Slot};
use super::reading::{Graph, Limits, Obstacle, Reader, StaticField};
use super::tester::{SESSION, Session, TESTER};
use crate::agent::lock;
use crate::jni::Jni;

#[derive(Clone, Copy)]
pub enum Content {
    Value(Value),
    Object(jobject),
}

pub struct Overlay {
    fields: FxHashMap<Slot, Entry>,
    /// The first field that was read late.
    late: Option<String>,
    /// A late reading has failed, and left objects without copies.
    is_spoilt: bool,
}

#[derive(Clone, Copy)]
enum Entry {
    Value(Value),
    Stored(Kept),
    /// It is the JDK's or a test's own, and has no copy.
    Real,
}

impl Overlay {
    pub fn of(graph: &Graph) -> Self {
        let values = graph.state.statics.iter().map(|it| Entry::Value(it.value));
        Self {
            fields: graph.slots.iter().copied().zip(values).collect(),
            late: None,
            is_spoilt: false,
        }
    }

    /// Returns the first field that was read late.
    pub fn discard(self, jni: Jni) -> Option<String> {
        self.fields.into_values().for_each(|entry| entry.discard(jni));
        self.late
    }
}

impl Entry {
    fn discard(self, jni: Jni) {
        if let Self::Stored(object) = self {
            jni.forget(object);
        }
    }
}

/// No Java code of a test may run within `work`.
fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    SESSION.with_borrow_mut(|session| session.as_mut().map(work))
}

impl Agent {
    /// `None` with an exception pending.
    pub(super) fn get_static(&self, jni: Jni, class: jobject, field: jobject) -> Option<Content> {
        let slot = self.resolve(jni, class, field)?;
        let entry = with_session(|session| session.statics.fields.get(&slot).copied())?;
        let entry = match entry {
            Some(entry) => entry,
            None => self.first_read(jni, class, slot).map_err(|why| self.stop(jni, &why)).ok()?,
        };
        Some(match (entry, slot.holds_objects()) {
            (Entry::Stored(object), _) => Content::Object(jni.local(object.get())),
            (Entry::Value(value), true) => Content::Object(self.copy_of(jni, value)),
            (Entry::Value(value), false) => Content::Value(value),
            (Entry::Real, true) => Content::Object(jni.object(class, slot)),
            (Entry::Real, false) => Content::Value(jni.primitive(class, slot)),
        })
    }

    pub(super) fn put_static(
        &self,
        jni: Jni,
        class: jobject,
        field: jobject,
        content: Content,
    ) -> Option<()> {
        let slot = self.resolve(jni, class, field)?;
        let is_tests =
            self.ready().helpers.is_tests(jni, self.jvmti.loader(self.jvmti.owner(class, slot)?));
        let entry = match content {
            Content::Object(object) if is_tests => {
                jni.set_object(class, slot, object);
                return Some(());
            }
            Content::Value(value) if is_tests => {
                jni.set_primitive(class, slot, value);
                return Some(());
            }
            Content::Object(object) => Entry::Stored(jni.keep(object)),
            Content::Value(value) => Entry::Value(value),
        };
        with_session(|session| session.statics.fields.insert(slot, entry))?
            .map(|old| old.discard(jni))
    }

    fn resolve(&self, jni: Jni, class: jobject, field: jobject) -> Option<Slot> {
        let field = jni.text(field)?;
        if TESTER.with_borrow(|tester| tester.as_ref().is_none_or(|it| it.is_overdue.load(Relaxed)))
        {
            self.stop(jni, "the test took too long");
            return None;
        }
        if field == "in.Ljava/io/InputStream;" && self.jvmti.loader(class).is_null() {
            self.stop(jni, "the test tried to take over a standard stream");
            return None;
        }
        let (name, descriptor) = field.split_once('.')?;
        jni.try_static(class, name, descriptor)
    }

    /// Leaves an error pending.
    pub(super) fn stop(&self, jni: Jni, why: &str) {
        jni.string(why)
            .into_iter()
            .for_each(|it| jni.throw_by(self.ready().helpers.stop, &[it.into()]));
    }

    fn first_read(&self, jni: Jni, class: jobject, slot: Slot) -> Result<Entry, String> {
        let helpers = &self.ready().helpers;
        jni.call(helpers.enter, &[true.into()]);
        let entry = with_session(|session| {
            let entry = jni
                .in_frame(|| self.read_late(jni, session, class, slot))
                .unwrap_or(Err(Obstacle::Unreadable));
            session.statics.is_spoilt |= entry.is_err();
            session.statics.fields.extend(entry.map(|it| (slot, it)));
            entry.map_err(|obstacle| self.explain(obstacle, &session.job.graph))
        });
        jni.call(helpers.leave, &[]);
        entry.unwrap_or_else(|| Err(String::new()))
    }

    fn read_late(
        &self,
        jni: Jni,
        session: &mut Session,
        class: jobject,
        slot: Slot,
    ) -> Result<Entry, Obstacle> {
        let (ready, Session { job, statics }) = (self.ready(), session);
        let owner = self
            .jvmti
            .owner(class, slot)
            .filter(|_| !statics.is_spoilt)
            .ok_or(Obstacle::Unreadable)?;
        let loader = self.jvmti.loader(owner);
        if ready.helpers.is_jdks(jni, loader) || ready.helpers.is_tests(jni, loader) {
            return Ok(Entry::Real);
        }
        let known = self.jvmti.java_name(owner).zip(self.jvmti.field(owner, slot.id));
        let (class, field) = known.ok_or(Obstacle::Unreadable)?;
        let name = format!("{class}.{}", field.name);
        let role = role_of_own(&name, &field.descriptor, &self.settings.omit);
        if field.is_final && role == Role::Plain && self.is_constant(jni, owner, slot) {
            return Ok(Entry::Real);
        }
        let (first, place) = (
            job.graph.kinds.len(),
            Static { class, field: field.name, descriptor: field.descriptor, value: Value::Null },
        );
        let learnt =
            &*Box::leak(Box::new(StaticField { class: jni.keep(owner), slot, role, place }));
        lock(&job.test.statics).push(learnt);
        let roots = |reader: &mut Reader| reader.static_field(learnt);
        let (result, pause) = if self.replay.is_some() || role != Role::Plain {
            let limits = Limits {
                objects: jni.length(ready.helpers.copies.get()),
                ..Limits::of(&self.settings, None)
            };
            (
                ready
                    .gates
                    .read(jni, &mut job.graph, limits, |it| roots(it).and_then(|()| it.finish())),
                Duration::ZERO,
            )
        } else {
            if jni.call_for_number(ready.helpers.is_fresh, &[owner.into()]) != Some(1) {
                statics.late.get_or_insert(name);
            }
            self.checkpoint(jni, &mut job.graph, roots)
        };
        self.pause.wake();
        (job.pause, job.cost) = (job.pause + pause, job.cost + pause);
        result?;
        self.build(jni, &job.graph, first).ok_or(Obstacle::Unreadable)?;
        Ok(Entry::Value(job.graph.state.statics.last().map_or(Value::Null, |it| it.value)))
    }

    /// Whether the value of a final field is production's own in any copy.
    fn is_constant(&self, jni: Jni, owner: jobject, slot: Slot) -> bool {
        let value =
            if slot.holds_objects() { jni.object(owner, slot) } else { std::ptr::null_mut() };
        let treatment =
            || self.ready().gates.layouts().of_object(jni, value).map(|it| it.treatment);
        value.is_null()
            || matches!(
                treatment(),
                Some(Treatment::Text | Treatment::Boxed | Treatment::Type | Treatment::Shared)
            )
    }
}

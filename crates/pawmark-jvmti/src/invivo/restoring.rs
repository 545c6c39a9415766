//! Turns a saved state into a graph, for a replay. The classes may have changed since: a new field
//! stays empty, and one that is gone is left out.

use std::ptr::null_mut;
use std::time::Duration;

use jni_simple::{jobject, jtype};
use pawmark_invivo::state::{Body, Name, Object, State, Value};
use pawmark_invivo::treatment::Role;

use super::Agent;
use super::gates::Test;
use super::helpers::{self, PACKAGE};
use super::reading::{Graph, Kind};
use super::tester::Job;
use crate::jni::Jni;

const LAMBDA: &str = "java.pawmark.invivo.Replay";

/// The objects that it has once its lambdas are spelt out.
pub fn room_for(state: &State) -> usize {
    spell_out_lambdas(state.clone()).objects.len()
}

/// Each becomes a proxy, whose handler has what it captured and what it calls.
fn spell_out_lambdas(mut state: State) -> State {
    for position in 0..state.objects.len() {
        let object = state.objects[position].clone();
        let (Some(target), Body::Fields(fields)) =
            (object.recipe.and_then(|it| it.target), object.body)
        else {
            continue;
        };
        let mut add = |class: &'static str, body| {
            state.objects.push(Object { class: class.into(), hash: 0, body, recipe: None });
            Value::Object(state.objects.len() as u32 - 1)
        };
        let captured = fields.into_iter().map(|(_, value)| match value {
            Value::Integer(_) => add("java.lang.Long", Body::Boxed(value)),
            Value::Real(_) => add("java.lang.Double", Body::Boxed(value)),
            _ => value,
        });
        let captured = Body::Elements(captured.collect());
        let mut fields = vec![(Name::from("captured"), add("[Ljava.lang.Object;", captured))];
        for (field, text) in ["owner", "name", "descriptor"].into_iter().zip(target) {
            fields.push((field.into(), add("java.lang.String", Body::Text(text))));
        }
        let handler = add(LAMBDA, Body::Fields(fields));
        state.objects[position].body = Body::Fields(vec![("h".into(), handler)]);
    }
    state
}

fn maker(jni: Jni, name: &str, descriptor: &str, arguments: &[jtype]) -> Option<jobject> {
    jni.call(helpers::find(jni, "Makers", name, descriptor)?, arguments)
}

fn class(jni: Jni, name: &str) -> Result<jobject, String> {
    let found = jni.string(name).and_then(|it| maker(jni, "type", "(T)K", &[it.into()]));
    found.ok_or_else(|| {
        format!("the class {name} is not found; give the application's with --class-path")
    })
}

fn constant(jni: Jni, [owner, name, descriptor]: &[Name; 3]) -> Result<Option<jobject>, String> {
    let owner = class(jni, owner)?;
    Ok(jni.static_slot(owner, name, descriptor).map(|slot| jni.object(owner, slot)))
}

/// A class or a constant is the lab's own, but the state's tables hold it by production's hash.
fn restore_hash(jni: Jni, saved: &Object) -> Option<()> {
    let object = match &saved.body {
        Body::Type(name) => class(jni, name).ok()?,
        Body::Constant(place) => constant(jni, place).ok()??,
        _ => return None,
    };
    let impose = helpers::find(jni, "Headers", "impose", "(OI)Z")?;
    if jni.call_for_number(impose, &[object.into(), saved.hash.into()])? == 1 {
        // From JDK 21 on, an enum keeps a copy.
        let copy = jni.slot(jni.class("java/lang/Enum")?, "hash", "I")?;
        jni.set_primitive(object, copy, Value::Integer(0));
    }
    Some(())
}

impl Agent {
    pub(super) fn run_replay(&self, jni: Jni) -> Result<(), String> {
        let (saved, gates) =
            (self.replay.as_ref().ok_or("there is nothing to replay")?, &self.ready().gates);
        const LOOKUP: &str = "Ljava/lang/invoke/MethodHandles$Lookup;";
        let share_lookup = || {
            let (lookup, own) =
                ("java/lang/invoke/MethodHandles$Lookup", jni.class(&format!("{PACKAGE}Replay"))?);
            let lookup = jni.static_object(lookup, "IMPL_LOOKUP", LOOKUP)?;
            jni.static_slot(own, "lookup", LOOKUP).map(|slot| jni.set_object(own, slot, lookup))
        };
        share_lookup().ok_or("this JVM cannot restore lambdas")?;
        let test = &*Box::leak(Box::new(Test::new(saved.binding.clone(), None)));
        let found = self.find(jni, test, class(jni, &saved.binding.method.class)?);
        let Some(found) = found.filter(|_| self.schedule.claim(jni, gates)) else { return Ok(()) };
        let graph = self.restore(jni, spell_out_lambdas(saved.state.clone()))?;
        self.schedule.post(Job {
            test,
            found,
            is_daemon: false,
            key: None,
            graph,
            pause: Duration::ZERO,
            cost: Duration::ZERO,
        });
        self.schedule.await_end(Duration::MAX);
        Ok(())
    }

    fn restore(&self, jni: Jni, mut state: State) -> Result<Graph, String> {
        let mut graph = Graph::default();
        // The initialisers of the other classes might hash these.
        let types = state.objects.iter().filter(|it| matches!(it.body, Body::Type(_)));
        let constants = state.objects.iter().filter(|it| matches!(it.body, Body::Constant(_)));
        types.chain(constants).for_each(|it| _ = jni.in_frame(|| restore_hash(jni, it)));
        for (position, object) in state.objects.iter_mut().enumerate() {
            let kind = jni
                .in_frame(|| self.restore_object(jni, position, object))
                .ok_or("there is no memory")?;
            graph.kinds.push(kind?);
        }
        for field in std::mem::take(&mut state.statics) {
            let slot = class(jni, &field.class)
                .ok()
                .and_then(|it| jni.static_slot(it, &field.field, &field.descriptor));
            graph.slots.extend(slot);
            state.statics.extend(slot.map(|_| field));
        }
        graph.state = state;
        self.check_types(jni, &graph)?;
        Ok(graph)
    }

    fn restore_object(
        &self,
        jni: Jni,
        position: usize,
        object: &mut Object,
    ) -> Result<Kind, String> {
        let gates = &self.ready().gates;
        let own = || match &object.recipe {
            Some(recipe) => {
                let made = jni
                    .strings(&recipe.interfaces)
                    .and_then(|it| maker(jni, "proxyType", "([T)K", &[it.into()]));
                made.ok_or_else(|| {
                    format!("one of the interfaces {} is not found", recipe.interfaces.join(", "))
                })
            }
            None => class(jni, &object.class),
        };
        let shared = match &object.body {
            Body::Mute(()) | Body::Memory(_) => return Ok(Kind { layout: None, is_shared: false }),
            Body::Text(text) => {
                let class = own()?;
                jni.string(text)
                    .and_then(|it| maker(jni, "named", "(KT)O", &[class.into(), it.into()]))
            }
            Body::Boxed(Value::Integer(it)) => {
                maker(jni, "box", "(KJD)O", &[own()?.into(), (*it).into(), 0f64.into()])
            }
            Body::Boxed(Value::Real(it)) => {
                maker(jni, "box", "(KJD)O", &[own()?.into(), 0i64.into(), (*it).into()])
            }
            Body::Constant(place) => constant(jni, place)?,
            // What only production had becomes null.
            Body::Type(name) => Some(class(jni, name).unwrap_or(null_mut())),
            Body::Shared(()) | Body::Boxed(_) => {
                own().map_or(Some(null_mut()), |it| maker(jni, "standIn", "(K)O", &[it.into()]))
            }
            Body::Hollow(()) if own().is_err() => Some(null_mut()),
            Body::Fields(_) | Body::Elements(_) | Body::Bytes(_) | Body::Hollow(()) => {
                let class = own()?;
                // A class shows its fields only once it is linked.
                _ = jni.checked(jni.try_static(class, "?", "I"));
                let layout = gates
                    .layouts()
                    .of(jni, class)
                    .ok_or_else(|| format!("{} cannot be loaded", object.class))?;
                if let Body::Fields(saved) = &mut object.body {
                    let value = |name: &str| {
                        saved.iter().find(|it| it.0 == name).map_or(Value::Null, |it| it.1)
                    };
                    *saved = layout
                        .fields
                        .iter()
                        .map(|it| (it.name.as_str().into(), value(&it.name)))
                        .collect();
                }
                return Ok(Kind { layout: Some(layout), is_shared: false });
            }
        };
        let shared =
            shared.ok_or_else(|| format!("a {} of the state is no longer there", object.class))?;
        jni.set_element(gates.originals.get(), position, shared);
        Ok(Kind { layout: None, is_shared: true })
    }

    /// JNI would store an object of the wrong type, and the JVM might then crash.
    fn check_types(&self, jni: Jni, graph: &Graph) -> Result<(), String> {
        let fits =
            helpers::find(jni, "Makers", "fits", "(KT)Z").ok_or("the agent lacks a helper")?;
        let fits = |value: Value, role: Role, descriptor: &str| {
            let position = match value {
                Value::Object(position) if descriptor.len() > 1 => position as usize,
                Value::Object(_) => return Some(false),
                Value::Caller => return Some(role == Role::Owner),
                Value::Integer(_) | Value::Real(_) => return Some(descriptor.len() == 1),
                Value::Null => return Some(true),
            };
            let found = match graph.kinds[position] {
                Kind { layout: Some(layout), .. } => layout.class.get(),
                Kind { is_shared: false, .. } => {
                    class(jni, &graph.state.objects[position].class).ok()?
                }
                _ => jni
                    .class_of(jni.element(self.ready().gates.originals.get(), position))
                    .unwrap_or(null_mut()),
            };
            Some(jni.call_for_number(fits, &[found.into(), jni.string(descriptor)?.into()])? == 1)
        };
        for (object, kind) in graph.state.objects.iter().zip(&graph.kinds) {
            let (Body::Fields(values), Some(layout)) = (&object.body, kind.layout) else {
                continue;
            };
            for (field, (_, value)) in layout.fields.iter().zip(values) {
                if jni.in_frame(|| fits(*value, field.role, &field.descriptor)) != Some(Some(true))
                {
                    return Err(format!(
                        "{}.{} no longer has the type of its saved value",
                        field.owner, field.name
                    ));
                }
            }
        }
        Ok(())
    }
}

//! Abstracts a state to a key, so that states which are alike are tested once.
//!
//! A key must be the same in every JVM. So it holds no identity, and nothing of the inside of the
//! JDK's classes but their sizes and the set of what they contain.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::state::{Body, State, Value, is_jdks};
use crate::verdict::Binding;

/// So many objects are looked at, the nearest first.
pub const OBJECTS: usize = 256;
const MAX_KEYS: usize = 1 << 18;

/// How many of the application's objects deep a key looks.
const DEPTH: usize = 3;
const SIZES: [&str; 6] = ["size", "count", "baseCount", "elementCount", "value", "intCompact"];

pub fn key(binding: &Binding, state: &State) -> u64 {
    let arguments = state.arguments.iter().map(|it| abstracted(state, *it, DEPTH));
    hash(
        [hash_text(&binding.method.to_string()), hash_text(&binding.test.to_string())]
            .into_iter()
            .chain(arguments),
    )
}

fn abstracted(state: &State, value: Value, depth: usize) -> u64 {
    let object = match value {
        Value::Object(index) => &state.objects[index as usize],
        Value::Integer(number) => return magnitude(number as f64),
        Value::Real(number) => return magnitude(number),
        Value::Null | Value::Caller => return 0,
    };
    let parts = match &object.body {
        Body::Text(text) => vec![text.is_empty().into()],
        Body::Boxed(value) => vec![abstracted(state, *value, 0)],
        Body::Constant([_, name, _]) => vec![hash_text(name)],
        Body::Bytes(bytes) | Body::Memory(bytes) => vec![bytes.is_empty().into()],
        _ if depth == 0 => Vec::new(),
        Body::Fields(fields) if !is_jdks(&object.class) => {
            let mut fields: Vec<_> = fields.iter().filter(|it| it.1 != Value::Null).collect();
            fields.sort_by_key(|(name, _)| name);
            fields
                .iter()
                .flat_map(|(name, it)| [hash_text(name), abstracted(state, *it, depth - 1)])
                .collect()
        }
        Body::Fields(_) | Body::Elements(_) => contents(state, value, depth - 1),
        _ => Vec::new(),
    };
    hash([hash_text(stable_name(&object.class))].into_iter().chain(parts))
}

/// Of a container: its sizes, and what it holds in any order.
fn contents(state: &State, container: Value, depth: usize) -> Vec<u64> {
    let (mut found, mut visited, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![container]);
    while let Some(value) = pending.pop() {
        let Value::Object(index) = value else { continue };
        match &state.objects[index as usize] {
            _ if !visited.insert(index) => {}
            object => match &object.body {
                Body::Elements(elements) => pending.extend(elements),
                Body::Fields(fields) if is_jdks(&object.class) => {
                    for (name, value) in fields {
                        match value {
                            Value::Integer(_) if SIZES.contains(&&**name) => {
                                found.insert(!abstracted(state, *value, 0));
                            }
                            _ => pending.push(*value),
                        }
                    }
                }
                _ => _ = found.insert(abstracted(state, value, depth)),
            },
        }
    }
    found.into_iter().collect()
}

/// Negative, zero, below one, one, two, a few, many, or not finite.
fn magnitude(number: f64) -> u64 {
    match number {
        _ if !number.is_finite() => 8,
        ..0.0 => 1,
        0.0 => 2,
        ..1.0 => 3,
        1.0 => 4,
        ..=2.0 => 5,
        ..=16.0 => 6,
        _ => 7,
    }
}

/// Generated classes are numbered as they are made.
fn stable_name(class: &str) -> &str {
    let generated = class.find("$$").map(|at| &class[..at]);
    if class.contains("$Proxy") { "proxy" } else { generated.unwrap_or(class) }
}

fn hash_text(text: &str) -> u64 {
    hash(text.bytes().map(u64::from))
}

/// Keys are stored, so this must stay as it is.
fn hash(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mix =
        |sum: u64, part: u64| (sum.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    parts.into_iter().fold(1, mix)
}

/// The keys that need no test. Once it is full, further states stay novel.
#[derive(Default)]
pub struct Seen(FxHashSet<u64>);

impl Seen {
    /// From lines that `line` made. One that a crash cut short is passed over.
    pub fn read(text: &str) -> Self {
        let whole = text.lines().filter(|line| line.len() == 16);
        Self(whole.filter_map(|line| u64::from_str_radix(line, 16).ok()).take(MAX_KEYS).collect())
    }

    pub fn line(key: u64) -> String {
        format!("{key:016x}\n")
    }

    pub fn has(&self, key: u64) -> bool {
        self.0.contains(&key)
    }

    /// Returns whether the key is new, and has found room.
    pub fn add(&mut self, key: u64) -> bool {
        self.0.len() < MAX_KEYS && self.0.insert(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::tests::state;

    fn cart(counts: &[i64], modifications: i64) -> u64 {
        let lines: Vec<_> = (3..).take(counts.len()).map(|it| json!({ "object": it })).collect();
        let list = json!([["size", counts.len()], ["modCount", modifications], ["elementData", { "object": 2 }]]);
        let mut objects = vec![
            json!({ "class": "shop.Cart", "fields": [["lines", { "object": 1 }], ["self", { "object": 0 }]] }),
            json!({ "class": "java.util.ArrayList", "fields": list }),
            json!({ "class": "[Ljava.lang.Object;", "elements": lines }),
        ];
        objects.extend(
            counts.iter().map(|it| json!({ "class": "shop.Line", "fields": [["count", it]] })),
        );
        abstracted(&state(objects.into()), Value::Object(0), DEPTH)
    }

    #[test]
    fn states_differ_by_kind_and_not_by_detail() {
        assert_eq!(cart(&[1, 30, 30], 1), cart(&[50, 1, 1, 99], 7));
        let kinds = [
            cart(&[], 0),
            cart(&[1], 0),
            cart(&[0], 0),
            cart(&[-1], 0),
            cart(&[1, 1], 0),
            cart(&[1, 0], 0),
        ];
        assert_eq!(BTreeSet::from(kinds).len(), kinds.len());
    }
}

//! A graph of Java objects, as it was read at one moment.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::verdict::Binding;

pub type Name = Cow<'static, str>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// Any receiver, and then the arguments.
    pub arguments: Vec<Value>,
    pub statics: Vec<Static>,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Static {
    pub class: String,
    pub field: String,
    pub descriptor: String,
    pub value: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    /// As `Class.getName` gives it.
    pub class: Name,
    /// Its identity hash, or zero.
    pub hash: i32,
    #[serde(flatten)]
    pub body: Body,
    /// For a class that the JVM made, and that no other JVM has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Box<Recipe>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub interfaces: Vec<String>,
    /// What a lambda calls: the owner, the name and the descriptor. A proxy has none.
    pub target: Option<[String; 3]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Fields(Vec<(Name, Value)>),
    Elements(Vec<Value>),
    /// Of an array of primitives, in the machine's order.
    Bytes(#[serde(with = "hex")] Vec<u8>),
    /// Of a direct buffer.
    Memory(#[serde(with = "hex")] Vec<u8>),
    Text(String),
    Boxed(Value),
    /// The name of the class that it stands for.
    Type(String),
    /// The value of a static field: its class, its name and its descriptor.
    Constant([Name; 3]),
    /// A logger that does nothing, and has the interface that `class` names.
    Mute(()),
    /// An object of its class with no content.
    Hollow(()),
    /// Production's own object, which no other JVM has.
    Shared(()),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// Its position among the objects.
    Object(u32),
    Real(#[serde(with = "real")] f64),
    /// The thread that called the method, as the owner of a lock.
    Caller,
    /// Also a boolean or a character.
    #[serde(untagged)]
    Integer(i64),
    #[serde(untagged)]
    Null,
}

/// The file of a failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    pub format: u32,
    pub binding: Binding,
    /// The application's, with whole paths.
    pub class_path: Vec<String>,
    pub state: State,
}

impl Saved {
    pub const FORMAT: u32 = 1;

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let damaged = |error| format!("that is no state that `pawmark invivo` has saved: {error}");
        let Head { format } = serde_json::from_slice(bytes).map_err(damaged)?;
        if format > Self::FORMAT {
            return Err(format!(
                "that state has the format {format}; replay it with a newer Pawmark"
            ));
        }
        let saved: Self = serde_json::from_slice(bytes).map_err(damaged)?;
        let state = saved
            .state
            .pruned()
            .ok_or("that state is damaged: it names an object that it lacks")?;
        Ok(Self { state, ..saved })
    }
}

impl Body {
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (fields, elements) = match self {
            Self::Fields(fields) => (&mut fields[..], &mut [][..]),
            Self::Elements(elements) => (&mut [][..], &mut elements[..]),
            _ => (&mut [][..], &mut [][..]),
        };
        fields.iter_mut().map(|(_, value)| value).chain(elements)
    }
}

impl State {
    fn roots_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.arguments.iter_mut().chain(self.statics.iter_mut().map(|it| &mut it.value))
    }

    /// Leaves out the objects that no root leads to. `None` if a value names no object.
    pub fn pruned(mut self) -> Option<Self> {
        let mut old: Vec<_> = self.objects.drain(..).map(Some).collect();
        let (mut places, mut order) = (vec![None; old.len()], Vec::new());
        let mut renumber = |value: &mut Value, order: &mut Vec<usize>| {
            if let Value::Object(index) = value {
                let position = *index as usize;
                *index = *places.get_mut(position)?.get_or_insert_with(|| {
                    order.push(position);
                    order.len() as u32 - 1
                });
            }
            Some(())
        };
        self.roots_mut().try_for_each(|root| renumber(root, &mut order))?;
        while let Some(position) = order.get(self.objects.len()) {
            let mut object = old[*position].take()?;
            object.body.values_mut().try_for_each(|value| renumber(value, &mut order))?;
            self.objects.push(object);
        }
        Some(self)
    }
}

pub fn is_jdks(class: &str) -> bool {
    ["java.", "jdk.", "sun.", "com.sun."].iter().any(|package| class.starts_with(package))
}

/// JSON's numbers lack infinity and NaN.
mod real {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &f64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format!("{number:?}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

mod hex {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        out.serialize_str(
            &digits.filter_map(|it| char::from_digit(it.into(), 16)).collect::<String>(),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
        let text = String::deserialize(input)?;
        let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
        let bytes: Option<_> = (0..text.len()).step_by(2).map(byte).collect();
        bytes.ok_or_else(|| D::Error::custom("bytes must be pairs of hexadecimal digits"))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    /// The first of the objects is the only argument.
    pub fn state(mut objects: serde_json::Value) -> State {
        objects.as_array_mut().unwrap().iter_mut().for_each(|it| it["hash"] = 0.into());
        serde_json::from_value(
            json!({ "arguments": [{ "object": 0 }], "statics": [], "objects": objects }),
        )
        .unwrap()
    }

    #[test]
    fn every_value_survives_json() {
        let values = [
            Value::Null,
            Value::Caller,
            Value::Integer(i64::MIN),
            Value::Real(f64::INFINITY),
            Value::Real(0.1),
            Value::Object(7),
        ];
        let text = serde_json::to_string(&values).unwrap();
        assert_eq!(serde_json::from_str::<Vec<Value>>(&text).unwrap(), values);
    }

    #[test]
    fn pruning_keeps_cycles_and_refuses_what_points_nowhere() {
        let node = |next: u32| json!({ "class": "Node", "fields": [["next", { "object": next }]] });
        let pruned = state(json!([node(2), node(0), node(0)])).pruned().unwrap();
        assert_eq!(json!(pruned), json!(state(json!([node(1), node(0)]))));
        assert!(state(json!([node(1)])).pruned().is_none());
    }
}

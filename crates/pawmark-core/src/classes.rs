//! The classes and resources of a JVM, known by name wherever its class path finds them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::input::State;
use crate::text;

/// Each class has a probe for its name and one for reflection, and then those of its methods.
pub const METHOD_PROBES_FROM: u32 = 2;

/// A part of a class. This type is stored: add variants at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Part {
    /// Its supertypes, its annotations, its fields and the headers of its methods.
    Shape,
    /// The code of a method, by `Method::unit`.
    Method(String),
    /// Its shape and all of its methods.
    Whole,
}

impl Part {
    pub fn describe(&self, class: &str, line: Option<u32>) -> String {
        let class = dotted(class);
        let line = line.map(|line| format!(" at line {line}")).unwrap_or_default();
        match self {
            Part::Shape => format!("the shape of {class}"),
            Part::Method(unit) => format!("the method {}{line}", method_name(&class, unit)),
            Part::Whole => format!("the class {class}"),
        }
    }
}

/// `shop.Cart` for `shop/Cart`.
pub fn dotted(class: &str) -> String {
    class.replace('/', ".")
}

/// `shop.Cart.sum` for `sum(I)I`, and `shop.Cart.sum.<lambda>` for a lambda in it.
pub fn method_name(class: &str, unit: &str) -> String {
    let is_lambda = unit.ends_with(|last: char| last.is_ascii_digit());
    let name = unit.split('(').next().unwrap_or(unit);
    format!("{}.{name}{}", dotted(class), if is_lambda { ".<lambda>" } else { "" })
}

/// Names of classes have slashes here, as in class files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassOutline {
    pub shape: Digest,
    pub supertypes: Vec<String>,
    /// The classes that its header and its annotations may name.
    pub mentions: Vec<String>,
    /// The classes that the headers of its members may name.
    pub member_mentions: Vec<String>,
    pub fields: Vec<String>,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Method {
    /// Its name and its descriptor.
    pub signature: String,
    /// As `signature`, but a lambda is known by its place in the method that makes it.
    pub unit: String,
    pub role: Role,
    pub digest: Digest,
    pub line: Option<u32>,
    /// For a lambda: the position of the method that makes it.
    pub maker: Option<usize>,
    pub mentions: Vec<String>,
    pub reads: Vec<FieldName>,
    /// Also the fields whose containers it changes.
    pub writes: Vec<FieldName>,
    /// Those of the writes that it may leave out, unless it is a keeper.
    pub fills: Vec<FieldName>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Static,
    Instance,
    Constructor,
    /// A static initialiser.
    Initialiser,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldName {
    /// The class that declares it, or one that inherits it.
    pub owner: String,
    pub name: String,
    pub is_static: bool,
}

impl ClassOutline {
    fn method(&self, unit: &str) -> Option<&Method> {
        self.methods.iter().find(|method| method.unit == unit)
    }

    pub fn state(&self, part: &Part) -> State {
        match part {
            Part::Shape => State::Bytecode(self.shape),
            Part::Method(unit) => {
                self.method(unit).map_or(State::Absent, |it| State::Bytecode(it.digest))
            }
            Part::Whole => {
                let named = |it: &Method| Digest::of_parts([it.unit.as_bytes(), &it.digest.0]).0;
                let mut parts: Vec<_> = self.methods.iter().map(named).collect();
                parts.sort();
                State::Bytecode(Digest::of_parts(parts.iter().chain([&self.shape.0])))
            }
        }
    }

    pub fn line(&self, part: &Part) -> Option<u32> {
        if let Part::Method(unit) = part { self.method(unit)?.line } else { None }
    }
}

/// A folder or a jar that a JVM searches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// As the JVM was given it, made absolute.
    pub given: Vec<u8>,
    /// Free of links.
    pub real: Vec<u8>,
    pub is_folder: bool,
}

/// Resources in folders count as files, so what every test depends on is which folders there are,
/// and which of them are searched before any jar.
pub fn layout(locations: &[Location]) -> Option<String> {
    let leading = locations.iter().take_while(|location| location.is_folder).count();
    let folders = locations.iter().filter(|it| it.is_folder).map(|it| text::from_bytes(&it.real));
    let parts: Vec<String> = folders.chain([leading.to_string()]).collect();
    (!locations.is_empty()).then(|| parts.join(":"))
}

/// What a class path has under one name.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    /// Covers every location that has the name, in order.
    pub state: State,
    /// The position of the first of them.
    pub location: Option<usize>,
    /// The latest status change of a file that this was read from.
    pub changed: i64,
}

/// A class path as it is now. Folders are searched for classes alone, since the tracer sees what
/// else is read there.
pub trait Classes {
    fn resource(&self, name: &str) -> Resource;

    /// Of the first class of that name, if it can be read and has no variants for other JDKs.
    fn outline(&self, class: &str) -> Option<(Rc<ClassOutline>, Resource)>;
}

pub fn file_name(class: &str) -> String {
    format!("{class}.class")
}

/// A multi-release jar has variants of a name, which all count under that name.
pub fn without_version(name: &[u8]) -> &[u8] {
    let versioned = name.strip_prefix(b"META-INF/versions/").unwrap_or_default();
    versioned.iter().position(|byte| *byte == b'/').map_or(name, |slash| &versioned[slash + 1..])
}

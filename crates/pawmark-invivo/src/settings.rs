//! The table `[invivo]` of `pawmark.toml`.

use std::fmt;
use std::path::PathBuf;

use pawmark_core::text;
use serde::{Deserialize, Serialize};

/// As in `Gate.java`.
pub const MAX_BINDINGS: usize = 1024;
const MOST_OBJECTS: u32 = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub probability: Share,
    pub max_per_minute: Option<Count>,
    pub budget: Share,
    pub novel: bool,
    pub policy: Option<String>,
    pub pause: Threads,
    pub max_pause_ms: Count,
    pub timeout_ms: Count,
    pub max_objects: Count<MOST_OBJECTS>,
    pub max_megabytes: Count<1024>,
    pub omit: Vec<String>,
    pub confine: bool,
    pub save_state: bool,
    pub redact: Vec<String>,
    pub class_path: Vec<PathBuf>,
    pub bind: Vec<Bind>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            probability: Share(0.01),
            max_per_minute: None,
            budget: Share(0.005),
            novel: true,
            policy: None,
            pause: Threads::All,
            max_pause_ms: Count(25),
            timeout_ms: Count(2000),
            max_objects: Count(20_000),
            max_megabytes: Count(16),
            omit: Vec::new(),
            confine: true,
            save_state: false,
            redact: Vec::new(),
            class_path: [
                "target/test-classes",
                "build/classes/java/test",
                "build/classes/kotlin/test",
            ]
            .map(PathBuf::from)
            .into(),
            bind: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        let wrong = || format!("{share} is no share; give a number from 0 to 1, such as 0.01");
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or_else(wrong)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count<const MOST: u32 = { u32::MAX }>(pub u32);

impl<const MOST: u32> TryFrom<i64> for Count<MOST> {
    type Error = String;

    fn try_from(count: i64) -> Result<Self, String> {
        let fitting = u32::try_from(count).ok().filter(|it| (1..=MOST).contains(it));
        fitting.map(Self).ok_or_else(|| format!("give a whole number from 1 to {MOST}"))
    }
}

/// Which threads wait while a state is read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "give \"all\", \"none\" or a list of threads' names")]
pub enum Threads {
    All,
    None,
    #[serde(untagged)]
    Named(Vec<String>),
}

impl Threads {
    pub fn has_platform(&self, name: impl FnOnce() -> String) -> bool {
        match self {
            Self::Named(patterns) => text::matches_any(patterns, &name()),
            other => *other == Self::All,
        }
    }

    /// They cannot be listed, so they stop all together or not at all.
    pub fn has_virtual(&self) -> bool {
        match self {
            Self::Named(patterns) => patterns.iter().any(|it| it == "virtual"),
            other => *other == Self::All,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bind {
    pub method: Member,
    pub test: Member,
    pub probability: Option<Share>,
    pub policy: Option<String>,
}

/// A method, as in `shop.Cart#add` or `shop.Cart#add(String, int)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Member {
    pub class: String,
    pub name: String,
    pub parameters: Option<Vec<String>>,
}

impl TryFrom<String> for Member {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = || {
            let (head, parameters) = match text.trim().split_once('(') {
                Some((head, rest)) => (head, Some(rest.strip_suffix(')')?)),
                None => (text.as_str(), None),
            };
            let (class, name) = head.split_once('#').or_else(|| head.rsplit_once('.'))?;
            let list = |all: &str| {
                let each = all.split(',').map(|it| it.trim().replace("...", "[]"));
                each.filter(|it| !it.is_empty()).collect()
            };
            let (class, name) = (class.trim().into(), name.trim().into());
            let member = Self { class, name, parameters: parameters.map(list) };
            (!member.class.is_empty() && !member.name.is_empty()).then_some(member)
        };
        parse().ok_or_else(|| format!("`{text}` names no method; write it as shop.Cart#add"))
    }
}

impl From<Member> for String {
    fn from(member: Member) -> Self {
        member.to_string()
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", self.class, self.name)?;
        self.parameters.iter().try_for_each(|all| write!(out, "({})", all.join(", ")))
    }
}

impl Member {
    /// A nested class may be written with a dot.
    pub fn is_in(&self, class: &str) -> bool {
        let plain = |byte: u8| if matches!(byte, b'$' | b'/') { b'.' } else { byte };
        self.class.len() == class.len()
            && self.class.bytes().map(plain).eq(class.bytes().map(plain))
    }

    /// A parameter's type may lack its package, and without a list every overload matches.
    pub fn matches(&self, method: &Self) -> bool {
        let fits = |(given, real): (&String, &String)| {
            format!(".{real}").replace('$', ".").ends_with(&format!(".{given}").replace('$', "."))
        };
        let real = method.parameters.as_deref().unwrap_or_default();
        self.is_in(&method.class)
            && self.name == method.name
            && self
                .parameters
                .as_ref()
                .is_none_or(|it| it.len() == real.len() && it.iter().zip(real).all(fits))
    }
}

/// The tests of a method. `elements` are those of its annotation.
pub fn tests_of(method: &Member, elements: &[(String, String)], binds: &[Bind]) -> Vec<Bind> {
    let values =
        |name: &'static str| elements.iter().filter(move |it| it.0 == name).map(|it| it.1.clone());
    let annotated = values("method").map(|name| Bind {
        method: method.clone(),
        test: Member { class: values("test").collect(), name, parameters: None },
        probability: None,
        policy: values("policy").find(|it| !it.is_empty()),
    });
    let mut tests: Vec<Bind> = Vec::new();
    for bind in binds.iter().filter(|it| it.method.matches(method)).cloned().chain(annotated) {
        if tests.iter().all(|known| known.test != bind.test) {
            tests.push(bind);
        }
    }
    tests
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(text: &str) -> Member {
        text.to_string().try_into().unwrap()
    }

    #[test]
    fn a_method_is_found_however_it_is_written() {
        let real = member("shop.Cart$Line#add(java.lang.String, int[])");
        for (text, matches) in [
            ("shop.Cart$Line#add", true),
            (" shop.Cart.Line.add ", true),
            ("shop.Cart$Line#add(String,int...)", true),
            ("shop.Cart$Line#add(ring, int[])", false),
            ("shop.Cart$Line#add()", false),
            ("shop.Cart#add", false),
        ] {
            assert_eq!(member(text).matches(&real), matches, "{text}");
        }
        for text in ["add", "shop.Cart#", "shop.Cart#add("] {
            assert!(Member::try_from(text.to_string()).is_err(), "{text}");
        }
    }
}

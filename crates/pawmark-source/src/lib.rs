//! Finds what a change of Java, Kotlin, Python, JavaScript or TypeScript can reach.

use std::rc::Rc;

use pawmark_report::Site;

/// The files of one revision.
pub trait Tree {
    /// Sorted, and relative to the repository's root.
    fn paths(&self) -> &[String];
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Jvm,
    Python,
    Script,
}

impl Family {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "java" | "kt" => Some(Self::Jvm),
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::Script),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Granularity {
    #[default]
    Function,
    Class,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    /// The file that changed.
    pub path: String,
    /// The qualified name, if only a function's body changed.
    pub function: Option<String>,
    /// As in `the method Cart.total in cart/Cart.java changed`.
    pub text: String,
}

/// A tree whose files are parsed on demand, once each.
pub struct Sources {
    pub tree: Rc<dyn Tree>,
}

impl Sources {
    pub fn new(tree: Rc<dyn Tree>) -> Self {
        Self { tree }
    }

    /// With slashes. `None` unless it is Java or Kotlin that can be parsed.
    pub fn package(&self, _path: &str) -> Option<String> {
        todo!()
    }

    /// The qualified names of the functions that a site stands for. `None` for the whole file.
    pub fn functions(&self, _path: &str, _site: &Site) -> Option<Vec<String>> {
        todo!()
    }
}

/// What the changes from one tree to another can reach.
pub struct Impact;

impl Impact {
    /// `changed` has every path that was added, removed or modified.
    pub fn between(_old: &Sources, _new: &Sources, _changed: &[String]) -> Self {
        todo!()
    }

    /// The changes that reach a `Function` or `Load` site, which lies in `path` of the old tree.
    pub fn reaching(&self, _old: &Sources, _path: &str, _site: &Site, _by: Granularity) -> Vec<Change> {
        todo!()
    }

    /// Whether a framework may find this change of a JVM source although nothing loaded the file.
    pub fn is_discoverable(&self, _path: &str) -> bool {
        todo!()
    }
}

//! Finds what a change of Java, Kotlin, Python, JavaScript or TypeScript can reach.
//! `docs/changes.md` gives the rules.

mod edits;
mod guess;
mod impact;
mod labels;
mod languages;
mod listing;
mod outline;
mod parser;
mod piece;
mod scopes;
mod sites;
mod spread;
mod text;
mod tokens;
mod walker;

use std::cell::RefCell;
use std::rc::Rc;

use pawmark_report::Site;
use rustc_hash::FxHashMap;

pub use self::impact::Impact;
use self::languages::Language;
pub use self::listing::Listed;
use self::outline::Outline;
use self::text::Text;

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
        Language::of(path).map(Language::family)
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
    outlines: RefCell<FxHashMap<String, Option<Rc<Outline>>>>,
}

impl Sources {
    pub fn new(tree: Rc<dyn Tree>) -> Self {
        Self { tree, outlines: RefCell::default() }
    }

    /// With slashes. `None` unless it is Java or Kotlin that can be parsed.
    pub fn package(&self, path: &str) -> Option<String> {
        Family::of(path).filter(|family| *family == Family::Jvm)?;
        Some(self.outline(path)?.package.clone())
    }

    /// The qualified names of the functions that a site stands for. `None` for the whole file.
    pub fn functions(&self, path: &str, site: &Site) -> Option<Vec<String>> {
        let outline = self.outline(path)?;
        let place = sites::locate(&outline, site)?;
        Some(place.units.iter().map(|unit| outline.units[*unit].name.clone()).collect())
    }

    fn holds(&self, path: &str) -> bool {
        self.tree.paths().binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    fn text(&self, path: &str) -> Option<Text> {
        self.holds(path).then(|| self.tree.read(path))?.map(Text::decode)
    }

    /// `None` if the file is missing or counts whole.
    fn outline(&self, path: &str) -> Option<Rc<Outline>> {
        if let Some(known) = self.outlines.borrow().get(path) {
            return known.clone();
        }
        let parse = |language| walker::outline(language, &self.text(path)?);
        let outline = Language::of(path).and_then(parse).map(Rc::new);
        self.outlines.borrow_mut().insert(path.into(), outline.clone());
        outline
    }
}

//! Divides Python source into code units, and plans its probes. `docs/functions.md` gives the rules.

mod conditions;
mod definitions;
mod fingerprint;
mod functions;
mod imports;
mod keepers;
mod locals;
mod mentions;
mod places;
mod purity;
pub mod service;
mod source;
mod spoilers;
mod statements;
mod stores;

use pawmark_core::code::Outline;
use serde::Serialize;

pub use self::source::Refusal;
use self::source::Source;

/// Changes whenever the results for some source may.
pub const VERSION: &str = env!("ANALYSIS_VERSION");

/// Parsing and dropping a tree recurse, and the tree can be as deep as its text is long. Unused stack is free.
const STACK_BYTES_PER_BYTE: usize = 512;
const LEAST_STACK_BYTES: usize = 16 << 20;

pub struct Analysis {
    pub outline: Outline,
    /// One for each `def` and `lambda`, in the order of the text.
    pub sites: Result<Vec<Site>, Refusal>,
}

/// What to put into one function.
#[derive(Debug, Default, Serialize)]
pub struct Site {
    pub line: u32,
    pub name: String,
    /// Its position in the outline. Missing if it gets no probe.
    pub unit: Option<u32>,
    /// It can be suspended, and go on in another test.
    pub resumes: bool,
    /// It is a keeper during a call for which any of these holds.
    pub gates: Vec<Gate>,
    /// The parameter that holds a newly made object.
    pub newborn: Option<String>,
    /// It makes objects by calling `__new__`.
    pub allocates: bool,
    /// A gate asks where it ran.
    pub encloses_keeper: bool,
    /// It changes a global, which a test that fails may not put back.
    pub spoils: bool,
    /// The line of its first statement, after any docstring.
    #[serde(skip)]
    pub body_line: u32,
    /// Later callers may get its result without calling it.
    #[serde(skip)]
    pub hides_calls: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "lowercase")]
pub enum Gate {
    Always,
    /// The object in this parameter was not made by the running test.
    Old(String),
    /// This unit, which made the closure, has run for something that outlasts a test.
    Lasting(u32),
}

pub fn analyse(bytes: &[u8]) -> Result<Analysis, Refusal> {
    let source = Source::decode(bytes)?;
    let stack = LEAST_STACK_BYTES + bytes.len() * STACK_BYTES_PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let mut statements = source.parse()?;
        let definitions = definitions::detach(&mut statements);
        let globals = imports::Globals::of(&statements);
        let mut traits = mentions::Traits::default();
        let mut outline = Outline::default();
        let kept = keepers::find(&statements, &definitions, &globals);
        statements::outline(&mut statements, &globals, &source, &mut traits, &mut outline);
        let sites =
            functions::outline(&definitions, &kept, &globals, &source, &mut traits, &mut outline);
        for name in &kept.hiding {
            outline.bindings.entry(name.clone()).or_default().hides_calls = true;
        }
        if traits.sees_positions {
            fingerprint::tie_to_text(&mut outline, &source.text);
        }
        Ok(Analysis {
            outline,
            sites: traits.sees_probes.map(Refusal::Sees).map_or(Ok(sites), Err),
        })
    })
}

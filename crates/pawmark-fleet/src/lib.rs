//! Attribution, selection and pruning for tests across services. Nothing here does I/O.
//! `docs/services.md` gives the rules.

mod comparison;
mod completeness;
mod flaky;
mod footprint;
mod instance;
mod kinds;
mod ledger;
mod places;
mod proposals;
mod pruning;
mod reasons;
mod run;
mod selection;
mod traces;
mod upkeep;

pub use self::comparison::{Comparison, Difference, History};
pub use self::completeness::{Presence, State};
pub use self::footprint::{Entry, Footprint, Standing};
pub use self::instance::Instance;
pub use self::kinds::{is_build_file, is_paperwork};
pub use self::ledger::{Changed, Ledger};
pub use self::proposals::Proposal;
pub use self::pruning::Rule;
pub use self::reasons::{COMMAND_CLIENT, Judge};
pub use self::run::{Run, Step, Verdict};
pub use self::selection::{Choice, Policy, Selection};
pub use self::traces::{Spot, Traces};

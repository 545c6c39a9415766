//! The commands that tell more from footprints. `docs/insight.md` describes them.

mod census;
mod flaky;
mod gaps;
mod markdown;
mod minimize;
mod report;

pub use self::census::census;
pub use self::flaky::{Flaky, flaky};
pub use self::gaps::{Gaps, gaps};
pub use self::minimize::minimize;
pub use self::report::{Report, report};

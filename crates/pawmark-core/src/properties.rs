//! A JVM's system properties, as the facts and settings of its launch.

use crate::question::Values;
use crate::text;

/// The settings for code that takes all properties at once.
pub const ALL: &str = "the system properties";
pub const NAMES: &str = "the names of the system properties";
const PREFIX: &str = "the property ";

pub fn label(property: &str) -> String {
    format!("{PREFIX}{property}")
}

/// Drops the ignored properties, and sums up the others.
pub fn settle(facts: &mut Values, settings: &mut Values, ignored: &[String]) {
    for values in [facts, &mut *settings] {
        values.retain(|name, _| {
            !name.strip_prefix(PREFIX).is_some_and(|it| text::matches_any(ignored, it))
        });
    }
    let (all, names) = (format!("{settings:?}"), format!("{:?}", settings.keys()));
    settings.extend([(ALL.into(), all), (NAMES.into(), names)]);
}

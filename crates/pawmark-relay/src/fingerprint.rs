//! What is known of a file that no revision holds.

use std::fs;
use std::io::ErrorKind;

use pawmark_report::digest;
use pawmark_system::Status;

pub const MISSING: &str = "missing";

/// Begins a [`route`].
pub const LEADS_TO: &str = "leads to ";

const MAX_HASHED_BYTES: u64 = 4 << 20;

/// Of a regular file, or of a missing one. A large one is known by its size and its date.
pub fn fingerprint(path: &str) -> Option<String> {
    let Status { size, modified: (seconds, nanoseconds), .. } = match Status::behind(path.as_ref())
    {
        Err(error) if error.kind() == ErrorKind::NotFound => return Some(MISSING.into()),
        found => found.ok().filter(|it| it.kind.is_file())?,
    };
    if size > MAX_HASHED_BYTES {
        return Some(format!("{size} bytes of {seconds}.{nanoseconds}"));
    }
    fs::read(path).ok().map(|bytes| digest(&bytes))
}

/// Stands in for the fingerprint of a path that passes through a link.
pub fn route(path: &str) -> Option<String> {
    fs::canonicalize(path).ok().map(|real| format!("{LEADS_TO}{}", real.display()))
}

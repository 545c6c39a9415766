//! Finds the functions that a browser ran, through source maps.

use pawmark_report::Work;

/// The name of the client that stands for any browser.
pub const CLIENT: &str = "browser";

/// A browser that Pawmark opened for a tester. Dropping it closes the browser.
pub struct Session;

impl Session {
    /// `variable` reads the collector's environment. An error names the cause and the fix.
    pub fn open(_url: &str, _baggage: &str, _variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        todo!()
    }

    /// What ran since the last call.
    pub fn take(&mut self, _last: bool) -> Work {
        todo!()
    }
}

/// Maps the coverage that drivers upload, and remembers the scripts that they have sent.
#[derive(Default)]
pub struct Uploads;

impl Uploads {
    /// Takes the body of `POST /api/runs/ID/coverage`, and gives the work with the JSON to answer.
    pub fn take(&self, _body: &[u8]) -> Result<(Work, String), String> {
        todo!()
    }
}

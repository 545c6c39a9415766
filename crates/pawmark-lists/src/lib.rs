//! Reads and writes lists of tests.

use pawmark_report::{Test, Time};

/// A test with its latest run, and whether it is due.
pub struct Row<'test> {
    pub test: &'test Test,
    /// Missing if it has not run to its end.
    pub passed: Option<bool>,
    pub note: &'test str,
    pub ended: Option<Time>,
    pub seconds: Option<f64>,
    pub is_due: bool,
    pub is_pruned: bool,
    pub reason: &'test str,
}

/// A CSV or XLSX file. An error names the place, the cause and the fix.
pub fn read(_bytes: &[u8]) -> Result<Vec<Test>, String> {
    todo!()
}

pub fn csv(_rows: &[Row]) -> Vec<u8> {
    todo!()
}

pub fn junit(_rows: &[Row]) -> Vec<u8> {
    todo!()
}

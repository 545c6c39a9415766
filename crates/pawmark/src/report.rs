//! What the reporting commands share.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

pub fn write_json(out: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Prints a report as JSON, or as its lines with control characters escaped.
pub fn print(
    json: bool,
    value: &impl Serialize,
    lines: impl FnOnce() -> Vec<String>,
) -> io::Result<()> {
    if json {
        return write_json(io::stdout().lock(), value);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for line in lines() {
        writeln!(out, "{}", pawmark_core::text::printable(&line))?;
    }
    out.flush()
}

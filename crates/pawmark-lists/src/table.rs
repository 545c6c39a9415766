//! The filled cells of a sheet, whichever format held them.

use crate::formulas;

pub const MAX_ROWS: usize = 200_000;
pub const MAX_COLUMNS: usize = 1000;
const MAX_CELLS: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 32 << 20;

/// A row with at least one filled cell.
#[derive(Debug, Default)]
pub struct Line {
    /// From one, as a spreadsheet shows it.
    pub number: usize,
    /// Each with its column, from zero.
    pub cells: Vec<(usize, String)>,
    /// In a CSV file: how many cells it has, with the empty ones.
    pub width: Option<usize>,
}

impl Line {
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.cells.iter().find(|(at, _)| *at == column).map(|(_, text)| text.as_str())
    }
}

/// A cell's text as its author meant it. Missing if it looks empty.
pub fn tidy(text: &str) -> Option<String> {
    let text =
        text.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\u{200b}' | '\u{feff}'));
    (!text.is_empty()).then(|| formulas::unguard(&with_line_feeds(text)))
}

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The start of a text, for a message.
pub fn quote(text: &str) -> String {
    let shown = text.chars().take(60).map(|it| if it.is_control() { ' ' } else { it });
    let more = if text.chars().nth(60).is_some() { "…" } else { "" };
    format!("`{}{more}`", shown.collect::<String>())
}

/// What a file has used of the limits, over all its sheets.
#[derive(Default)]
pub struct Budget {
    cells: usize,
    bytes: usize,
}

impl Budget {
    /// An empty cell may lie anywhere, since formatting alone makes one.
    pub fn spend(&mut self, row: usize, column: usize, text: &str) -> Result<(), String> {
        self.cells += 1;
        self.bytes += text.len();
        let why = if text.contains('\0') {
            "it has a NUL character, which is no text; remove it".into()
        } else if !text.is_empty() && row > MAX_ROWS {
            format!("it is past the limit of {MAX_ROWS} rows; clear it, or split the list")
        } else if !text.is_empty() && column >= MAX_COLUMNS {
            format!("it has a cell past the limit of {MAX_COLUMNS} columns; clear that")
        } else if self.cells > MAX_CELLS {
            format!("the file is over the limit of {MAX_CELLS} cells; copy the list to a new one")
        } else if self.bytes > MAX_TEXT_BYTES {
            format!("the text is over the limit of {} MiB; split the list", MAX_TEXT_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(format!("row {row}: {why}"))
    }
}

//! Reads CSV, with whichever encoding and separator it was saved.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use pawmark_report::Test;

use crate::header::{self, Header};
use crate::records;
use crate::table::{self, Budget, Line, MAX_COLUMNS};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// No text has this, so each line is one cell.
const NO_SEPARATOR: u8 = 0;

/// How files begin that are often taken for spreadsheets.
const OTHER_FORMATS: [&str; 6] = ["%pdf-", "<?xml", "<!doctype", "<html", "<table", "{\\rtf"];

pub fn read(bytes: &[u8]) -> Result<Vec<Test>, String> {
    let text = decode(bytes)?;
    let (first, rest) = text.split_once('\n').unwrap_or_default();
    let (text, separator) = match first.trim_matches(['"', ' ']).to_ascii_lowercase().as_bytes() {
        [b's', b'e', b'p', b'=', separator, padding @ ..]
            if padding.iter().all(|it| it == separator) =>
        {
            (rest, *separator)
        }
        _ => (&*text, find_separator(&text)),
    };
    let (mut budget, mut table) = (Budget::default(), Vec::new());
    for line in lines(text, separator) {
        let line = line?;
        line.cells
            .iter()
            .try_for_each(|(column, text)| budget.spend(line.number, *column, text))?;
        table.push(line);
    }
    records::tests(&table)
}

/// Every line of the result ends with a line feed.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let encoding = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => encoding,
        (None, [1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, ..]) => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    let (text, is_damaged) = encoding.decode_with_bom_removal(bytes);
    let text = table::with_line_feeds(text.trim_end_matches(['\0', '\x1a'])) + "\n";
    let start = text.trim_start().chars().take(10).collect::<String>().to_lowercase();
    let is_binary = text.matches('\0').nth(1).is_some();
    if is_binary || OTHER_FORMATS.iter().any(|format| start.starts_with(format)) {
        return Err("the file is neither CSV nor XLSX; open it in a spreadsheet, and save it as one of those".into());
    }
    let line_of = |letter| 1 + text.split(letter).next().unwrap_or_default().matches('\n').count();
    if text.contains('\0') {
        return Err(format!(
            "line {}: it has a NUL byte, which is no text; remove it",
            line_of('\0')
        ));
    }
    if is_damaged {
        let (line, name) = (line_of('\u{fffd}'), encoding.name());
        return Err(format!("line {line}: this is not {name}; save the file as CSV UTF-8"));
    }
    Ok(text)
}

/// The one that brings out a header. In a single column, commas belong to the names.
fn find_separator(text: &str) -> u8 {
    let merit = |separator: &u8| {
        let start: Vec<Line> =
            lines(text, *separator).map_while(Result::ok).take(header::REACH).collect();
        let is_split = |line: &Line| line.width > Some(1);
        let is_padded =
            !start.is_empty() && start.iter().all(|line| is_split(line) && line.cells.len() == 1);
        match Header::find(&start) {
            Some(header) => is_split(&start[header.position]).then(|| Some(header.strength())),
            None => (is_padded || header::is_wide(&start)).then_some(None),
        }
    };
    let merits = SEPARATORS.iter().filter_map(|separator| Some((*separator, merit(separator)?)));
    merits.min_by_key(|(_, merit)| Reverse(*merit)).map_or(NO_SEPARATOR, |(separator, _)| separator)
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Result<Line, String>> {
    let mut builder = ReaderBuilder::new();
    let mut reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut record, mut number, mut offset) = (StringRecord::new(), 0, 0);
    let all = std::iter::from_fn(move || {
        // Text in memory, in rows of any length, gives no errors.
        reader.read_record(&mut record).ok().filter(|has_more| *has_more)?;
        let end = reader.position().byte() as usize;
        let source = &text[std::mem::replace(&mut offset, end)..end];
        // The reader passes over empty lines, which a spreadsheet counts.
        number += 1 + source.len() - source.trim_start_matches('\n').len();
        if !has_closed_quotes(&record, source) {
            return Some(Err(format!(
                "row {number}: a quote is not closed; close it, and write a quote within a cell as two"
            )));
        }
        let cells = record
            .iter()
            .enumerate()
            .filter_map(|(column, text)| Some((column, table::tidy(text)?)));
        Some(Ok(Line {
            number,
            cells: cells.take(MAX_COLUMNS + 1).collect(),
            width: Some(record.len()),
        }))
    });
    all.filter(|line| !line.as_ref().is_ok_and(|line| line.cells.is_empty()))
}

/// The reader lets a stray quote swallow the rows below it.
fn has_closed_quotes(record: &StringRecord, source: &str) -> bool {
    let mut spanning = record.iter().filter(|cell| cell.contains('\n'));
    let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
    spanning.try_fold(source, |rest, cell| Some(rest.split_once(&quoted(cell))?.1)).is_some()
}

//! Reads XLSX.

use std::cmp::Reverse;
use std::fmt::Display;
use std::io::{Cursor, Read};

use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use pawmark_report::Test;
use quick_xml::events::Event;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::header::Header;
use crate::records;
use crate::table::{self, Budget, Line, quote};

const MAX_UNPACKED_BYTES: u64 = 64 << 20;
const MAX_PARTS: usize = 10_000;
const MAX_SHEETS: usize = 100;

const PROTECTED: &str = "the workbook is protected by a password; save a copy without one";

type Workbook<'file> = Xlsx<Cursor<&'file [u8]>>;

/// Both the old format and an encrypted workbook are compound files.
pub fn why_compound_is_refused(bytes: &[u8]) -> String {
    let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    // The entries of its directory begin with their names.
    match bytes.chunks(128).any(|entry| entry.starts_with(&stream)) {
        true => PROTECTED.into(),
        false => "this is Excel's old .xls format; save it as .xlsx or as CSV".into(),
    }
}

/// The first sheet that clearly has tests, or else the one that is most like a list.
pub fn read(bytes: &[u8]) -> Result<Vec<Test>, String> {
    check_archive(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| {
        (sheet.typ, sheet.visible) == (SheetType::WorkSheet, SheetVisible::Visible)
    });
    let (mut budget, mut doubtful) = (Budget::default(), Vec::new());
    for (position, sheet) in sheets.iter().enumerate() {
        if position == MAX_SHEETS {
            return Err(format!(
                "no list is within the limit of {MAX_SHEETS} sheets; move it to the front"
            ));
        }
        let placed = |why| format!("sheet {}, {why}", quote(&sheet.name));
        let lines = lines(&mut workbook, &sheet.name, &mut budget).map_err(placed)?;
        let tests = records::tests(&lines).map_err(placed);
        match Header::find(&lines) {
            _ if tests.as_ref().is_ok_and(Vec::is_empty) => {}
            Some(header) if header.roles() > 1 => return tests,
            // A cover may have a `Title` as well.
            header => doubtful.push(((header.map(|it| it.strength().2), tests.is_ok()), tests)),
        }
    }
    doubtful.into_iter().min_by_key(|(merit, _)| Reverse(*merit)).map_or(Ok(Vec::new()), |it| it.1)
}

fn damaged(error: impl Display) -> String {
    format!("the workbook is damaged ({error}); open it in a spreadsheet, and save it again")
}

/// Calamine sets no limits, and an archive may understate its sizes.
fn check_archive(bytes: &[u8]) -> Result<(), String> {
    let too_large =
        |limit| format!("the workbook is over the limit of {limit}; copy the list to a new one");
    let unpacks_too_far = || too_large(format!("{} MiB when unpacked", MAX_UNPACKED_BYTES >> 20));
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.len() > MAX_PARTS {
        return Err(too_large(format!("{MAX_PARTS} parts")));
    }
    if !archive.file_names().any(|name| name.to_ascii_lowercase().ends_with("workbook.xml")) {
        return Err("this archive is no XLSX workbook; save the list as .xlsx or as CSV".into());
    }
    let (mut left, mut content) = (MAX_UNPACKED_BYTES, Vec::new());
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => PROTECTED.into(),
            other => damaged(other),
        })?;
        let (size, has_strings) =
            (part.size(), part.name().to_ascii_lowercase().ends_with("sharedstrings.xml"));
        left = left.checked_sub(size).ok_or_else(unpacks_too_far)?;
        content.clear();
        if part.take(size + 1).read_to_end(&mut content).map_err(damaged)? as u64 > size {
            return Err(damaged("a part is larger than it says"));
        }
        if has_strings && overstates_strings(&content) {
            return Err(damaged("it has fewer texts than it says"));
        }
    }
    Ok(())
}

/// Calamine reserves room for as many as are stated, and the process would abort for want of it.
fn overstates_strings(xml: &[u8]) -> bool {
    let mut reader = quick_xml::Reader::from_reader(xml);
    reader.config_mut().check_end_names = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) if tag.local_name().as_ref() == b"sst" => {
                let is_huge = |digits: &[u8]| digits.trim_ascii().len() > 7;
                let mut attributes = tag.attributes();
                return attributes.any(|it| {
                    it.ok().is_none_or(|it| {
                        it.key.local_name().as_ref() == b"uniqueCount" && is_huge(&it.value)
                    })
                });
            }
            Ok(Event::Eof) => return false,
            Err(_) => return true,
            Ok(_) => {}
        }
    }
}

/// Cell by cell, since a range would take room for all that lies between two cells.
fn lines(workbook: &mut Workbook, sheet: &str, budget: &mut Budget) -> Result<Vec<Line>, String> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut lines: Vec<Line> = Vec::new();
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row, column) = cell.get_position();
        let (number, column, text) = (row as usize + 1, column as usize, text(cell.get_value()));
        budget.spend(number, column, &text)?;
        let Some(text) = table::tidy(&text) else { continue };
        match lines.last_mut().filter(|line| line.number == number) {
            Some(line) if line.cells.last().is_some_and(|(last, _)| *last >= column) => {
                return Err(format!("row {number}: {}", damaged("its cells are out of order")));
            }
            Some(line) => line.cells.push((column, text)),
            None => lines.push(Line { number, cells: vec![(column, text)], width: None }),
        }
    }
    Ok(lines)
}

fn text(value: &DataRef) -> String {
    match value {
        // Excel shows 15 digits, so that 1.1 + 0.1 is 1.2.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::DateTime(time) => time_text(time),
        other => Data::from(other.clone()).to_string(),
    }
}

fn time_text(time: &ExcelDateTime) -> String {
    /// The last day of the year 9999.
    const LAST_DAY: f64 = 2_958_465.0;
    let days = time.as_f64();
    if !(0.0..=LAST_DAY).contains(&days) {
        days.to_string()
    } else if time.is_duration() || days < 60.0 {
        let seconds = (days * 86_400.0).round() as u64;
        format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    } else {
        let (year, month, day, ..) = time.to_ymd_hms_milli();
        format!("{year}-{month:02}-{day:02}")
    }
}

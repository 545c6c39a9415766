//! Writes CSV for a spreadsheet.

use calamine::{ExcelDateTime, ExcelDateTimeType};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use pawmark_report::{SECOND, Time};

use crate::formulas::guard;
use crate::table::with_line_feeds;
use crate::{Row, steps};

/// Reading takes the first four, and knows none of the others.
#[rustfmt::skip]
const HEADER: [&str; 10] = [
    "Name", "Description", "Steps", "Minutes", "Retest", "Reason", "Last verdict", "Last note",
    "Last ended (UTC)", "Last took (s)",
];

/// Without it, Excel does not take a file for UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn csv(rows: &[Row]) -> Vec<u8> {
    let mut builder = WriterBuilder::new();
    builder.terminator(Terminator::CRLF).quote_style(QuoteStyle::Always);
    let mut writer = builder.from_writer(Vec::from(BYTE_ORDER_MARK));
    for record in [HEADER.map(String::from)].into_iter().chain(rows.iter().map(cells)) {
        writer.write_record(record).expect("rows are of one length");
    }
    writer.into_inner().expect("memory takes all")
}

fn cells(row: &Row) -> [String; HEADER.len()] {
    let text = |text: &str| guard(&with_line_feeds(text.trim()));
    let retest = match (row.is_due, row.is_pruned) {
        (true, _) => "due",
        (false, true) => "pruned",
        (false, false) => "unaffected",
    };
    [
        text(&row.test.name),
        text(&row.test.description),
        text(&steps::join(&row.test.steps)),
        row.test.minutes.map(|minutes| minutes.to_string()).unwrap_or_default(),
        retest.into(),
        text(row.reason),
        row.passed.map_or("", |passed| if passed { "passed" } else { "failed" }).into(),
        text(row.note),
        row.ended.map(timestamp).unwrap_or_default(),
        row.seconds.map(|seconds| format!("{seconds:.1}")).unwrap_or_default(),
    ]
}

/// In UTC, and in the form that spreadsheets take for a time.
pub fn timestamp(time: Time) -> String {
    /// The Unix epoch, as Excel counts days.
    const EPOCH: Time = 25_569;
    const DAY: Time = 86_400;
    let (days, seconds) = ((time / SECOND).div_euclid(DAY), (time / SECOND).rem_euclid(DAY));
    let date = ExcelDateTime::new((EPOCH + days) as f64, ExcelDateTimeType::DateTime, false);
    let (year, month, day, ..) = date.to_ymd_hms_milli();
    format!(
        "{year}-{month:02}-{day:02} {:02}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

//! Writes JUnit's XML.

use std::io;

use quick_xml::Writer;
use quick_xml::escape::escape;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::name::QName;

use crate::Row;
use crate::export::timestamp;

const SUITE: &str = "pawmark";
const FAILURE: &str = "failure";
const SKIPPED: &str = "skipped";

pub fn junit(rows: &[Row]) -> Vec<u8> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    write_suite(&mut writer, rows).expect("memory takes all");
    let mut bytes = writer.into_inner();
    bytes.push(b'\n');
    bytes
}

/// The element and the message for a test whose last run does not vouch for the code as it is.
fn objection(row: &Row) -> Option<(&'static str, String)> {
    let skipped = |word: &str| match row.reason {
        "" => Some((SKIPPED, word.into())),
        reason => Some((SKIPPED, format!("{word}: {reason}"))),
    };
    match row.passed {
        Some(false) => {
            Some((FAILURE, if row.note.is_empty() { "failed" } else { row.note }.into()))
        }
        _ if row.is_due => skipped("due"),
        _ if row.is_pruned => skipped("pruned"),
        None => skipped("not run"),
        Some(true) => None,
    }
}

fn write_suite(writer: &mut Writer<Vec<u8>>, rows: &[Row]) -> io::Result<()> {
    let count =
        |kind| rows.iter().filter_map(objection).filter(|it| it.0 == kind).count().to_string();
    let totals = [
        attribute("name", SUITE),
        attribute("tests", &rows.len().to_string()),
        attribute("failures", &count(FAILURE)),
        attribute("errors", "0"),
        attribute(
            "time",
            &format!("{:.3}", rows.iter().map(seconds).fold(0.0, |sum, it| sum + it)),
        ),
    ];
    let latest = rows.iter().filter_map(|row| row.ended).max();
    let latest = latest.map(|time| attribute("timestamp", &timestamp(time).replace(' ', "T")));
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(totals.clone()).write_inner_content(
        |writer| {
            let suite = writer.create_element("testsuite").with_attributes(totals);
            let suite =
                suite.with_attribute(attribute(SKIPPED, &count(SKIPPED))).with_attributes(latest);
            suite
                .write_inner_content(|writer| {
                    rows.iter().try_for_each(|row| write_case(writer, row))
                })
                .map(drop)
        },
    )?;
    Ok(())
}

fn write_case(writer: &mut Writer<Vec<u8>>, row: &Row) -> io::Result<()> {
    let case = writer.create_element("testcase").with_attributes([
        attribute("name", &row.test.name),
        attribute("classname", SUITE),
        attribute("time", &format!("{:.3}", seconds(row))),
    ]);
    match objection(row) {
        Some((kind, message)) => case.write_inner_content(|writer| {
            writer
                .create_element(kind)
                .with_attribute(attribute("message", &message))
                .write_empty()
                .map(drop)
        }),
        None if row.note.is_empty() => case.write_empty(),
        None => case.write_inner_content(|writer| {
            let note = BytesText::from_escaped(escaped(row.note));
            writer.create_element("system-out").write_text_content(note).map(drop)
        }),
    }
    .map(drop)
}

fn seconds(row: &Row) -> f64 {
    let is_skipped = objection(row).is_some_and(|(kind, _)| kind == SKIPPED);
    row.seconds.filter(|_| !is_skipped).unwrap_or_default()
}

fn attribute(name: &'static str, value: &str) -> Attribute<'static> {
    Attribute { key: QName(name.as_bytes()), value: escaped(value).into_bytes().into() }
}

/// A parser turns an attribute's line ends into spaces, and XML has no way to hold other controls.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for letter in escape(text).chars() {
        match letter {
            '\t' | '\n' | '\r' => safe.push_str(&format!("&#{};", u32::from(letter))),
            ..' ' | '\u{fffe}' | '\u{ffff}' => safe.extend(letter.escape_unicode()),
            _ => safe.push(letter),
        }
    }
    safe
}

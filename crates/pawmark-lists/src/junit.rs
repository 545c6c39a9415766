//! Writes JUnit's XML.

use std::io;

use pawmark_report::Time;
use quick_xml::Writer;
use quick_xml::escape::escape;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::name::QName;

use crate::Row;
use crate::export::timestamp;

const SUITE: &str = "pawmark";

pub struct Case<'test> {
    pub class: &'test str,
    pub name: &'test str,
    pub seconds: f64,
    /// With its message. `None` for a pass.
    pub objection: Option<(Objection, String)>,
    pub output: &'test str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objection {
    Failure,
    Error,
    Skipped,
}

impl Objection {
    fn element(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }
}

pub fn junit(rows: &[Row]) -> Vec<u8> {
    let cases: Vec<Case> = rows.iter().map(case).collect();
    junit_of_cases(&cases, rows.iter().filter_map(|row| row.ended).max())
}

pub fn junit_of_cases(cases: &[Case], ended: Option<Time>) -> Vec<u8> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    write_suite(&mut writer, cases, ended).expect("memory takes all");
    let mut bytes = writer.into_inner();
    bytes.push(b'\n');
    bytes
}

/// A test is skipped if its last run does not vouch for the code as it is.
fn case<'test>(row: &Row<'test>) -> Case<'test> {
    let skipped = |word: &str| match row.reason {
        "" => Some((Objection::Skipped, word.into())),
        reason => Some((Objection::Skipped, format!("{word}: {reason}"))),
    };
    let objection = match row.passed {
        Some(false) => {
            Some((Objection::Failure, if row.note.is_empty() { "failed" } else { row.note }.into()))
        }
        _ if row.is_due => skipped("due"),
        _ if row.is_pruned => skipped("pruned"),
        None => skipped("not run"),
        Some(true) => None,
    };
    let is_skipped = matches!(objection, Some((Objection::Skipped, _)));
    let seconds = row.seconds.filter(|_| !is_skipped).unwrap_or_default();
    Case { class: SUITE, name: &row.test.name, seconds, objection, output: row.note }
}

fn write_suite(
    writer: &mut Writer<Vec<u8>>,
    cases: &[Case],
    ended: Option<Time>,
) -> io::Result<()> {
    let objections = || cases.iter().filter_map(|case| case.objection.as_ref());
    let count = |kind| objections().filter(|it| it.0 == kind).count().to_string();
    let totals = [
        attribute("name", SUITE),
        attribute("tests", &cases.len().to_string()),
        attribute("failures", &count(Objection::Failure)),
        attribute("errors", &count(Objection::Error)),
        attribute("time", &format!("{:.3}", cases.iter().fold(0.0, |sum, it| sum + it.seconds))),
    ];
    let ended = ended.map(|time| attribute("timestamp", &timestamp(time).replace(' ', "T")));
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(totals.clone()).write_inner_content(
        |writer| {
            let suite = writer.create_element("testsuite").with_attributes(totals);
            let skipped = attribute("skipped", &count(Objection::Skipped));
            let suite = suite.with_attribute(skipped).with_attributes(ended);
            suite
                .write_inner_content(|writer| {
                    cases.iter().try_for_each(|case| write_case(writer, case))
                })
                .map(drop)
        },
    )?;
    Ok(())
}

fn write_case(writer: &mut Writer<Vec<u8>>, case: &Case) -> io::Result<()> {
    let element = writer.create_element("testcase").with_attributes([
        attribute("name", case.name),
        attribute("classname", case.class),
        attribute("time", &format!("{:.3}", case.seconds)),
    ]);
    match &case.objection {
        Some((kind, message)) => element.write_inner_content(|writer| {
            writer
                .create_element(kind.element())
                .with_attribute(attribute("message", message))
                .write_empty()
                .map(drop)
        }),
        None if case.output.is_empty() => element.write_empty(),
        None => element.write_inner_content(|writer| {
            let output = BytesText::from_escaped(escaped(case.output));
            writer.create_element("system-out").write_text_content(output).map(drop)
        }),
    }
    .map(drop)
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

//! Lists of tests, as CSV and as workbooks.

use std::io::{Cursor, Write};

use pawmark_lists::Row;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::Target;
use crate::samples::texts;

pub const TARGETS: &[Target] = &[
    Target { name: "lists", read: list, seeds: || texts(&LISTS) },
    Target { name: "workbooks", read: list, seeds: || vec![workbook(SHEET.as_bytes())] },
    // An archive's checksums would keep the search from changing what is inside.
    Target { name: "sheets", read: |it| list(&workbook(it)), seeds: || texts(&[SHEET]) },
];

const LISTS: [&str; 2] = [
    "Name,Steps,Expected,Minutes\nPay,\"1. Add\n2. Pay\",A receipt,1.5\n'=Ship,Go,,1h 5m\n",
    "\u{feff}sep=;\r\nID;Title;Step;Estimate\r\n1;Pay;Add;0:05:00\r\n;;Pay;\r\n",
];

const SHEET: &str = include_str!("../samples/sheet.xml");

/// What was read can be written, and read again.
fn list(input: &[u8]) -> bool {
    let Ok(tests) = pawmark_lists::read(input) else { return false };
    let row = |test| Row {
        test,
        passed: None,
        note: "",
        ended: None,
        seconds: None,
        is_due: true,
        is_pruned: false,
        reason: "",
    };
    let rows: Vec<Row> = tests.iter().map(row).collect();
    pawmark_lists::junit(&rows);
    let again = pawmark_lists::read(&pawmark_lists::csv(&rows));
    assert_eq!(again.map(|it| it.len()), Ok(tests.len()));
    true
}

fn workbook(sheet: &[u8]) -> Vec<u8> {
    const SCHEMA: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind, to| {
        let link = format!(r#"<Relationship Id="a" Type="{SCHEMA}/{kind}" Target="{to}"/>"#);
        format!("<Relationships>{link}</Relationships>").into_bytes()
    };
    let sheets = r#"<sheets><sheet name="Tests" r:id="a"/></sheets>"#;
    let styles = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="46"/><xf numFmtId="14"/></cellXfs>"#;
    let parts = [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/a.xml")),
        ("xl/workbook.xml", format!(r#"<workbook xmlns:r="{SCHEMA}">{sheets}</workbook>"#).into()),
        ("xl/styles.xml", format!("<styleSheet>{styles}</styleSheet>").into()),
        ("xl/sharedStrings.xml", r#"<sst uniqueCount="1"><si><t>Pay</t></si></sst>"#.into()),
        ("xl/worksheets/a.xml", sheet.into()),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in parts {
        archive.start_file(name, stored).expect("the names differ");
        archive.write_all(&content).expect("memory takes all");
    }
    archive.finish().expect("memory takes all").into_inner()
}

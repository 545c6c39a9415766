use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{assert_refused, names, read, test};

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Style 1 is `h:mm:ss`, 2 is `[h]:mm:ss`, and 3 is a date.
const STYLES: &str = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="14"/></cellXfs></styleSheet>"#;

fn archive(parts: &[(String, String)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The sheets are called S0, S1 and so on. Each has a state and its rows.
fn workbook_with(sheets: &[(&str, String)], strings: &str) -> Vec<u8> {
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let links = |all: String| format!("<Relationships>{all}</Relationships>");
    let (mut listed, mut linked, mut parts) = (String::new(), String::new(), Vec::new());
    for (number, (state, rows)) in sheets.iter().enumerate() {
        let id = format!("S{number}");
        listed += &format!(r#"<sheet name="{id}" state="{state}" r:id="{id}"/>"#);
        linked += &link(&id, "worksheet", &format!("worksheets/{id}.xml"));
        parts.push((
            format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    parts.extend([
        ("_rels/.rels".into(), links(link("w", "officeDocument", "xl/workbook.xml"))),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), links(linked)),
        ("xl/styles.xml".into(), STYLES.into()),
        ("xl/sharedStrings.xml".into(), strings.into()),
    ]);
    archive(&parts)
}

fn workbook(sheets: &[String]) -> Vec<u8> {
    workbook_with(
        &sheets.iter().map(|rows| ("visible", rows.clone())).collect::<Vec<_>>(),
        "<sst/>",
    )
}

/// Rows are parted by ` / ` and cells by `|`. A cell is text, unless it begins with `<`.
fn rows(table: &str) -> String {
    let cell = |text: &str| match text.starts_with('<') {
        true => text.to_string(),
        false => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    table
        .split(" / ")
        .map(|row| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>()))
        .collect()
}

fn number(style: u8, value: f64) -> String {
    format!(r#"<c s="{style}"><v>{value}</v></c>"#)
}

#[test]
fn numbers_and_times_read_as_excel_shows_them() {
    let table = format!(
        "Release 4 /  / |Test|Duration|Steps / |{}|{}|Open / |||Pay / |{}|{} / |{}|{}",
        number(0, 101.0),
        number(1, 5.5 / 1440.0),
        number(0, 1.1 + 0.1),
        number(2, 1.25),
        number(3, 45_413.0),
        number(0, 2.5),
    );
    let expected = [
        test("101", "", &["Open", "Pay"], Some(5.5)),
        test("1.2", "", &[], Some(1800.0)),
        test("2024-05-01", "", &[], Some(2.5)),
    ];
    assert_eq!(read(workbook(&[rows(&table)])), expected);
    let date = rows(&format!("Name|Minutes / a|{}", number(3, 45_413.0)));
    assert_refused(workbook(&[date]), "sheet `S0`, row 2: `2024-05-01` is no duration");
}

#[test]
fn the_first_sheet_with_tests_counts() {
    let (list, later) = (rows("Name|Steps / buy|Open"), rows("Name|Steps|Minutes / later"));
    for before in [
        "",
        "Read me / Fill in the next sheet",
        "Title|Release 4 / Owner|QA",
        "Name|Steps",
        "a|b / c|d",
    ] {
        assert_eq!(names(workbook(&[rows(before), list.clone(), later.clone()])), ["buy"]);
        assert_eq!(names(workbook(&[rows(before), rows("Name / buy")])), ["buy"]);
    }
    assert_eq!(names(workbook(&[rows("a|b / c|d"), rows("buy / leave")])), ["buy", "leave"]);
    assert_eq!(names(workbook_with(&[("hidden", later), ("visible", list)], "<sst/>")), ["buy"]);
}

#[test]
fn a_cell_in_the_far_corner_counts_only_if_it_is_filled() {
    let with = |cell: &str| workbook(&[rows(&format!("Name / buy / {cell}"))]);
    assert_eq!(names(with(r#"<c r="XFD1048576" s="1"/>"#)), ["buy"]);
    let filled = with(r#"<c r="XFD1048576"><v>1</v></c>"#);
    assert_refused(filled, "sheet `S0`, row 1048576: it is past the limit of 200000 rows");
}

#[test]
fn an_archive_cannot_grow_past_the_limits() {
    let stating = |size: u32| {
        let mut bytes = archive(&[("xl/workbook.xml".into(), " ".repeat(100_000))]);
        let entry = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
        bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    assert_refused(stating(1 << 30), "the workbook is over the limit of 64 MiB when unpacked");
    assert_refused(stating(100), "the workbook is damaged");

    let overstated = workbook_with(&[], r#"<sst uniqueCount="99999999999999"/>"#);
    assert_refused(overstated, "the workbook is damaged (it has fewer texts than it says)");
    let strings = format!("<sst><si><t>{}</t></si></sst>", "a".repeat(200_000));
    let repeated = r#"<row><c t="s"><v>0</v></c></row>"#.repeat(200);
    let why = "sheet `S0`, row 168: the text is over the limit of 32 MiB";
    assert_refused(workbook_with(&[("visible", repeated)], &strings), why);
}

#[test]
fn other_files_of_spreadsheets_are_refused_by_name() {
    let compound = |stream: &str| {
        let mut bytes = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
        bytes.resize(640, 0);
        bytes.extend(stream.encode_utf16().flat_map(u16::to_le_bytes));
        bytes
    };
    assert_refused(compound("Workbook"), "this is Excel's old .xls format");
    assert_refused(compound("EncryptedPackage"), "the workbook is protected by a password");
    assert_refused(archive(&[("content.xml".into(), String::new())]), "this archive is no XLSX");
    assert_refused(&workbook(&[rows("buy")])[..200], "the workbook is damaged");
    assert_refused(workbook(&[]), "the file has no tests");
    assert_refused(workbook(&[rows("Name / a\0b")]), "sheet `S0`, row 2: it has a NUL character");
}

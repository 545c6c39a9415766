use pawmark_report::Test;

use crate::{assert_refused, names, read, test};

const SAMPLE: &str = "Name,Description,Steps,Minutes\n\
    Café opens,\"Costs 5 €, \"\"net\"\"\",\"Open it\nPay\",2.5\n\
    007,,,\n";

fn sample() -> Vec<Test> {
    vec![
        test("Café opens", "Costs 5 €, \"net\"", &["Open it", "Pay"], Some(2.5)),
        test("007", "", &[], None),
    ]
}

#[test]
fn every_encoding_gives_the_same_tests() {
    let marked = format!("\u{feff}{SAMPLE}");
    for text in [SAMPLE, &marked] {
        assert_eq!(read(text), sample());
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(read(text.encode_utf16().flat_map(unit).collect::<Vec<_>>()), sample());
        }
    }
    assert_eq!(read(encoding_rs::WINDOWS_1252.encode(SAMPLE).0), sample());
}

#[test]
fn every_line_end_and_separator_gives_the_same_tests() {
    for end in ["\n", "\r\n", "\r"] {
        for separator in [",", ";", "\t", "|"] {
            let text = SAMPLE.replace(',', separator).replace(&format!("€{separator}"), "€,");
            for start in ["".into(), format!("sep={separator}\n"), format!("\"sep={separator}\"\n")]
            {
                assert_eq!(read(format!("{start}{text}").replace('\n', end)), sample());
            }
            assert_eq!(read(text.trim_end_matches('\n').replace('\n', end)), sample());
        }
    }
}

#[test]
fn what_surrounds_the_list_is_left_out() {
    for above in ["\n\n", ",,,\n", "Test cases\n\n", "Title:,Release 4\nOwner; QA; Berlin\n,,,\n"] {
        assert_eq!(read(format!("{above}{SAMPLE}")), sample());
    }
    for below in ["\n,,,\n \n", "Total,,,2.5\n", ",,,2.5\n", "\x1a", SAMPLE] {
        assert_eq!(read(format!("{SAMPLE}{below}")), sample());
    }
    assert_eq!(names(format!("{SAMPLE}Total,,,9\n")), ["Café opens", "007", "Total"]);
}

#[test]
fn what_people_add_to_a_table_changes_nothing() {
    for text in [
        "Details,Values\nName,Minutes\nlog in,2",
        "Name,Minutes\n,min\nlog in,2.0",
        "Name, Minutes\n log in , 2",
        "Name,Minutes,\nlog in,2,a remark",
        "# Exported: 2024-05-01\n\"Name\",\"Minutes\"\r\n,\r\"log in\",\"2\"",
    ] {
        assert_eq!(read(text), [test("log in", "", &[], Some(2.0))], "{text}");
    }
}

#[test]
fn a_name_keeps_its_letters() {
    for name in ["Payer\u{a0}?", "Cafe\u{301}", "登录 👨\u{200d}🔧", "a\tb", "<b>a</b> &amp;"]
    {
        assert_eq!(names(format!("Name,Minutes\n{name},2")), [name]);
    }
}

#[test]
fn a_single_column_keeps_its_commas() {
    assert_eq!(names("log in\nadd, then pay\n42\n"), ["log in", "add, then pay", "42"]);
    assert_eq!(
        names("log in\n\"add, then pay\"\nSummary\n"),
        ["log in", "add, then pay", "Summary"]
    );
    assert_eq!(names("Test cases\n\nName\nadd, pay\nsee, leave\n"), ["add, pay", "see, leave"]);
    assert_eq!(names("log in;;\nlog out;;\n"), ["log in", "log out"]);
    assert_eq!(names("\u{a0} log in\u{200b}"), ["log in"]);
}

#[test]
fn a_duration_may_be_written_in_many_ways() {
    let minutes = |header: &str, cell: &str| read(format!("Name;{header}\na;{cell}"))[0].minutes;
    for cell in [
        "90",
        "90,0",
        "90 min",
        "~90m",
        "1h 30m",
        "1h30",
        "1,5 h",
        "1 hour, 30 minutes",
        "1:30",
        "1:30:00",
        "5400s",
        "9E+01",
    ] {
        assert_eq!(minutes("Estimate", cell), Some(90.0), "{cell}");
    }
    assert_eq!(minutes("Minutes", "0:05:30"), Some(5.5));
    assert_eq!(minutes("Duration (mm:ss)", "5:30"), Some(5.5));
    assert_eq!(minutes("Time in hours", "0,25"), Some(15.0));
    assert_eq!(minutes("duration_s", "30"), Some(0.5));
    assert_eq!(minutes("Original Estimate", "600"), Some(10.0));
    assert_eq!(minutes("Estimate", "1d"), Some(480.0));
    assert_eq!(minutes("Minutes", "N/A"), None);
    assert_eq!(minutes("Time", "12:30"), None);
}

#[test]
fn a_doubtful_duration_is_refused() {
    for cell in ["soon", "-5", "5-10", "1 2", "0:75:00", "nan", "#DIV/0!", "2024-05-01"] {
        assert_refused(
            format!("Name;Minutes\na;{cell}"),
            &format!("row 2: `{cell}` is no duration"),
        );
    }
    assert_refused("Name;Minutes\na;1,500", "row 2: `1,500` may have decimals or thousands");
    assert_refused("Name;Minutes\na;5:30", "row 2: `5:30` may begin with hours or with minutes");
    assert_refused("Name;Minutes\na;1e999", "row 2: `1e999` is not between 0 and a million");
}

#[test]
fn a_broken_file_is_refused_with_the_row_that_a_spreadsheet_shows() {
    assert_refused(format!("\n{SAMPLE}\nb,,,2,5\n"), "row 6: it has more cells than the header");
    assert_refused(format!("{SAMPLE}\"b,,,\nc,,,\n"), "row 4: a quote is not closed");
    assert_refused(format!("{SAMPLE}\"b,,,\n\"c\",,,\n"), "row 4: a quote is not closed");
    assert_refused("Fall;Dauer\nAnmelden;5\n", "row 1: there are several columns, and no header");
    assert_refused(b"\xef\xbb\xbfName\ncaf\xe9\n", "line 2: this is not UTF-8");
    assert_refused("Name\na\0b\n", "line 2: it has a NUL byte");
    for empty in ["", "\n\n", "Name,Steps\n"] {
        assert_refused(empty, "the file has no tests");
    }
    for other in [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], b"%PDF-1.7\n", b"<html><table>"] {
        assert_refused(other, "the file is neither CSV nor XLSX");
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    assert_refused(vec![b'a'; (16 << 20) + 1], "the file is over the limit of 16 MiB");
    assert_refused(format!("a{}b", "\n".repeat(200_000)), "row 200001: it is past the limit");
    assert_refused(format!("Name{}x", ",".repeat(1000)), "row 1: it has a cell past the limit");
    assert_refused("a".repeat(1001), "row 1: the name has over 1000 bytes");
    let many: String = (0..=20_000).map(|number| format!("{number}\n")).collect();
    assert_refused(many, "row 20001: the list is over the limit of 20000 tests");
}

use pawmark_lists::{Row, csv, junit};
use pawmark_report::{SECOND, Test};

use crate::{read, test};

fn passed(test: &Test) -> Row<'_> {
    let (ended, seconds) = (Some(1_709_210_096 * SECOND), Some(12.34));
    Row {
        test,
        passed: Some(true),
        note: "",
        ended,
        seconds,
        is_due: false,
        is_pruned: false,
        reason: "",
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_is_what_excel_expects() {
    let test = test("Café", "", &["Open", "Pay"], Some(2.5));
    let row = Row { is_pruned: true, reason: "a \"rule\"", note: "@home", ..passed(&test) };
    let written = text(csv(&[row]));
    let (header, line) = written.split_once("\r\n").unwrap();
    assert!(header.starts_with("\u{feff}\"Name\",\"Description\",\"Steps\",\"Minutes\","));
    assert_eq!(
        line,
        "\"Café\",\"\",\"1. Open\n2. Pay\",\"2.5\",\"pruned\",\"a \"\"rule\"\"\",\"passed\",\"'@home\",\"2024-02-29 12:34:56\",\"12.3\"\r\n"
    );
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let cell = |name: &str| {
        let written = text(csv(&[passed(&test(name, "", &[], None))]));
        written.split("\r\n").nth(1).unwrap().split('"').nth(1).unwrap().to_string()
    };
    for name in ["=1+1", "+x", "-x", "@x", "＝x", "007", "1e5", "3/4", "Mar 1", "TRUE", "'=x"] {
        assert_eq!(cell(name), format!("'{name}"));
    }
    for name in ["log in", "'tis", "2 items", "a = b", "a\n- b"] {
        assert_eq!(cell(name), name);
    }
    assert_eq!(cell("\t=x"), "'=x");
    assert_eq!(cell("a;=x\n-f(1)"), "a;'=x\n'-f(1)");
}

#[test]
fn csv_reads_back_to_the_same_tests() {
    let pieces = ["a", "'", "=", "-", "\"", ",", ";", "\n", "1. ", "7", "(", "é", "   ", "Name"];
    let pairs = pieces.iter().flat_map(|one| pieces.map(|other| format!("{one}{other}")));
    let texts =
        pairs.flat_map(|pair| pieces.map(|last| format!("{pair}{last}").trim().to_string()));
    let texts: std::collections::BTreeSet<String> = texts.filter(|it| !it.is_empty()).collect();
    let minutes = [None, Some(0.0), Some(1.125), Some(1.0 / 3.0), Some(1500.0)].into_iter().cycle();
    let tests: Vec<Test> =
        texts.iter().zip(minutes).map(|(it, minutes)| test(it, it, &[it, it], minutes)).collect();
    let back = read(csv(&tests.iter().map(passed).collect::<Vec<_>>()));
    assert_eq!(back.len(), tests.len());
    back.iter().zip(&tests).for_each(|(back, test)| assert_eq!(back, test));
}

#[test]
fn junit_passes_only_what_still_holds() {
    let tests =
        ["holds", "due", "pruned", "new", "unrun", "broke"].map(|it| test(it, "", &[], None));
    let rows = [
        Row { note: "fine", ..passed(&tests[0]) },
        Row { is_due: true, reason: "pay changed", ..passed(&tests[1]) },
        Row { is_pruned: true, reason: "home changed", ..passed(&tests[2]) },
        Row { passed: None, is_due: true, reason: "no record yet", ..passed(&tests[3]) },
        Row { passed: None, ..passed(&tests[4]) },
        Row { passed: Some(false), is_due: true, note: "no total", ..passed(&tests[5]) },
    ];
    let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="pawmark" tests="6" failures="1" errors="0" time="24.680">
  <testsuite name="pawmark" tests="6" failures="1" errors="0" time="24.680" skipped="4" timestamp="2024-02-29T12:34:56">
    <testcase name="holds" classname="pawmark" time="12.340">
      <system-out>fine</system-out>
    </testcase>
    <testcase name="due" classname="pawmark" time="0.000">
      <skipped message="due: pay changed"/>
    </testcase>
    <testcase name="pruned" classname="pawmark" time="0.000">
      <skipped message="pruned: home changed"/>
    </testcase>
    <testcase name="new" classname="pawmark" time="0.000">
      <skipped message="due: no record yet"/>
    </testcase>
    <testcase name="unrun" classname="pawmark" time="0.000">
      <skipped message="not run"/>
    </testcase>
    <testcase name="broke" classname="pawmark" time="12.340">
      <failure message="no total"/>
    </testcase>
  </testsuite>
</testsuites>
"#;
    assert_eq!(text(junit(&rows)), expected);
}

#[test]
fn junit_holds_only_what_xml_allows() {
    let test = test("<a b=\"'\">&]]>\n\0\x1b\u{ffff}🐾", "", &[], None);
    let written = text(junit(&[Row { note: &test.name, ..passed(&test) }]));
    let safe = r"&lt;a b=&quot;&apos;&quot;&gt;&amp;]]&gt;&#10;\u{0}\u{1b}\u{ffff}🐾";
    assert!(written.contains(&format!("name=\"{safe}\"")), "{written}");
    assert!(written.contains(&format!("<system-out>{safe}</system-out>")), "{written}");
}

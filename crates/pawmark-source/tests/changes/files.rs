//! Encodings, limits and packages.

use pawmark_report::{Kind, Site};
use pawmark_source::Granularity;

use crate::project::{Files, impact, sources};

/// Whether an edit reaches the function on line 2, and the loading of the file.
fn reaches(path: &str, before: impl Into<Vec<u8>>, after: impl Into<Vec<u8>>) -> (bool, bool) {
    let [before, after] = [before.into(), after.into()].map(|it| Files::from([(path.into(), it)]));
    let old = sources(&before);
    let impact = impact(&old, &before, &after);
    let reaches = |kind| {
        let site = Site { lines: vec![2], ..Site::of(kind, path) };
        !impact.reaching(&old, path, &site, Granularity::Function).is_empty()
    };
    (reaches(Kind::Function), reaches(Kind::Load))
}

const NOTHING: (bool, bool) = (false, false);
const FUNCTION: (bool, bool) = (true, false);
const FILE: (bool, bool) = (true, true);

#[test]
fn line_ends_and_a_byte_order_mark_do_not_count() {
    for text in ["def f():\n    return g('''a\nb''')\n", "def broken(:\n    pass\n"] {
        assert_eq!(
            reaches("a.py", text, format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            NOTHING
        );
        assert_eq!(reaches("a.py", text, text.replace('\n', "\r").trim_end()), NOTHING);
    }
}

#[test]
fn other_encodings_are_read_and_a_change_of_encoding_counts() {
    let text = "# coding: latin-1\ndef f(): return g('é')\n";
    let latin = |text: &str| text.chars().map(|it| it as u8).collect::<Vec<u8>>();
    assert_eq!(reaches("a.py", latin(text), latin(&text.replace('é', "è"))), FUNCTION);
    assert_eq!(reaches("a.py", latin(text), latin(&format!("{text}# à\n"))), NOTHING);
    assert_eq!(reaches("a.py", latin(text), latin(&text.replace("latin-1", "cp1251"))), FILE);
    assert_eq!(reaches("a.py", latin(text), text), FILE);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = |value| {
            let text = format!("\u{feff}function f() {{\n  return '{value}';\n}}\n");
            text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
        };
        assert_eq!(reaches("a.ts", wide('é'), wide('è')), FUNCTION);
    }
}

#[test]
fn what_cannot_be_parsed_counts_whole() {
    let text = "function f() {\n  return 1;\n}\n";
    let deep = format!("{text}x = {}1{};", "[".repeat(2_000), "]".repeat(2_000));
    let long = format!("{text}x = 1{};", "+1".repeat(2_000));
    for other in [
        format!("{text}}}"),
        format!("{text}//{}", " ".repeat(2 << 20)),
        deep,
        long,
        "\0".repeat(9),
    ] {
        assert_eq!(reaches("a.js", text, other.clone()), FILE);
        assert_eq!(reaches("a.js", other, text), FILE);
    }
    let nested = |value| format!("fun f() =\n{}g({value}){}", "run { ".repeat(90), " }".repeat(90));
    assert_eq!(reaches("a.kt", nested(1), nested(2)), FUNCTION);
}

#[test]
fn common_kotlin_that_the_grammar_stumbles_over_is_parsed() {
    for text in [
        "class A {\n  companion object { fun f() = g(1) } // not { this } one\n}\n",
        "fun Route.f() {\n  val one = g(1)\n  get(\"/a\") { dynamic() }\n  get { suspend { one } }\n}\n",
        "@Rest @Path(\"/a\")\nclass A(val b: B) { fun f() = g(1) }\n@Bean(\"b\")\nfun b() = 2\n",
    ] {
        assert_eq!(reaches("a.kt", text, text.replace("g(1)", "g(2)")), FUNCTION, "{text}");
    }
    let text = "@Path(\"/a\")\nclass A(val b: B) {\n  fun f() = 1\n}\n";
    assert_eq!(reaches("a.kt", text, text.replace("/a", "/b")), FILE);
}

#[test]
fn a_file_that_cannot_be_parsed_passes_constants_on() {
    let before = Files::from([
        ("A.java".into(), "class A { static final int ONE = 1; }".into()),
        ("B.kt".into(), "const val second: Int = A.ONE + 1\n}".into()),
        (
            "C.java".into(),
            "class C {\n int f() { return BKt.second; }\n int g() { return 0; } }".into(),
        ),
    ]);
    let (old, mut after) = (sources(&before), before.clone());
    after.insert("A.java".into(), "class A { static final int ONE = 2; }".into());
    let reached = |path, line| {
        let site = Site { lines: vec![line], ..Site::default() };
        impact(&old, &before, &after).reaching(&old, path, &site, Granularity::Function).len()
    };
    assert_eq!([reached("B.kt", 1), reached("C.java", 2), reached("C.java", 3)], [1, 1, 0]);
}

#[test]
fn only_jvm_sources_have_packages() {
    for (path, text, package) in [
        ("A.java", "@Marked package com . shop /* the */ .cart;", Some("com/shop/cart")),
        ("A.java", "class A {}", Some("")),
        ("A.java", "package shop; class {", None),
        ("A.kt", "@file:JvmName(\"B\")\npackage com.`in`.shop\n", Some("com/in/shop")),
        ("a.py", "", None),
    ] {
        let sources = sources(&Files::from([(path.into(), text.into())]));
        assert_eq!(sources.package(path).as_deref(), package, "{text}");
        assert_eq!(sources.package("Missing.java"), None);
    }
}

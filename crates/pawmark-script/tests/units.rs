use pawmark_core::code::Outline;
use pawmark_script::{Dialect, Module, Refusal, outline, weave};

const SHOP: &str = "import { a } from './a';\nconst note = `x\ny`;\n\
    export class Cart { total() { return [1].map((it) => it * a); } }\nfunction helper() {}\n";

fn divided(text: &[u8]) -> Outline {
    outline(text, Dialect::TypeScript).unwrap()
}

fn module(code: &str, map: Option<&str>) -> Module {
    Module { path: "/a.js".into(), code: code.into(), map: map.map(String::from), shared: true }
}

#[test]
fn functions_are_named_by_where_they_stand() {
    let names: Vec<String> =
        divided(SHOP.as_bytes()).functions.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["Cart.total", "Cart.total.(anonymous)", "helper"]);
}

#[test]
fn a_file_as_people_save_it_has_the_same_units() {
    let saved =
        format!("\u{feff}{}  \r\n\r\n", SHOP.replace('\n', "\r\n").replace("return ", "return\t"));
    for saved in [saved, SHOP.replace('\n', "\r")] {
        assert_eq!(divided(saved.as_bytes()), divided(SHOP.as_bytes()));
    }
}

#[test]
fn what_cannot_be_divided_is_refused() {
    let refusal = |text: &[u8]| outline(text, Dialect::JavaScript).unwrap_err();
    assert_eq!(refusal(b"'\xe9'"), Refusal::Encoding);
    assert_eq!(refusal(&vec![b' '; 3 << 20]), Refusal::TooLarge);
    assert_eq!(refusal(b"function f() { /(/ }"), Refusal::Syntax);
    assert_eq!(refusal(b"import a from 'preval.macro'"), Refusal::Sees("a macro"));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for (opening, closing) in [("[", "]"), ("!", ""), ("1+", ""), ("a=>", "")] {
        let text = format!("{}1{}", opening.repeat(20_000), closing.repeat(20_000));
        assert!(outline(text.as_bytes(), Dialect::JavaScript).is_ok(), "{opening}");
    }
}

#[test]
fn a_map_that_points_to_the_wrong_lines_makes_functions_count_always() {
    let source = "const one = 1;\nconst two = 2;\nfunction f() {\nalpha();\n}\nfunction g() {\nbravo();\n}\n";
    // Each line to the same line, though the code has the two functions the other way round.
    let map = format!(
        r#"{{"version":3,"sources":["a.js"],"names":[],"mappings":"AAAA{}"}}"#,
        ";AACA".repeat(7)
    );
    let code = source
        .replace("alpha", "_")
        .replace("bravo", "alpha")
        .replace('_', &format!("{:60}bravo", ""));
    let code = code.replace("\nalpha", &format!("\n{:60}alpha", ""));
    assert_eq!(weave(&module(&code, Some(&map)), source.as_bytes()).unwrap().always, [0, 1]);
    let faithful = source.replace(" = ", "=");
    assert_eq!(weave(&module(&faithful, Some(&map)), source.as_bytes()).unwrap().always, [0u32; 0]);
    let foreign = map.replace("a.js", "../src/a.ts");
    assert!(weave(&module(&faithful, Some(&foreign)), source.as_bytes()).is_err());
    assert_eq!(weave(&module(&faithful, None), source.as_bytes()).unwrap_err(), Refusal::Unmapped);
}

#[test]
fn getters_that_node_reads_as_text_get_no_probe() {
    let code = "Object.defineProperty(exports, 'a', { enumerable: true, get: function () { return m.a; } });";
    let woven = weave(&module(code, None), code.as_bytes()).unwrap();
    assert!(woven.code.starts_with(code));
    assert_eq!(woven.always, [0]);
}

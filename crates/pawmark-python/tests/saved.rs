//! However a file is saved, it has the same units, or is refused with a reason.

use pawmark_core::code::Unit;
use pawmark_python::{Refusal, analyse};

const SOURCE: &str = "RATE = 2\n\ndef gross(net):\n    return net * RATE  # é\n";

#[test]
fn line_ends_and_a_byte_order_mark_change_no_unit() {
    let outline = |text: &str| analyse(text.as_bytes()).unwrap().outline;
    let marked = format!("\u{feff}{SOURCE}");
    let (windows, old_mac) = (SOURCE.replace('\n', "\r\n"), SOURCE.replace('\n', "\r"));
    for saved in [&marked, &windows, &old_mac, SOURCE.trim_end()] {
        assert_eq!(outline(saved), outline(SOURCE), "{saved:?}");
    }
    let gross = Unit::Function("gross".into());
    assert_ne!(outline(&SOURCE.replace('*', "+")).state(&gross), outline(SOURCE).state(&gross));
}

#[test]
fn what_cannot_be_divided_is_refused() {
    let refusal = |bytes: &[u8]| analyse(bytes).err();
    assert_eq!(refusal(b"# coding: latin-1\nX = 1"), Some(Refusal::Encoding));
    assert_eq!(refusal(b"X = '\xe9'"), Some(Refusal::Encoding));
    assert_eq!(refusal(b"X = 1\ndef ("), Some(Refusal::Syntax(2)));
    assert_eq!(refusal(&vec![b'#'; 3 << 20]), Some(Refusal::TooLarge));
}

#[test]
fn a_tree_as_deep_as_its_text_is_long_overflows_no_stack() {
    for link in ["+1", ".a", "()", "[0]"] {
        let chain = |length| analyse(format!("X = a{}", link.repeat(length)).as_bytes()).err();
        assert_eq!((chain(490), chain(50_000)), (None, Some(Refusal::TooDeep)), "{link}");
    }
}

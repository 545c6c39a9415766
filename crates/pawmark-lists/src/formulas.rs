//! Keeps text from becoming a formula, a number or a date in a spreadsheet.

const GUARD: char = '\'';

/// Where the list separator is a semicolon, Excel starts a new cell after these, even within quotes.
const BREAKS: [char; 2] = [';', '\n'];

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];

/// Puts an apostrophe before whatever a spreadsheet would not leave as it is.
pub fn guard(text: &str) -> String {
    let guarded = |(part, is_at_risk): (&str, bool)| match is_at_risk {
        true => format!("{GUARD}{part}"),
        false => part.into(),
    };
    parts(text).map(guarded).collect()
}

pub fn unguard(text: &str) -> String {
    if !text.contains(GUARD) {
        return text.into();
    }
    let plain = parts(text)
        .map(|(part, is_at_risk)| part.strip_prefix(GUARD).filter(|_| is_at_risk).unwrap_or(part));
    plain.collect()
}

/// Each with whether it needs a guard. Its apostrophes do not change that, so a guard can be undone.
fn parts(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_converted = is_value(text.trim_start_matches(GUARD));
    text.split_inclusive(BREAKS).enumerate().map(move |(position, part)| {
        let bare = part.trim_start_matches(GUARD);
        // A line of a list with dashes calls nothing, and stays as it is.
        let is_signed = bare.starts_with(['+', '-', '＋', '－'])
            && (position == 0 || bare.contains(['(', '|', '!']));
        (
            part,
            is_signed || bare.starts_with(['=', '@', '＝', '＠']) || position == 0 && is_converted,
        )
    })
}

/// Such as `007`, `1e5`, `3/4`, `Mar 1` or `true`.
fn is_value(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_part_of_value = |word: &str| {
        matches!(word, "" | "e" | "am" | "pm")
            || word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word))
    };
    matches!(&*text, "true" | "false")
        || text.contains(|it: char| it.is_ascii_digit())
            && text.split(|it: char| !it.is_alphabetic()).all(is_part_of_value)
}

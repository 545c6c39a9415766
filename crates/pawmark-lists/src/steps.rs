//! The steps in a cell.

/// A line that is indented this far belongs to the step above it, whatever it begins with.
const INDENT: &str = "   ";

/// A numbered list that [`split`] takes apart again.
pub fn join(steps: &[String]) -> String {
    let indented = |step: &String| {
        crate::table::with_line_feeds(step.trim()).replace('\n', &format!("\n{INDENT}"))
    };
    let numbered =
        steps.iter().zip(1..).map(|(step, number)| format!("{number}. {}", indented(step)));
    numbered.collect::<Vec<_>>().join("\n")
}

/// In a numbered list, a step lasts until the next number. Elsewhere each line is one.
pub fn split(cell: &str) -> Vec<String> {
    let is_numbered = after_number(cell).is_some();
    let mut steps: Vec<String> = Vec::new();
    for line in cell.lines() {
        let (indented, plain) = (line.strip_prefix(INDENT), line.trim_start());
        let numbered = after_number(plain).filter(|_| !is_numbered || indented.is_none());
        match (numbered, steps.last_mut()) {
            (Some(text), _) => steps.push(text.into()),
            (None, Some(step)) if is_numbered => step.extend(["\n", indented.unwrap_or(line)]),
            (None, _) => steps.push(after_bullet(plain).into()),
        }
    }
    steps.iter().map(|step| step.trim().to_string()).filter(|step| !step.is_empty()).collect()
}

/// One row's steps, with their data and what they should bring about.
pub fn of_row(actions: &str, data: Option<&str>, expected: Option<&str>) -> Vec<String> {
    let mut steps = split(actions);
    match (&mut steps[..], data) {
        (_, None) => {}
        ([step], Some(data)) => step.push_str(&format!(" ({data})")),
        (_, Some(data)) => steps.insert(0, format!("Data: {data}")),
    }
    let Some(expected) = expected else { return steps };
    let results = split(expected);
    match &mut steps[..] {
        [step] => step.push_str(&format!(" → {}", results.join("\n"))),
        all if all.len() == results.len() && after_number(expected).is_some() => {
            all.iter_mut()
                .zip(results)
                .for_each(|(step, result)| step.push_str(&format!(" → {result}")));
        }
        _ => steps.push(format!("Expected: {expected}")),
    }
    steps
}

/// Such as `2`, `2.` or `Step 2`.
pub fn is_number(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    cell.trim_start_matches("step").trim().chars().all(|it| it.is_ascii_digit() || it == '.')
}

fn after_number(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|it: char| it.is_ascii_digit());
    let text =
        rest.strip_prefix(['.', ')']).filter(|_| (1..=4).contains(&(line.len() - rest.len())))?;
    (!text.starts_with(|it: char| it.is_ascii_digit())).then_some(text)
}

fn after_bullet(line: &str) -> &str {
    let text = line.strip_prefix(['-', '*', '•']);
    text.filter(|text| text.starts_with(char::is_whitespace)).unwrap_or(line)
}

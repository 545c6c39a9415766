//! Reads ProST's tracing log and testing log. `docs/commands.md` gives the formats.

use std::fmt;

use crate::text;

/// In billionths of the log's own unit.
pub type Time = i128;

#[derive(Debug, PartialEq, Eq)]
pub struct BadLine {
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for BadLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.line, self.problem)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct TracingLog {
    pub opens: Vec<(Time, u32, String)>,
    /// The two process ids, as the line has them.
    pub spawns: Vec<(Time, u32, u32)>,
    /// The tracer said that it dropped events.
    pub has_losses: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct TestEvent {
    pub time: Time,
    pub process: u32,
    pub test: String,
    pub is_start: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct TestingLog(pub Vec<TestEvent>);

/// The time, the process and the rest of a line, which may itself hold the separator.
struct Row<'log> {
    line: usize,
    time: Time,
    process: u32,
    separator: char,
    rest: &'log str,
}

impl TracingLog {
    pub fn parse(text: &str) -> Result<Self, BadLine> {
        let mut log = Self { has_losses: text.lines().any(is_loss), ..Self::default() };
        for row in rows(text, "timestamp, process id, path or process id") {
            let Row { time, process, rest, .. } = row?;
            let last = unquote(rest);
            match parse_id(&last) {
                Some(other) => log.spawns.push((time, process, other)),
                // The tracer prints nothing for a path that it could not read.
                None if last.is_empty() => log.has_losses = true,
                None => log.opens.push((time, process, last)),
            }
        }
        Ok(log)
    }
}

impl TestingLog {
    pub fn parse(text: &str) -> Result<Self, BadLine> {
        const SHAPE: &str = "timestamp, process id, test, start or end";
        let event = |row: Result<Row, BadLine>| {
            let Row { line, time, process, separator, rest } = row?;
            let bad = |problem| BadLine { line, problem };
            let (test, event) =
                rest.rsplit_once(separator).ok_or_else(|| bad(format!("expected {SHAPE}")))?;
            let event = unquote(event);
            let says = |words: &[&str]| words.iter().any(|it| event.to_lowercase().contains(it));
            let is_start = says(&["start", "begin"]);
            if is_start == says(&["end", "finish", "stop"]) {
                return Err(bad(format!("the event is `{event}`; expected start or end")));
            }
            Ok(TestEvent { time, process, test: unquote(test), is_start })
        };
        rows(text, SHAPE).map(event).collect::<Result<_, _>>().map(Self)
    }
}

fn is_loss(line: &str) -> bool {
    line.starts_with("Lost ") || line.starts_with("dtrace:") && line.contains("drop")
}

/// Passes over blank lines, comments, a heading, and what bpftrace and DTrace print themselves.
fn rows<'log>(
    text: &'log str,
    shape: &'log str,
) -> impl Iterator<Item = Result<Row<'log>, BadLine>> {
    let is_noise = |line: &str| {
        line.chars().all(|it| it.is_whitespace() || matches!(it, ',' | ';'))
            || ["# ", "```", "@", "Attach", "dtrace:", "Lost ", "sep="]
                .iter()
                .any(|it| line.starts_with(it))
    };
    let lines = text.lines().map(str::trim).enumerate().filter(move |(_, line)| !is_noise(line));
    let mut lines = lines.peekable();
    lines.next_if(|(_, line)| {
        line.trim_start_matches(['"', '(', '#']).to_lowercase().starts_with("time")
    });
    lines.map(move |(index, line)| {
        let problem = || BadLine {
            line: index + 1,
            problem: format!(
                "expected {shape}, with plain numbers; found `{}`",
                text::printable(&line.chars().take(80).collect::<String>())
            ),
        };
        row(index + 1, line).ok_or_else(problem)
    })
}

fn row(line: usize, text: &str) -> Option<Row<'_>> {
    let text = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(text);
    let separator = [',', ';', '\t', ' '].into_iter().find(|separator| {
        text.split_once(*separator).is_some_and(|(first, _)| parse_time(&unquote(first)).is_some())
    })?;
    let (time, rest) = text.split_once(separator)?;
    let (process, rest) = rest.trim_start_matches(' ').split_once(separator)?;
    let (time, process) = (parse_time(&unquote(time))?, parse_id(&unquote(process))?);
    Some(Row { line, time, process, separator, rest: rest.trim_end_matches(separator) })
}

/// Data frames write whole numbers with a point.
fn parse_id(text: &str) -> Option<u32> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

fn parse_time(text: &str) -> Option<Time> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let billionths: u32 = format!("{fraction:0<9}").get(..9)?.parse().ok()?;
    Some(Time::from(whole.parse::<u64>().ok()?) * 1_000_000_000 + Time::from(billionths))
}

fn unquote(field: &str) -> String {
    let field = field.trim();
    let quoted = field.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    quoted.map_or_else(|| field.into(), |inner| inner.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_means_the_same_in_each_spelling() {
        let clean = TracingLog::parse("1.5,7,/a b,c.txt\n2,7,8\n").unwrap();
        assert_eq!(clean.opens, [(1_500_000_000, 7, "/a b,c.txt".to_string())]);
        for text in [
            "Attaching 3 probes...\n1.5  7 /a b,c.txt\n2 7 8\n\n@pids[7]: 1\n",
            "timestamp;pid;path\r\n\"1.50\";\"7\";\"/a b,c.txt\"\r\n2;7;8\r\n;;\r\n",
            "(1.5, 7, /a b,c.txt)\n(2, 7, 8)",
            "1.5\t7.0\t/a b,c.txt\n2\t7\t8.0",
        ] {
            assert_eq!(TracingLog::parse(text).unwrap(), clean, "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        assert_eq!(TracingLog::parse("1,7,/a\n\n2,seven,/b").unwrap_err().line, 3);
        assert!(TracingLog::parse("#VALUE!,7,/runtime").unwrap_err().problem.contains("#VALUE!"));
        let error = TestingLog::parse("1,7,a(int, int),START\n2,7,a,paused").unwrap_err();
        assert!(error.line == 2 && error.problem.contains("paused"), "{error}");
    }
}

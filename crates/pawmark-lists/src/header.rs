//! Finds the header, and what each column holds.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::minutes::Unit;
use crate::table::Line;

/// The header is among this many filled rows.
pub const REACH: usize = 50;

/// A header of one cell is among this many. Further down it is more likely a test's name.
const LONE_REACH: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Name,
    Id,
    Description,
    Preconditions,
    Steps,
    /// The numbers of steps, which have a row each.
    StepNumber,
    Data,
    Expected,
    Effort,
}

/// In lower case and with letters alone, the most telling first.
#[rustfmt::skip]
const WORDS: &[(Role, &[&str])] = &[
    (Role::Name, &[
        "testname", "testcasename", "testtitle", "testcasetitle", "name", "title", "testcase", "test",
        "testsummary", "testcasesummary", "summary", "testscenario", "scenario", "testcases", "tests",
    ]),
    (Role::Id, &[
        "id", "testid", "testcaseid", "caseid", "tcid", "key", "issuekey", "testkey", "issueid",
        "testcaseidentifier",
    ]),
    (Role::Description, &[
        "description", "testdescription", "testcasedescription", "objective", "details", "summary",
    ]),
    (Role::Preconditions, &["preconditions", "precondition", "prerequisites"]),
    (Role::Steps, &[
        "stepsstep", "testscriptstepbystepstep", "stepaction", "stepdescription", "action", "teststep",
        "step", "steps", "teststeps", "actions", "procedure", "testscriptplaintext", "testscriptbdd",
    ]),
    (Role::StepNumber, &["stepno", "stepnumber"]),
    (Role::Data, &["testscriptstepbysteptestdata", "testdata", "stepdata", "data"]),
    (Role::Expected, &[
        "stepsexpectedresult", "testscriptstepbystepexpectedresult", "stepexpected", "expectedresult",
        "expectedresults", "expected",
    ]),
    (Role::Effort, &[
        "", "estimate", "estimated", "estimatedtime", "estimatedduration", "timeestimate",
        "originalestimate", "duration", "effort", "time",
    ]),
];

/// These may as well be a title or a test's name.
const DOUBTFUL: [&str; 5] = ["summary", "testscenario", "scenario", "testcases", "tests"];

#[derive(Clone, Debug)]
pub struct Column {
    pub role: Role,
    rank: usize,
    pub at: usize,
    pub word: &'static str,
    pub unit: Option<Unit>,
}

#[derive(Debug)]
pub struct Header {
    /// Among the filled rows.
    pub position: usize,
    /// By role, the most telling first. The first holds the names.
    pub columns: Vec<Column>,
    is_lone: bool,
}

pub type Strength = (usize, bool, Reverse<usize>);

impl Header {
    /// The row that is most like one, and the first of several.
    pub fn find(lines: &[Line]) -> Option<Self> {
        let is_wide = is_wide(lines);
        let is_plausible = |header: &Self| match header.is_lone {
            true if DOUBTFUL.contains(&header.columns[0].word) => header.position == 0 && !is_wide,
            true => header.position < LONE_REACH,
            false => true,
        };
        let headers = lines.iter().take(REACH).enumerate().filter_map(Self::of);
        headers.filter(is_plausible).min_by_key(|header| Reverse(header.strength()))
    }

    fn of((position, line): (usize, &Line)) -> Option<Self> {
        let mut columns: Vec<Column> = line.cells.iter().flat_map(meanings).collect();
        // Only beside Xray's `Action` is this what is expected, and not what came out.
        if columns.iter().any(|it| it.word == "action")
            && columns.iter().any(|it| it.word == "tcid")
        {
            let results = line.cells.iter().filter(|(_, text)| text.eq_ignore_ascii_case("result"));
            let column =
                |at| Column { role: Role::Expected, rank: usize::MAX, at, word: "", unit: None };
            columns.extend(results.map(|(at, _)| column(*at)));
        }
        columns.sort_by_key(|column| (column.role, column.rank));
        let is_lone = line.cells.len() == 1;
        let mut name =
            columns.first().filter(|it| matches!(it.role, Role::Name | Role::Id))?.clone();
        columns.retain(|column| column.role != Role::Name && column.at != name.at);
        if name.role == Role::Id {
            // Ids stand in for names only in what is clearly a list of tests.
            (name.role, name.rank) = (Role::Name, usize::MAX);
            columns.iter().find(|column| column.role != Role::Id)?;
        }
        columns.insert(0, name);
        Some(Self { position, columns, is_lone })
    }

    pub fn strength(&self) -> Strength {
        (self.roles(), !self.is_lone, Reverse(self.columns[0].rank))
    }

    pub fn roles(&self) -> usize {
        self.columns.iter().map(|column| column.role).collect::<BTreeSet<_>>().len()
    }
}

/// Whether most of the first rows have several cells.
pub fn is_wide(lines: &[Line]) -> bool {
    let wide = lines.iter().take(REACH).filter(|line| line.cells.len() > 1).count();
    wide > 1 && 2 * wide > lines.len().min(REACH)
}

fn meanings((at, text): &(usize, String)) -> Vec<Column> {
    let text = if text.len() <= 100 { text.to_lowercase() } else { return Vec::new() };
    let words: Vec<&str> = text.split(|it: char| !it.is_alphanumeric()).collect();
    let unit = Unit::in_header(&words);
    let mut found = Vec::new();
    for (role, known) in WORDS {
        let counts = |word: &&str| *role != Role::Effort || !Unit::is_named_by(word);
        let word: String = words.iter().copied().filter(counts).collect();
        if let Some(rank) = known.iter().position(|it| *it == word)
            && (!matches!(&*word, "" | "time") || unit.is_some() && text.len() > 2)
        {
            // Jira exports its own estimates in seconds.
            let unit = unit.or((word == "originalestimate").then_some(Unit::Seconds));
            found.push(Column { role: *role, rank, at: *at, word: known[rank], unit });
        }
    }
    found
}

//! Whether any test has run a file or a function as it is now.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// One of a source file as it is now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub span: RangeInclusive<u32>,
}

/// What of a file a test used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Whole,
    /// Code outside its functions.
    TopLevel,
    /// The code that starts on this line.
    Line(u32),
    /// The same, and all functions of that one's name.
    Namesakes(u32),
    Named(String),
}

/// By part and by the name of its input: whether some test had it as it is now.
#[derive(Default)]
pub struct Uses(BTreeMap<(Part, String), bool>);

impl Uses {
    pub fn add(&mut self, part: Part, input: String, is_current: bool) {
        *self.0.entry((part, input)).or_default() |= is_current;
    }

    /// A failing test reads whole sources for its traceback, so probes say more.
    pub fn has_probes(&self) -> bool {
        self.0.keys().any(|(part, _)| *part != Part::Whole)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, is_wanted: impl Fn(&Part) -> bool) -> Vec<bool> {
        self.0.iter().filter(|((part, _), _)| is_wanted(part)).map(|(_, it)| *it).collect()
    }

    fn of_function(&self, function: &Function, all: &[Function]) -> Vec<bool> {
        let holders = |line: u32| {
            let around = || all.iter().filter(move |it| it.span.contains(&line));
            let width = |it: &Function| it.span.end() - it.span.start();
            let least = around().map(width).min();
            around().filter(move |it| Some(width(it)) == least)
        };
        self.of(|part| match part {
            Part::Line(line) => holders(*line).any(|it| it == function),
            Part::Namesakes(line) => holders(*line).any(|it| it.name == function.name),
            Part::Named(name) => *name == function.name,
            Part::Whole => !self.has_probes(),
            Part::TopLevel => false,
        })
    }

    /// In any version.
    pub fn has_ever_run(&self, function: &Function, all: &[Function]) -> bool {
        !self.of_function(function, all).is_empty()
    }

    pub fn has_run(&self, function: &Function, all: &[Function]) -> bool {
        is_current(&self.of_function(function, all))
    }

    /// Apart from its functions.
    pub fn has_used_the_file(&self) -> bool {
        let wanted = if self.has_probes() { Part::TopLevel } else { Part::Whole };
        is_current(&self.of(|part| *part == wanted))
    }
}

/// A function may be several units, as with the lambdas in it.
fn is_current(units: &[bool]) -> bool {
    !units.is_empty() && !units.contains(&false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_has_run_if_all_its_units_are_current() {
        let all = [("outer", 1..=9), ("outer.inner", 3..=5), ("other", 11..=12)]
            .map(|(name, span)| Function { name: name.into(), span });
        let mut uses = Uses::default();
        uses.add(Part::Whole, "traceback".into(), true);
        uses.add(Part::Line(1), "outer".into(), true);
        uses.add(Part::Line(7), "lambda".into(), false);
        uses.add(Part::Line(3), "inner".into(), false);
        uses.add(Part::Line(3), "inner".into(), true);
        assert_eq!(all.each_ref().map(|it| uses.has_run(it, &all)), [false, true, false]);
        assert_eq!(all.each_ref().map(|it| uses.has_ever_run(it, &all)), [true, true, false]);
    }
}

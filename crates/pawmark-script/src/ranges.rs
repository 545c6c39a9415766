//! Finds the innermost of some ranges that holds an offset.

use std::cmp::Reverse;
use std::ops::Range;

use oxc_span::Span;

#[derive(Default)]
pub struct Ranges {
    /// From each offset on: the position of the innermost range.
    turns: Vec<(u32, Option<usize>)>,
    /// By position.
    pub parents: Vec<Option<usize>>,
}

impl Ranges {
    /// Of two that are equal, the later is the inner.
    pub fn of(ranges: &[Range<u32>]) -> Self {
        let mut order: Vec<usize> = (0..ranges.len()).collect();
        order.sort_by_key(|at| (ranges[*at].start, Reverse(ranges[*at].end)));
        let (mut turns, mut parents) = (Vec::new(), vec![None; ranges.len()]);
        let mut open: Vec<(usize, u32)> = Vec::new();
        for next in order.into_iter().map(Some).chain([None]) {
            let start = next.map_or(u32::MAX, |at| ranges[at].start);
            while let Some((_, end)) = open.pop_if(|(_, end)| *end <= start) {
                turns.push((end, open.last().map(|(at, _)| *at)));
            }
            let Some(at) = next else { break };
            parents[at] = open.last().map(|(parent, _)| *parent);
            turns.push((start, next));
            // A browser's upload may hold anything.
            let limit = open.last().map_or(u32::MAX, |(_, end)| *end);
            open.push((at, ranges[at].end.clamp(start, limit)));
        }
        Self { turns, parents }
    }

    pub(crate) fn of_spans(spans: impl Iterator<Item = Span>) -> Self {
        Self::of(&spans.map(|span| span.start..span.end).collect::<Vec<_>>())
    }

    pub fn at(&self, offset: u32) -> Option<usize> {
        self.turns[..self.turns.partition_point(|(start, _)| *start <= offset)].last()?.1
    }
}

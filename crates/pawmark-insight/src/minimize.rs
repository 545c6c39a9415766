//! A cheap set of tests that touches all that the suite touches.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::suite::{Item, Suite};

/// Keeps tests that took no time from being infinitely good.
const LEAST_SECONDS: f64 = 1e-4;

#[derive(Debug, Serialize)]
pub struct Advice<'suite> {
    /// How many files and functions of the project are touched.
    pub touched: usize,
    pub total_seconds: f64,
    pub kept_seconds: f64,
    pub kept: Vec<&'suite str>,
    /// The slowest first.
    pub redundant: Vec<Redundant<'suite>>,
}

#[derive(Debug, Serialize)]
pub struct Redundant<'suite> {
    pub name: &'suite str,
    pub seconds: f64,
    /// Together they touch all that it does.
    pub covered_by: Vec<&'suite str>,
}

struct Cover<'suite> {
    suite: &'suite Suite,
    touched: Vec<Vec<u32>>,
    is_kept: Vec<bool>,
    /// By item: how many of the kept tests touch it.
    holders: Vec<u32>,
}

pub fn minimize(suite: &Suite) -> Advice<'_> {
    let homes = Homes::of(suite);
    let wanted: Vec<bool> = suite.items.iter().map(|it| it.is_own() && !homes.hold(it)).collect();
    let (is_kept, holders) = (vec![false; suite.tests.len()], vec![0; suite.items.len()]);
    let mut cover = Cover { suite, touched: suite.touched(&wanted).collect(), is_kept, holders };
    cover.keep_the_needed();
    let chosen = cover.keep_the_best();
    cover.drop_the_overtaken(chosen);
    cover.keep_companions();
    cover.advice()
}

impl<'suite> Cover<'suite> {
    fn set(&mut self, test: usize, is_kept: bool) {
        if std::mem::replace(&mut self.is_kept[test], is_kept) != is_kept {
            for item in &self.touched[test] {
                let holders = &mut self.holders[*item as usize];
                *holders = if is_kept { *holders + 1 } else { *holders - 1 };
            }
        }
    }

    /// A test that alone touches something, one of which nothing is known, and one that fails.
    fn keep_the_needed(&mut self) {
        let mut counts = vec![0; self.holders.len()];
        self.touched.iter().flatten().for_each(|item| counts[*item as usize] += 1);
        for (at, test) in self.suite.tests.iter().enumerate() {
            let is_alone = self.touched[at].iter().any(|item| counts[*item as usize] == 1);
            self.set(at, is_alone || self.touched[at].is_empty() || test.has_failed);
        }
    }

    fn gain(&self, test: usize) -> u64 {
        let new = self.touched[test].iter().filter(|item| self.holders[**item as usize] == 0);
        (new.count() as f64 / (self.suite.tests[test].seconds + LEAST_SECONDS)).to_bits()
    }

    fn keep_the_best(&mut self) -> Vec<usize> {
        let mut heap: BinaryHeap<_> =
            (0..self.touched.len()).map(|at| (self.gain(at), !at)).collect();
        let mut chosen = Vec::new();
        while let Some((earlier, inverse)) = heap.pop() {
            match self.gain(!inverse) {
                0 => {}
                now if now < earlier => heap.push((now, inverse)),
                _ => {
                    self.set(!inverse, true);
                    chosen.push(!inverse);
                }
            }
        }
        chosen
    }

    /// Later choices may cover all that an earlier one did.
    fn drop_the_overtaken(&mut self, mut chosen: Vec<usize>) {
        chosen.sort_by_key(|at| !self.suite.tests[*at].seconds.to_bits());
        for at in chosen {
            let is_needed = self.touched[at].iter().any(|item| self.holders[*item as usize] == 1);
            self.set(at, is_needed);
        }
    }

    fn keep_companions(&mut self) {
        let tests = &self.suite.tests;
        let positions: FxHashMap<&String, usize> =
            tests.iter().map(|it| &it.name).zip(0..).collect();
        let mut pending: Vec<usize> = (0..tests.len()).filter(|at| self.is_kept[*at]).collect();
        while let Some(at) = pending.pop() {
            for other in tests[at].companions.iter().filter_map(|name| positions.get(name)) {
                pending.extend((!self.is_kept[*other]).then_some(other));
                self.set(*other, true);
            }
        }
    }

    fn advice(&self) -> Advice<'suite> {
        let tests = &self.suite.tests;
        let (kept, others): (Vec<usize>, Vec<usize>) =
            (0..tests.len()).partition(|at| self.is_kept[*at]);
        let mut owners = vec![0; self.holders.len()];
        let mut by_breadth = kept.clone();
        by_breadth.sort_by_key(|at| self.touched[*at].len());
        for at in by_breadth {
            self.touched[at].iter().for_each(|item| owners[*item as usize] = at);
        }
        let redundant = |at: usize| {
            // Whoever has its rarest item is likely to have most of the others.
            let (mut open, mut covered_by) = (self.touched[at].clone(), Vec::new());
            while let Some(rarest) = open.iter().min_by_key(|item| self.holders[**item as usize]) {
                let owner = owners[*rarest as usize];
                open.retain(|item| self.touched[owner].binary_search(item).is_err());
                covered_by.push(tests[owner].name.as_str());
            }
            Redundant { name: &tests[at].name, seconds: tests[at].seconds, covered_by }
        };
        let mut redundant: Vec<Redundant> = others.into_iter().map(redundant).collect();
        redundant.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
        Advice {
            touched: self.holders.iter().filter(|holders| **holders > 0).count(),
            total_seconds: tests.iter().map(|test| test.seconds).sum(),
            kept_seconds: kept.iter().map(|at| tests[*at].seconds).sum(),
            kept: kept.iter().map(|at| tests[*at].name.as_str()).collect(),
            redundant,
        }
    }
}

/// The files and classes that tests are written in. Each test alone runs its own body.
struct Homes<'suite>(FxHashSet<&'suite str>);

impl<'suite> Homes<'suite> {
    fn of(suite: &'suite Suite) -> Self {
        let home = |name: &'suite str| {
            let name = ["::", "#", " [", " › "]
                .iter()
                .fold(name, |name, mark| name.split_once(mark).map_or(name, |(before, _)| before));
            name.split('$').next().unwrap_or(name)
        };
        Self(suite.tests.iter().map(|test| home(&test.name)).collect())
    }

    /// A runner may name a file from any folder above it.
    fn hold(&self, item: &Item) -> bool {
        let path = item.file.to_string();
        let class = [".class", ".java", ".kt"]
            .iter()
            .find_map(|it| path.strip_suffix(it)?.split('$').next());
        let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
        starts.into_iter().any(|at| match class {
            Some(class) => {
                class.get(at..).is_some_and(|it| self.0.contains(&*it.replace('/', ".")))
            }
            None => path[at..].contains('.') && self.0.contains(&path[at..]),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn files(names: &str) -> Vec<String> {
        names.split(' ').map(String::from).collect()
    }

    #[test]
    fn two_quick_tests_replace_a_slow_one_whatever_its_own_code() {
        let own = "a b target/test-classes/shop/SlowTest$1.class";
        let mut suite = Suite::of(&[(5.0, files(own)), (1.0, files("a")), (1.0, files("b"))]);
        suite.tests[0].name = "shop.SlowTest#all".into();
        let advice = minimize(&suite);
        assert_eq!(advice.kept, ["test1", "test2"]);
        assert_eq!(advice.redundant[0].covered_by, ["test1", "test2"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_kept_tests_cover_the_others_and_none_is_spare(
            tests in vec((0.0..3.0, vec("[a-h]", 1..5)), 1..14)
        ) {
            let suite = Suite::of(&tests);
            let advice = minimize(&suite);
            let files = |name: &str| &tests[name[4..].parse::<usize>().unwrap()].1;
            let covers = |names: &[&str], test: &str| {
                let others = || names.iter().filter(|name| **name != test);
                files(test).iter().all(|file| others().any(|name| files(name).contains(file)))
            };
            prop_assert_eq!(advice.kept.len() + advice.redundant.len(), tests.len());
            for test in &advice.redundant {
                prop_assert!(covers(&test.covered_by, test.name));
                prop_assert!(test.covered_by.iter().all(|name| advice.kept.contains(name)));
            }
            prop_assert!(advice.kept.iter().all(|name| !covers(&advice.kept, name)));
        }
    }
}

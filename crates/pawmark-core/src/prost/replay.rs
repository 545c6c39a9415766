//! Joins the two logs by process and time.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::logs::{TestingLog, Time, TracingLog};

/// Which process a spawn line names first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpawnOrder {
    ParentFirst,
    ChildFirst,
}

/// Of steps with one timestamp, the earlier variant comes first, so a test keeps what it may own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step<'log> {
    Start(&'log str),
    /// The position in the log, and the other process.
    Spawn(usize, u32),
    Open(&'log str),
    End(&'log str),
}

/// One process, from its spawn until its id is used again.
#[derive(Default)]
struct Process<'log> {
    parent: Option<usize>,
    /// The tests that were running when it was spawned.
    inherited: BTreeSet<&'log str>,
    running: Vec<&'log str>,
}

/// Each test with the paths that its process, or any beneath that, opened for it.
pub fn replay<'log>(
    tracing: &'log TracingLog,
    testing: &'log TestingLog,
    order: Option<SpawnOrder>,
) -> BTreeMap<&'log str, BTreeSet<&'log str>> {
    let steps = steps(tracing, testing);
    let order = order.unwrap_or_else(|| guess_order(&steps));
    let mut processes: Vec<Process> = Vec::new();
    let mut living: FxHashMap<u32, usize> = FxHashMap::default();
    let mut traces: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (_, step, id) in steps {
        let (id, child) = match step {
            Step::Spawn(_, other) if order == SpawnOrder::ChildFirst => (other, id),
            Step::Spawn(_, other) => (id, other),
            _ => (id, id),
        };
        let at = *living.entry(id).or_insert_with(|| {
            processes.push(Process::default());
            processes.len() - 1
        });
        match step {
            Step::Start(test) => {
                processes[at].running.push(test);
                traces.entry(test).or_default();
            }
            Step::End(test) => {
                processes[at].running.retain(|running| *running != test);
                traces.entry(test).or_default();
            }
            Step::Open(path) => {
                for test in owners(&processes, at) {
                    traces.entry(test).or_default().insert(path);
                }
            }
            // A new thread is logged under its own process.
            Step::Spawn(..) if child == id => {}
            Step::Spawn(..) => {
                let inherited = owners(&processes, at);
                living.insert(child, processes.len());
                processes.push(Process { parent: Some(at), inherited, running: Vec::new() });
            }
        }
    }
    traces
}

fn owners<'log>(processes: &[Process<'log>], at: usize) -> BTreeSet<&'log str> {
    let lineage = std::iter::successors(Some(at), |at| processes[*at].parent);
    let running = lineage.flat_map(|at| &processes[at].running);
    running.chain(&processes[at].inherited).copied().collect()
}

fn steps<'log>(
    tracing: &'log TracingLog,
    testing: &'log TestingLog,
) -> Vec<(Time, Step<'log>, u32)> {
    let opens = tracing.opens.iter().map(|(time, id, path)| (*time, Step::Open(path), *id));
    let spawns = tracing.spawns.iter().enumerate();
    let spawns = spawns.map(|(at, (time, id, other))| (*time, Step::Spawn(at, *other), *id));
    let events = testing.0.iter().map(|event| {
        let step = if event.is_start { Step::Start } else { Step::End };
        (event.time, step(&event.test), event.process)
    });
    let mut steps: Vec<_> = opens.chain(spawns).chain(events).collect();
    steps.sort();
    steps
}

/// A parent has been seen before its spawn line, and a child has not. Failing that, ids go up.
fn guess_order(steps: &[(Time, Step, u32)]) -> SpawnOrder {
    let mut seen = FxHashSet::default();
    let (mut by_age, mut by_size) = (0, 0);
    for (_, step, first) in steps {
        if let Step::Spawn(_, second) = step {
            by_age += i64::from(seen.contains(first)) - i64::from(seen.contains(second));
            by_size += second.cmp(first) as i64;
            seen.insert(*second);
        }
        seen.insert(*first);
    }
    if (by_age, by_size) >= (0, 0) { SpawnOrder::ParentFirst } else { SpawnOrder::ChildFirst }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traces(tracing: &str, testing: &str) -> String {
        let tracing = TracingLog::parse(&tracing.replace(' ', "\n")).unwrap();
        let testing = TestingLog::parse(&testing.replace(' ', "\n")).unwrap();
        format!("{:?}", replay(&tracing, &testing, None)).replace('"', "")
    }

    #[test]
    fn a_reused_id_belongs_to_its_new_parent() {
        let testing = "10,5,A,start 20,5,A,end 10,6,B,start 40,6,B,end";
        let expected = "{A: {/a, /late}, B: {/b}}";
        let parent_first = "1,5,/early 11,5,9 12,9,/a 21,9,/late 30,6,9 31,9,/b 41,6,/after";
        assert_eq!(traces(parent_first, testing), expected);
        let child_first = "1,5,/early 11,9,5 12,9,/a 21,9,/late 30,9,6 31,9,/b 41,6,/after";
        assert_eq!(traces(child_first, testing), expected);
    }

    #[test]
    fn a_test_that_never_ends_stops_when_its_id_is_reused() {
        let tracing = "1,2,5 11,5,/a 20,2,5 21,5,/start-up 31,5,/b";
        assert_eq!(traces(tracing, "10,5,A,start 30,5,B,start"), "{A: {/a}, B: {/b}}");
    }

    #[test]
    fn a_helper_that_started_earlier_works_for_the_running_test() {
        let tracing = "1,5,6 2,6,7 3,7,/idle 10,7,/a 20,7,/edge";
        assert_eq!(traces(tracing, "10,5,A,start 20,5,A,end"), "{A: {/a, /edge}}");
    }
}

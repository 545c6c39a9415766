//! Makes one suite of all footprints.

use std::rc::Rc;

use anyhow::Result;
use pawmark_core::classes::{Part, file_name, method_name};
use pawmark_core::code::Unit;
use pawmark_core::footprint::{InputId, Outcome, ScopeId};
use pawmark_core::input::{Input, Key, State};
use pawmark_core::path::{Root, StoredPath};
use pawmark_engine::inspect::Records;
use pawmark_engine::places::Places;
use pawmark_insight::suite::{Item, Node, Suite, Test};
use rustc_hash::FxHashMap;

use crate::knowledge::Knowledge;
use crate::naming::distinct_tests;
use crate::originals::Originals;

pub struct Gathered {
    pub suite: Suite,
    pub originals: Originals,
    /// The inputs behind the project's own items.
    pub witnesses: Vec<Witness>,
}

pub struct Witness {
    pub item: u32,
    pub input: Rc<Input>,
    /// The first test that has it.
    pub test: usize,
    /// What the test used, where a build made that from the item's file.
    pub built: Option<StoredPath>,
}

struct Gatherer<'run> {
    result: Gathered,
    places: Places<'run>,
    numbers: FxHashMap<Item, u32>,
    inputs: FxHashMap<InputId, Option<u32>>,
    nodes: FxHashMap<ScopeId, u32>,
    sources: FxHashMap<String, Option<StoredPath>>,
}

pub fn gather(knowledge: &mut Knowledge) -> Result<Gathered> {
    let Knowledge { project, records, plans, services } = knowledge;
    let (suite, witnesses, numbers, inputs, nodes, sources) = Default::default();
    let result = Gathered { suite, originals: Originals::of(&project.root), witnesses };
    let places = Places::new(project, plans);
    let mut gatherer = Gatherer { result, places, numbers, inputs, nodes, sources };
    for (name, decision) in distinct_tests(plans) {
        let Some((footprint, records)) = decision.footprint.as_ref().zip(records.as_mut()) else {
            continue;
        };
        let node = gatherer.node(records, name, footprint.scope)?;
        gatherer.result.suite.tests.push(Test {
            name: name.into(),
            seconds: footprint.duration.as_secs_f64(),
            node,
            has_failed: footprint.outcome != Outcome::Passed,
            companions: footprint.companions.clone(),
        });
    }
    let item = |spot: &pawmark_fleet::Spot| {
        gatherer.number(Item {
            file: project.roots.store(spot.file.as_bytes()),
            function: spot.function.clone(),
        })
    };
    let items: Vec<u32> = services.traces.spots.iter().map(item).collect();
    let Suite { nodes, tests, .. } = &mut gatherer.result.suite;
    for trace in &services.traces.tests {
        let items = |spots: &[u32]| {
            spots.iter().filter_map(|at| items.get(*at as usize).copied()).collect()
        };
        let (first, name) = (nodes.len() as u32, trace.name.clone());
        nodes.push(Node { items: items(&trace.inherited), bases: Vec::new(), is_inherited: true });
        nodes.push(Node { items: items(&trace.own), bases: vec![first], is_inherited: false });
        let (seconds, has_failed) = (trace.seconds, trace.has_failed);
        tests.push(Test { name, seconds, node: first + 1, has_failed, companions: Vec::new() });
    }
    Ok(gatherer.result)
}

impl Gatherer<'_> {
    fn node(&mut self, records: &mut Records, test: &str, root: ScopeId) -> Result<u32> {
        let mut pending = vec![(root, false)];
        while let Some((id, is_expanded)) = pending.pop() {
            if self.nodes.contains_key(&id) {
                continue;
            }
            let scope = records.scope(id)?;
            if !is_expanded {
                pending.push((id, true));
                // A scope is stored after its bases, so this ends even if the store is damaged.
                pending.extend(
                    scope.rests_on.iter().filter(|base| **base < id).map(|base| (*base, false)),
                );
                continue;
            }
            let mut items = Vec::new();
            for id in &scope.inputs {
                if !self.inputs.contains_key(id) {
                    let item = self.item(test, records.input(*id)?);
                    self.inputs.insert(*id, item);
                }
                items.extend(self.inputs[id]);
            }
            items.sort_unstable();
            items.dedup();
            let bases =
                scope.rests_on.iter().filter_map(|base| self.nodes.get(base).copied()).collect();
            let nodes = &mut self.result.suite.nodes;
            self.nodes.insert(id, nodes.len() as u32);
            nodes.push(Node { items, bases, is_inherited: scope.kind.is_inherited() });
        }
        Ok(self.nodes[&root])
    }

    fn item(&mut self, test: &str, input: Rc<Input>) -> Option<u32> {
        let mut place = || self.places.find(test, &input.key);
        let (file, entry, function) = match (&input.key, input.state) {
            (_, State::Absent) => return None,
            (Key::Content(path), State::File { .. }) => (path.clone(), None, None),
            (Key::Code(path, Unit::Function(name)), _) => (path.clone(), None, Some(name.clone())),
            (Key::Code(path, _), _) => (path.clone(), None, None),
            (Key::Resource(name), _) => (place()?, Some(name.clone()), None),
            (Key::Class(class, part), _) => {
                let simple = class.rsplit('/').next().unwrap_or(class);
                let method = if let Part::Method(unit) = part {
                    Some(method_name(simple, unit))
                } else {
                    None
                };
                (place()?, Some(file_name(class)), method)
            }
            _ => return None,
        };
        let mut item = Item { file, function };
        if !item.is_own() {
            return Some(self.number(Item { function: None, ..item }));
        }
        let path = item.file.to_string();
        let path = entry
            .filter(|it| !path.ends_with(it))
            .map_or(path.clone(), |it| format!("{path}/{it}"));
        let source = self.sources.entry(path).or_insert_with_key(|path| {
            Some(StoredPath { root: Root::Project, rest: self.result.originals.find(path)?.into() })
        });
        let built = source.clone().map(|source| std::mem::replace(&mut item.file, source));
        let (item, test) = (self.number(item), self.result.suite.tests.len());
        self.result.witnesses.push(Witness { item, input, test, built });
        Some(item)
    }

    fn number(&mut self, item: Item) -> u32 {
        let items = &mut self.result.suite.items;
        *self.numbers.entry(item).or_insert_with_key(|item| {
            items.push(item.clone());
            items.len() as u32 - 1
        })
    }
}

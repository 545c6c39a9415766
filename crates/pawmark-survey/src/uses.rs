//! Compares what tests used of some files with what those hold now.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use pawmark_core::classes;
use pawmark_core::code::Unit;
use pawmark_core::input::Key;
use pawmark_core::path::StoredPath;
use pawmark_core::selection::World;
use pawmark_engine::places::Places;
use pawmark_insight::gaps::{Part, Uses};
use pawmark_world::Files;

use crate::gather::{Gathered, Witness};
use crate::knowledge::Knowledge;

pub struct Usage {
    /// By path in the project.
    pub by_tests: BTreeMap<String, Uses>,
    /// The files that a command has read, outside its tests, as they are now.
    pub by_commands: BTreeSet<String>,
}

pub fn usage(
    knowledge: &mut Knowledge,
    gathered: &Gathered,
    paths: BTreeSet<String>,
) -> Result<Usage> {
    let mut files = knowledge.project.files();
    let by_commands = read_by_commands(knowledge, &paths, &mut files)?;
    let mut by_tests: BTreeMap<String, Uses> =
        paths.into_iter().map(|it| (it, Uses::default())).collect();
    let (project, suite) = (knowledge.project, &gathered.suite);
    let mut places = Places::new(project, &knowledge.plans);
    for Witness { item, input, test, built } in &gathered.witnesses {
        let path = suite.items[*item as usize].file.to_string();
        let Some(uses) = by_tests.get_mut(&path) else { continue };
        // A build that is older than its source says nothing of it.
        let is_fresh = |built: &StoredPath| {
            let [built, source] = [built.to_string(), path.clone()].map(|it| project.root.join(it));
            let date = |file| fs::metadata(file).and_then(|it| it.modified()).ok();
            date(&built) >= date(&source)
                || by_commands.contains(&path)
                || fs::read(built).ok() == fs::read(source).ok()
        };
        places.find(&suite.tests[*test].name, &input.key);
        if let Some((part, now)) = present(&input.key, &mut files, &places) {
            uses.add(
                part,
                input.key.to_string(),
                input.accepts(now) && built.as_ref().is_none_or(is_fresh),
            );
        }
    }
    // What a service ran of an older revision must not cast doubt on what other tests ran since.
    for spot in knowledge.services.traces.spots.iter().filter(|spot| spot.is_current) {
        if let Some(uses) = by_tests.get_mut(&project.roots.store(spot.file.as_bytes()).to_string())
        {
            let file = if spot.is_whole { Part::Whole } else { Part::TopLevel };
            uses.add(spot.function.clone().map_or(file, Part::Named), String::new(), true);
        }
    }
    Ok(Usage { by_tests, by_commands })
}

/// `None` for a function that is gone.
fn present(
    key: &Key,
    files: &mut Files,
    places: &Places,
) -> Option<(Part, pawmark_core::input::State)> {
    Some(match key {
        Key::Code(path, unit) => {
            let outline = World::outline(files, path)?;
            let part = match unit {
                Unit::Function(_) => Part::Namesakes(outline.line(unit)?),
                _ => Part::TopLevel,
            };
            (part, outline.state(unit))
        }
        Key::Class(class, of_class) => {
            let (outline, _) = places.classes()?.outline(class)?;
            let part = match of_class {
                classes::Part::Method(_) => Part::Line(outline.line(of_class)?),
                classes::Part::Shape => Part::TopLevel,
                classes::Part::Whole => Part::Whole,
            };
            (part, outline.state(of_class))
        }
        Key::Resource(name) => (Part::Whole, places.classes()?.resource(name).state),
        key => (Part::Whole, files.state(key)),
    })
}

fn read_by_commands(
    knowledge: &mut Knowledge,
    paths: &BTreeSet<String>,
    files: &mut Files,
) -> Result<BTreeSet<String>> {
    let mut read = BTreeSet::new();
    let Some(records) = &mut knowledge.records else { return Ok(read) };
    for footprint in knowledge.plans.iter().filter_map(|plan| plan.command.footprint.as_ref()) {
        for id in &records.scope(footprint.scope)?.inputs {
            let input = records.input(*id)?;
            if let Key::Content(path) = &input.key
                && paths.contains(&path.to_string())
                && input.accepts(files.state(&input.key))
            {
                read.insert(path.to_string());
            }
        }
    }
    Ok(read)
}

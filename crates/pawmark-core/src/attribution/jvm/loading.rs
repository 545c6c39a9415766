//! Tells a class loader's work from a test's own reading of the same files.
//!
//! The agent explains a file event only after it, so events on classes and jars wait until the
//! scope changes.

use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::super::drafts::Item;
use super::super::processes::Frame;
use super::{Actor, Attribution, Disk, Jvm};
use crate::classes::{Classes, Location, file_name, without_version};
use crate::event::{Action, Found, LookupKind};
use crate::input::{Input, Key, State};
use crate::marker::{Kind, Name};
use crate::path::beneath;

pub enum Held {
    /// `is_unzipped` marks the open of a jar whose entries the agent reports.
    Event {
        actor: Actor,
        action: Action,
        is_unzipped: bool,
    },
    Entry {
        actor: Actor,
        name: String,
        is_read: bool,
    },
}

/// A class path, under each spelling of its locations.
pub struct Search {
    classes: Rc<dyn Classes>,
    folders: Vec<(Vec<u8>, usize)>,
    jars: FxHashMap<Vec<u8>, usize>,
}

impl Search {
    pub fn new(locations: &[Location], disk: &mut dyn Disk) -> Self {
        let (mut folders, mut jars) = (Vec::new(), FxHashMap::default());
        for (position, location) in locations.iter().enumerate() {
            let spellings = [&location.real, &location.given].map(|it| (it.clone(), position));
            if location.is_folder { folders.extend(spellings) } else { jars.extend(spellings) }
        }
        folders.dedup();
        // Folders can lie inside each other.
        folders.sort_by_key(|(path, _)| usize::MAX - path.len());
        let paths = locations.iter().map(|location| location.real.clone()).collect();
        Self { classes: disk.classes(paths), folders, jars }
    }

    /// The name that a class file has in a folder of the class path.
    fn name<'path>(&self, path: &'path [u8]) -> Option<&'path str> {
        let name = self.folders.iter().find_map(|(folder, _)| beneath(folder, path))?;
        str::from_utf8(name).ok().filter(|name| name.ends_with(".class"))
    }

    fn position(&self, location: &[u8]) -> Option<usize> {
        let is_it = |(folder, _): &&(Vec<u8>, _)| beneath(folder, location) == Some(b"");
        self.folders.iter().find(is_it).map(|it| it.1).or(self.jars.get(location).copied())
    }
}

/// The path of a look or of a plain read, and whether it is the read.
fn looked_at(action: &Action) -> Option<(&[u8], bool)> {
    match action {
        Action::Open { path, mode, .. } if !mode.write && !mode.created => Some((path, true)),
        Action::Lookup { path, .. } => Some((path, false)),
        _ => None,
    }
}

impl Jvm {
    /// A jar that is already open is only looked at, so an open before that look is another's.
    pub(super) fn unzips(&mut self, by: Actor, jar: &[u8]) {
        for held in self.held.iter_mut().rev() {
            if let Held::Event { actor, action, is_unzipped } = held
                && actor.thread == by.thread
                && looked_at(action).is_some_and(|(path, _)| path == jar)
            {
                *is_unzipped = true;
                return;
            }
        }
    }

    fn outline_new_classes(&mut self) {
        let Some(search) = &self.search else { return };
        let first = mem::replace(&mut self.outlined, self.classes.len());
        for class in &mut self.classes[first..] {
            let (name, origin) = (&class.probed.name, search.position(&class.probed.location));
            if let Some((outline, file)) = search.classes.outline(name)
                && file.location == origin
            {
                (class.outline, class.is_steady) = (Some(outline), file.changed < self.began);
                *self.loads.entry(file_name(name)).or_default() += 1;
            }
        }
    }
}

impl Attribution {
    /// Returns the event, unless it must wait.
    pub(in super::super) fn hold(&mut self, actor: Actor, action: Action) -> Option<Action> {
        let runner = self.process(actor).runner.map(|index| &mut self.runners[index]);
        let runner = runner.filter(|runner| runner.process == actor.process);
        let (Some(jvm), Some((path, _))) =
            (runner.and_then(|it| it.jvm.as_mut()), looked_at(&action))
        else {
            return Some(action);
        };
        let waits = match &jvm.search {
            Some(search) => search.jars.contains_key(path) || search.name(path).is_some(),
            None => path.ends_with(b".class") || path.ends_with(b".jar"),
        };
        if !waits {
            return Some(action);
        }
        jvm.held.push(Held::Event { actor, action, is_unzipped: false });
        None
    }

    /// Charges all that waits to the scopes that are open.
    pub(in super::super) fn release(&mut self, runner: usize, disk: &mut dyn Disk) {
        let Some(mut jvm) = self.runners[runner].jvm.take() else { return };
        jvm.outline_new_classes();
        for held in mem::take(&mut jvm.held) {
            let (actor, action, is_unzipped) = match held {
                Held::Event { actor, action, is_unzipped } => (actor, action, is_unzipped),
                Held::Entry { actor, name, is_read } => {
                    self.charge_name(&mut jvm, actor, &name, is_read);
                    continue;
                }
            };
            let Some((search, (path, is_read))) = jvm.search.as_ref().zip(looked_at(&action))
            else {
                self.act(actor, action, disk);
                continue;
            };
            if let Some(name) = search.name(path) {
                // The module system walks its folders, and reads only what is loaded later.
                if let Action::Lookup { follow, found: Found::Yes, .. } = action
                    && !jvm.loads.contains_key(name)
                    && self.runners[runner].open.is_empty()
                {
                    self.look_up(actor, path, follow, LookupKind::Other, Found::Yes, disk);
                    self.act_aside(actor, runner, action, disk);
                    continue;
                }
                self.charge_name(&mut jvm, actor, name, is_read);
                if !matches!(action, Action::Lookup { found: Found::No, .. }) {
                    self.act_aside(actor, runner, action, disk);
                }
            } else if search.jars.contains_key(path) && (is_unzipped || !is_read) {
                self.act_aside(actor, runner, action, disk);
            } else {
                self.act(actor, action, disk);
            }
        }
        self.runners[runner].jvm = Some(jvm);
    }

    /// The command has the whole files, so that any change starts it.
    fn act_aside(&mut self, actor: Actor, runner: usize, action: Action, disk: &mut dyn Disk) {
        let name = Name { kind: Kind::Aside, name: String::new() };
        let frame = Frame { name, scope: self.runners[runner].aside };
        self.frames(actor).push(frame);
        self.act(actor, action, disk);
        self.frames(actor).pop();
    }

    /// A class with probes counts by its parts, unless it is read more often than it is loaded.
    fn charge_name(&mut self, jvm: &mut Jvm, actor: Actor, name: &str, is_read: bool) {
        let name = &name[name.len() - without_version(name.as_bytes()).len()..];
        match jvm.loads.get_mut(name) {
            Some(_) if !is_read => return,
            Some(loads @ 1..) => return *loads -= 1,
            _ if jvm.charged.contains(name) => return,
            _ => {}
        }
        let Some(search) = &jvm.search else { return };
        let resource = search.classes.resource(name);
        let state = if resource.changed < jvm.began { resource.state } else { State::Unknown };
        let input = Input::new(Key::Resource(name.into()), state);
        let item = Item::Unit(self.units.insert_full(input).0 as u32);
        self.charge(actor, item);
        jvm.charged.insert(name.into());
    }
}

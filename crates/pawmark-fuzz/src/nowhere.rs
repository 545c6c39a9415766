//! A machine on which every path is the same Python file, so that no input reaches the real disk.

use std::rc::Rc;

use pawmark_core::attribution::{Depth, Disk, Folder, Look, When};
use pawmark_core::classes::{ClassOutline, Classes, Resource};
use pawmark_core::code::Outline;
use pawmark_core::digest::Digest;
use pawmark_core::input::{Key, State};
use pawmark_core::path::StoredPath;
use pawmark_core::selection::World;

const SOURCE: &[u8] = b"kept = {}\ndef get():\n    return kept\ndef put(it):\n    kept[1] = it\n";

#[derive(Clone)]
pub struct Nowhere {
    source: Rc<Outline>,
    class: Rc<ClassOutline>,
}

thread_local! {
    static NOWHERE: Nowhere = {
        let classes = crate::samples::built("class");
        let class = classes.iter().max_by_key(|it| it.len()).expect("there is a sample");
        Nowhere {
            source: pawmark_python::analyse(SOURCE).expect("it is Python").outline.into(),
            class: pawmark_classfile::outline(class).expect("javac made it").into(),
        }
    };
}

pub fn nowhere() -> Nowhere {
    NOWHERE.with(Clone::clone)
}

fn file() -> State {
    State::File { mode: 0o644, content: Some(Digest::of(SOURCE)) }
}

impl Disk for Nowhere {
    fn link_target(&mut self, path: &[u8]) -> Option<Vec<u8>> {
        path.ends_with(b"/link").then(|| b"../link".into())
    }

    fn is_ignored(&self, _: &[u8]) -> bool {
        false
    }

    fn look(&mut self, _: &[u8], _: Depth, _: When) -> Look {
        Look { state: file(), changed: 0, modified: 0 }
    }

    fn folder(&mut self, _: &[u8], _: When) -> Folder {
        Folder { entries: Ok([].into()), changed: 0 }
    }

    fn bytecode(&mut self, _: &[u8]) -> State {
        State::Absent
    }

    fn outline(&mut self, _: &[u8]) -> Option<(Digest, Rc<Outline>)> {
        Some((Digest::of(SOURCE), self.source.clone()))
    }

    fn classes(&mut self, _: Vec<Vec<u8>>) -> Rc<dyn Classes> {
        Rc::new(self.clone())
    }

    fn descriptor(&mut self, _: i32) -> State {
        State::Special
    }
}

impl World for Nowhere {
    fn state(&mut self, _: &Key) -> State {
        file()
    }

    fn outline(&mut self, _: &StoredPath) -> Option<Rc<Outline>> {
        Some(self.source.clone())
    }

    fn classes(&mut self, _: &[StoredPath]) -> Option<Rc<dyn Classes>> {
        Some(Rc::new(self.clone()))
    }
}

impl Classes for Nowhere {
    fn resource(&self, _: &str) -> Resource {
        Resource { state: file(), location: Some(0), changed: 0 }
    }

    fn outline(&self, class: &str) -> Option<(Rc<ClassOutline>, Resource)> {
        (class == "Sample").then(|| (self.class.clone(), self.resource(class)))
    }
}

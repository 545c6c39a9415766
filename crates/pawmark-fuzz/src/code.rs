//! Source code and class files. What goes in readable must come out readable with its probes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use pawmark_classfile::{Call, Gates, Hook, Plan, Survey};
use pawmark_core::attribution::Disk;
use pawmark_core::input::State;
use pawmark_core::path::Roots;
use pawmark_report::{Kind, Site};
use pawmark_script::{Dialect, Module};
use pawmark_source::{Granularity, Impact, Sources, Tree};
use pawmark_world::{Files, Ignored};

use crate::Target;
use crate::samples::{as_file, beneath, built, texts};

pub const TARGETS: &[Target] = &[
    Target { name: "python", read: python, seeds: || beneath("adapters/python", "py") },
    Target { name: "scripts", read: script, seeds: scripts },
    Target { name: "classes", read: class, seeds: || built("class") },
    Target { name: "jars", read: jar, seeds: || built("jar") },
    Target { name: "clients", read: client, seeds: || built("jar") },
    Target { name: "changes", read: change, seeds: changes },
];

/// An input of `changes` starts with a position in this list.
const LANGUAGES: [&str; 5] = ["java", "kt", "py", "cjs", "ts"];

const TYPESCRIPT: &str = "import type { A } from './a';\nenum E { B = 1 }\nlet kept: A[] = [];\n\
    export default class C<T> {\n  @mark static #n = 1;\n  async *all(it?: T) {\n    kept.push(it!);\n  }\n}\n";

fn python(input: &[u8]) -> bool {
    let _ = pawmark_python::service::plan("a.py", &String::from_utf8_lossy(input));
    pawmark_python::analyse(input).is_ok()
}

fn scripts() -> Vec<Vec<u8>> {
    [beneath("adapters/node", "cjs"), texts(&[TYPESCRIPT])].concat()
}

fn script(input: &[u8]) -> bool {
    let code = String::from_utf8_lossy(input);
    let weave = |path: &str| {
        pawmark_script::service::plan(path, &code, &|_| None);
        let module = Module { path: path.into(), code: code.to_string(), map: None, shared: true };
        let _ = pawmark_script::weave(&module, input);
        pawmark_script::outline(input, Dialect::of(path.as_bytes()).expect("it is known")).is_ok()
    };
    weave("/p/a.js") | weave("/p/a.ts")
}

fn class(input: &[u8]) -> bool {
    const CALLS: &[Call] = &[Call::Before("before", &[0]), Call::After("after", &[])];
    let hook = Hook { class: "Sample", method: "add(", calls: CALLS };
    let survey = Survey::of(input);
    if let Ok(survey) = &survey {
        let _ = (survey.file(), survey.functions(), survey.mentions().count());
    }
    let gated = |gates: Gates| gates.redacted_fields().and_then(|_| gates.apply(&mut |_| Some(1)));
    let rewritten = [
        Plan::of(input).and_then(|plan| plan.apply(1, &|_| true)).ok(),
        survey.and_then(|survey| survey.probe("Runtime", 1)).ok(),
        Gates::of(input).and_then(gated).ok().flatten(),
        pawmark_classfile::redirect_statics(input, true).ok().flatten(),
        pawmark_classfile::hook(input, "Helpers", &[&hook]).ok().map(|(bytes, _)| bytes),
    ];
    pawmark_classfile::lambda_target(input.get(8..).unwrap_or_default());
    for bytes in rewritten.iter().flatten() {
        assert!(Gates::of(bytes).is_ok(), "a rewritten class is no class");
    }
    pawmark_classfile::outline(input).is_ok()
}

fn jar(input: &[u8]) -> bool {
    as_file(input, |path| {
        let (roots, none) = (Roots::new("/p".into(), None, None), Path::new("/dev/null"));
        let mut files = Files::new(roots.clone(), Ignored::new(&[], &roots), none.into(), none);
        let classes = files.classes(vec![path.as_os_str().as_bytes().into()]);
        classes.outline("Sample");
        classes.resource("Sample.class").state != State::Absent
    })
}

fn client(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("the temporary folder has room");
    let jar = folder.path().join("app.jar");
    std::fs::write(&jar, input).expect("the temporary folder has room");
    pawmark_instrument::instrument(&[jar], &folder.path().join("probed"), "app").is_ok()
}

struct OneFile([String; 1], Vec<u8>);

impl Tree for OneFile {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, _: &str) -> Option<Vec<u8>> {
        Some(self.1.clone())
    }
}

fn changes() -> Vec<Vec<u8>> {
    let of = |(position, ending)| {
        let texts = if ending == "ts" { texts(&[TYPESCRIPT]) } else { beneath("examples", ending) };
        texts.into_iter().map(move |text| [vec![position], text].concat())
    };
    (0..).zip(LANGUAGES).flat_map(of).collect()
}

/// The change is the removal of the middle line.
fn change(input: &[u8]) -> bool {
    let Some((language, text)) = input.split_first() else { return false };
    let path = format!("a.{}", LANGUAGES[usize::from(*language) % LANGUAGES.len()]);
    let mut lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let middle = lines.len() / 2;
    lines.drain(middle..lines.len().min(middle + 1));
    let sources = |text| Sources::new(Rc::new(OneFile([path.clone()], text)));
    let (old, new) = (sources(text.into()), sources(lines.concat()));
    let impact = Impact::between(&old, &new, std::slice::from_ref(&path));
    let site = Site { lines: vec![middle as u32], ..Site::of(Kind::Function, &path) };
    impact.reaching(&old, &path, &site, Granularity::Function);
    old.list(&path);
    true
}

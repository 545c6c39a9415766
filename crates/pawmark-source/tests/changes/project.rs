use std::collections::BTreeMap;
use std::rc::Rc;

use pawmark_report::{Kind, Site};
use pawmark_source::{Change, Granularity, Impact, Sources, Tree};

/// Stands for a line beyond the file's end.
pub const INLINED: &str = "<inlined>";

pub type Files = BTreeMap<String, Vec<u8>>;

struct Memory(Vec<String>, Files);

impl Tree for Memory {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.1.get(path).cloned()
    }
}

pub fn sources(files: &Files) -> Sources {
    Sources::new(Rc::new(Memory(files.keys().cloned().collect(), files.clone())))
}

pub fn impact(old: &Sources, before: &Files, after: &Files) -> Impact {
    let paths = before.keys().chain(after.keys().filter(|path| !before.contains_key(*path)));
    let changed: Vec<String> =
        paths.filter(|it| before.get(*it) != after.get(*it)).cloned().collect();
    Impact::between(old, &sources(after), &changed)
}

/// A site's runtime name, and a unique part of each of its lines.
pub type Probe = (&'static str, &'static [&'static str]);

pub struct Project {
    pub files: &'static [(&'static str, &'static str)],
    /// Each with a label and a path.
    pub sites: &'static [(&'static str, &'static str, Probe)],
}

impl Project {
    pub fn files(&self) -> Files {
        self.files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().into())).collect()
    }

    pub fn site(&self, path: &str, (name, parts): Probe) -> Site {
        let text = self.files.iter().find(|file| file.0 == path).unwrap().1;
        let line = |part: &&str| {
            assert!(*part == INLINED || text.matches(part).count() == 1, "{part} is not unique");
            text.find(part).map_or(9999, |offset| text[..offset].matches('\n').count() as u32 + 1)
        };
        Site {
            name: name.into(),
            lines: parts.iter().map(line).collect(),
            ..Site::of(Kind::Function, path)
        }
    }

    /// Replaces a text that the project holds once. For a path, replaces, adds or removes the file.
    pub fn edited(&self, from: &str, to: &str) -> Files {
        let mut files = self.files();
        if let Some(path) = from.strip_prefix("file ") {
            files.insert(path.into(), to.into());
            files.retain(|_, text| !text.is_empty());
            return files;
        }
        let count: usize = self.files.iter().map(|file| file.1.matches(from).count()).sum();
        assert_eq!(count, 1, "{from} is not unique");
        let (path, text) = self.files.iter().find(|file| file.1.contains(from)).unwrap();
        files.insert(path.to_string(), text.replace(from, to).into());
        files
    }

    /// The labels of the sites that are reached. A file whose loading is reached stands for its own.
    pub fn reached(&self, old: &Sources, after: &Files, by: Granularity) -> String {
        let impact = impact(old, &self.files(), after);
        let reaches = |path: &str, site: &Site| !impact.reaching(old, path, site, by).is_empty();
        let mut labels = Vec::new();
        for (path, _) in self.files {
            let own = self.sites.iter().filter(|site| site.1 == *path);
            let reached: Vec<&str> = own
                .clone()
                .filter(|it| reaches(path, &self.site(path, it.2)))
                .map(|it| it.0)
                .collect();
            if reaches(path, &Site::of(Kind::Load, *path)) {
                assert_eq!(reached.len(), own.count());
                labels.push(path.rsplit('/').next().unwrap());
            } else {
                labels.extend(reached);
            }
        }
        labels.join(" ")
    }

    /// Each case has a text, its replacement, and what that reaches.
    pub fn check(&self, by: Granularity, cases: &[(&str, &str, &str)]) {
        let old = sources(&self.files());
        let fault = |(from, to, wanted): &(&str, &str, &str)| {
            let reached = self.reached(&old, &self.edited(from, to), by);
            (reached != *wanted)
                .then(|| format!("{from:?} to {to:?} reaches {reached:?}, not {wanted:?}"))
        };
        let faults: Vec<String> = cases.iter().filter_map(fault).collect();
        assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    }

    /// Each case has a site, and its functions or `whole`.
    pub fn check_functions(&self, path: &str, cases: &[(Probe, &str)]) {
        let old = sources(&self.files());
        let fault = |(probe, wanted): &(Probe, &str)| {
            let found = old
                .functions(path, &self.site(path, *probe))
                .map_or("whole".into(), |it| it.join(" | "));
            (found != *wanted).then(|| format!("{probe:?} stands for {found:?}, not {wanted:?}"))
        };
        let faults: Vec<String> = cases.iter().filter_map(fault).collect();
        assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    }

    pub fn changes(&self, from: &str, to: &str, label: &str, by: Granularity) -> Vec<Change> {
        let (_, path, probe) = self.sites.iter().find(|site| site.0 == label).unwrap();
        let old = sources(&self.files());
        impact(&old, &self.files(), &self.edited(from, to)).reaching(
            &old,
            path,
            &self.site(path, *probe),
            by,
        )
    }

    pub fn texts(&self, from: &str, to: &str, label: &str) -> Vec<String> {
        self.changes(from, to, label, Granularity::Function).into_iter().map(|it| it.text).collect()
    }
}

//! The project's own files, and which of them a build has made a file from.

use std::fs;
use std::path::{Path, PathBuf};

use pawmark_git::Checkout;
use pawmark_insight::kinds;
use rustc_hash::FxHashMap;

/// Beneath these, a source has the path that it gets on a class path.
const SOURCE_FOLDERS: [&str; 3] = ["/resources/", "/java/", "/kotlin/"];

pub struct Originals {
    root: PathBuf,
    /// Sorted: those that git tracks or would add. Empty outside a checkout.
    pub paths: Vec<String>,
    by_name: FxHashMap<String, Vec<usize>>,
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn entry(source: &str) -> Option<&str> {
    let starts = SOURCE_FOLDERS.iter().filter_map(|it| Some(source.find(it)? + it.len() - 1));
    Some(&source[starts.min()?..])
}

impl Originals {
    pub fn of(root: &Path) -> Self {
        let mut paths = Checkout::paths_in(root).unwrap_or_default();
        paths.retain(|path| {
            !kinds::is_scratch(path) && !kinds::is_installed(path) && root.join(path).is_file()
        });
        paths.sort();
        paths.dedup();
        let mut by_name = FxHashMap::<String, Vec<usize>>::default();
        paths
            .iter()
            .enumerate()
            .for_each(|(at, it)| by_name.entry(name(it).into()).or_default().push(at));
        Self { root: root.into(), paths, by_name }
    }

    /// The source of a class or a resource. `built` is its path, with a jar taken for a folder.
    pub fn find(&self, built: &str) -> Option<&str> {
        if self.paths.binary_search_by(|it| it.as_str().cmp(built)).is_ok() {
            return None;
        }
        let Some(class) = built.strip_suffix(".class") else { return self.nearest(built) };
        let (folder, class) = class.rsplit_once('/')?;
        let class = class.split('$').next()?;
        let file = class.strip_suffix("Kt").unwrap_or(class);
        let named = [format!("{class}.java"), format!("{file}.kt")];
        let named = named.iter().find_map(|name| self.nearest(&format!("{folder}/{name}")));
        named.or_else(|| self.declaring(folder, class))
    }

    /// Of namesakes in several modules, the one that shares most of the start.
    fn nearest(&self, built: &str) -> Option<&str> {
        let namesakes = self.by_name.get(name(built))?.iter().map(|at| self.paths[*at].as_str());
        let fitting =
            namesakes.filter(|path| entry(path).is_some_and(|entry| built.ends_with(entry)));
        fitting.max_by_key(|path| {
            let shared = path.split('/').zip(built.split('/')).take_while(|(a, b)| a == b).count();
            let is_of_tests = |path: &str| path.split('/').any(|it| it.starts_with("test"));
            (shared, entry(path).map(str::len), is_of_tests(path) == is_of_tests(built))
        })
    }

    /// A file may hold classes of other names.
    fn declaring(&self, folder: &str, class: &str) -> Option<&str> {
        let is_in_package = |path: &&String| {
            let package = entry(path).and_then(|entry| entry.rsplit_once('/'));
            (path.ends_with(".kt") || path.ends_with(".java"))
                && package.is_some_and(|it| folder.ends_with(it.0))
        };
        let declares = |path: &&String| {
            let text = fs::read_to_string(self.root.join(path)).unwrap_or_default();
            let words: Vec<&str> =
                text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
            let keywords = ["class", "enum", "interface", "object", "record"];
            words.windows(2).any(|pair| pair[1] == class && keywords.contains(&pair[0]))
        };
        self.paths.iter().filter(is_in_package).find(declares).map(String::as_str)
    }
}

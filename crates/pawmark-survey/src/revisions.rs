//! The project's files in an earlier revision and as they are now.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Error, Result};
use pawmark_git::{Blobs, Checkout};
use pawmark_source::{Sources, Tree};

/// Where work is merged, the likeliest first.
const MAIN_BRANCHES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct Revisions {
    /// As the user would name the earlier one.
    pub since: String,
    pub old: Sources,
    pub new: Sources,
    /// Those that are new or differ, from the project's root.
    pub changed: Vec<String>,
}

struct Files {
    paths: Vec<String>,
    contents: BTreeMap<String, String>,
    blobs: Rc<RefCell<Blobs>>,
}

impl Tree for Files {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.blobs.borrow_mut().read(self.contents.get(path)?)
    }
}

impl Revisions {
    pub fn find(root: &Path, since: Option<&str>) -> Result<Self> {
        let checkout = Checkout::find(root).with_context(|| {
            format!("git tells what has changed, and {} is in no checkout", root.display())
        })?;
        let now = checkout.snapshot().map_err(Error::msg)?;
        let (since, base) = match since {
            Some(name) => {
                let base = checkout.merge_base(name).or_else(|| checkout.commit(name));
                (
                    name,
                    Some(base.with_context(|| {
                        format!("there is no commit {name}; check it, or fetch it")
                    })?),
                )
            }
            None => usual_base(&checkout, &now.id)?,
        };
        let blobs = Rc::new(RefCell::new(checkout.blobs().map_err(Error::msg)?));
        let folder = root.strip_prefix(&checkout.root).unwrap_or(Path::new(""));
        let read = |tree: Option<&String>| {
            let files = tree.map(|tree| checkout.files(tree)).transpose().map_err(Error::msg)?;
            let within = files.into_iter().flatten().filter_map(|(path, content, mode)| {
                let path = Path::new(&path).strip_prefix(folder).ok()?.to_str()?.to_string();
                mode.starts_with("100").then_some((path, content))
            });
            let contents: BTreeMap<String, String> = within.collect();
            let paths = contents.keys().cloned().collect();
            Ok::<_, Error>(Rc::new(Files { paths, contents, blobs: blobs.clone() }))
        };
        let (old, new) = (read(base.as_ref())?, read(Some(&now.id))?);
        let changed =
            new.contents.iter().filter(|(path, content)| old.contents.get(*path) != Some(content));
        let changed = changed.map(|(path, _)| path.clone()).collect();
        Ok(Self { since: since.into(), old: Sources::new(old), new: Sources::new(new), changed })
    }
}

/// Where the branch began, or else what is not committed, or else the latest commit.
fn usual_base(checkout: &Checkout, now: &str) -> Result<(&'static str, Option<String>)> {
    let head = checkout.commit("HEAD");
    let fork = MAIN_BRANCHES.iter().find_map(|name| Some((*name, checkout.merge_base(name)?)));
    Ok(match (fork, head) {
        (Some((name, fork)), Some(head)) if fork != head => (name, Some(fork)),
        (_, Some(head)) if head != now => ("HEAD", Some(head)),
        (_, Some(_)) if let Some(parent) = checkout.commit("HEAD^") => ("HEAD^", Some(parent)),
        _ if checkout.is_shallow() => {
            anyhow::bail!(
                "this clone has no earlier commit to compare with; run `git fetch --deepen 50`"
            )
        }
        _ => ("the start", None),
    })
}

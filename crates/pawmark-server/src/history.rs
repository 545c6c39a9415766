//! Finds the repository of each service, and compares its revisions.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pawmark_fleet::{Comparison, Difference, History, Ledger};
use pawmark_git::{Blobs, Checkout};
use pawmark_report::{Origin, Revision, now};
use pawmark_source::Tree;

use crate::workspace::{Home, Settings};

/// The revisions to be tested. The working tree stands in for those that are missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Targets {
    all: Option<String>,
    by_service: BTreeMap<String, String>,
    /// Each service is compared with what it ran.
    is_none: bool,
}

impl Targets {
    pub fn none() -> Self {
        Self { is_none: true, ..Self::default() }
    }

    /// Takes `REVISION` or `SERVICE=REVISION`.
    pub fn add(&mut self, target: &str) {
        match target.split_once('=') {
            Some((service, revision)) => {
                _ = self.by_service.insert(service.into(), revision.into())
            }
            None => self.all = Some(target.into()),
        }
    }

    /// Between them, these have every revision that a service is running.
    pub fn running(ledger: &Ledger) -> Vec<Self> {
        let origins = ledger.living(now()).map(|it| (&it.origin.service, &it.origin.revision.id));
        let mut all: Vec<Self> = Vec::new();
        for (service, revision) in origins.collect::<BTreeSet<_>>() {
            let free = all.iter().position(|it| !it.by_service.contains_key(service));
            let free = free.unwrap_or_else(|| {
                all.push(Self::default());
                all.len() - 1
            });
            all[free].by_service.insert(service.clone(), revision.clone());
        }
        all
    }
}

struct GitTree {
    paths: Vec<String>,
    /// The id of each file's content, and its mode.
    files: BTreeMap<String, (String, String)>,
    blobs: Rc<RefCell<Blobs>>,
}

impl Tree for GitTree {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.blobs.borrow_mut().read(&self.files.get(path)?.0)
    }
}

/// Computes each value once.
struct Memo<Key, Value>(RefCell<BTreeMap<Key, Value>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<Key: Ord, Value: Clone> Memo<Key, Value> {
    fn get(&self, key: Key, compute: impl FnOnce() -> Value) -> Value {
        let known = self.0.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            self.0.borrow_mut().entry(key).or_insert(value).clone()
        })
    }
}

type Compared = Result<Rc<Comparison>, String>;

pub struct Repositories<'query> {
    root: &'query Path,
    settings: &'query Settings,
    targets: Targets,
    machine: String,
    checkouts: Memo<PathBuf, Option<Checkout>>,
    /// By checkout and revision, which is missing for the working tree.
    trees: Memo<(PathBuf, Option<String>), Result<String, String>>,
    comparisons: Memo<(PathBuf, [String; 2]), Compared>,
    by_origin: Memo<(String, Revision), Compared>,
    digests: Memo<String, Option<String>>,
}

/// The checkout that the configuration gives, or else the project's.
pub fn own_checkout(home: &Home, root: &Path) -> Option<Checkout> {
    Checkout::find(home.repository.as_deref().or(home.folder.as_deref()).unwrap_or(root))
}

impl<'query> Repositories<'query> {
    pub fn new(root: &'query Path, settings: &'query Settings, targets: Targets) -> Self {
        let (checkouts, trees, comparisons, by_origin, digests) = Default::default();
        let machine = pawmark_relay::machine();
        Self { root, settings, targets, machine, checkouts, trees, comparisons, by_origin, digests }
    }

    /// After the comparisons: refuses a target that is most likely mistyped.
    pub fn check_targets(&self, ledger: &Ledger) -> Result<(), String> {
        if let Some(name) = self.targets.by_service.keys().find(|name| !ledger.has_heard_of(name)) {
            return Err(format!("no service or client is called {name}"));
        }
        let (trees, all) = (self.trees.0.borrow(), &self.targets.all);
        let tries = || trees.iter().filter(|((_, name), _)| all.is_some() && name == all);
        match tries().find_map(|(_, tree)| tree.as_ref().err()) {
            Some(why) if tries().all(|(_, tree)| tree.is_err()) => Err(why.clone()),
            _ => Ok(()),
        }
    }

    fn tree(&self, checkout: &Checkout, revision: Option<&String>) -> Result<String, String> {
        self.trees.get((checkout.root.clone(), revision.cloned()), || {
            let name = revision.cloned().map_or_else(|| checkout.snapshot().map(|it| it.id), Ok)?;
            let root = checkout.root.display();
            checkout
                .tree(&name)
                .ok_or(format!("{root} has no revision {name}; check it, or fetch it"))
        })
    }

    fn target<'own>(&'own self, origin: &'own Origin) -> Option<&'own String> {
        let Targets { all, by_service, is_none } = &self.targets;
        if *is_none {
            Some(&origin.revision.id)
        } else {
            by_service.get(&origin.service).or(all.as_ref())
        }
    }

    /// A service may have run in another clone of the project. The one that has changed is meant.
    fn choose(&self, origin: &Origin, there: Checkout, own: Checkout) -> Result<Checkout, String> {
        let Origin { service, revision: Revision { id, base, .. }, .. } = origin;
        let commit = base.as_ref().unwrap_or(id);
        // Two repositories may have a tag of one name.
        if own
            .commit(commit)
            .is_none_or(|it| there.commit(commit).is_some_and(|theirs| theirs != it))
        {
            return Ok(there);
        }
        let target = self.target(origin);
        let (ran, theirs, ours) =
            (self.tree(&there, Some(id)), self.tree(&there, target), self.tree(&own, target));
        if ours.is_err() || target.is_none() && ours == ran {
            Ok(there)
        } else if target.is_some() || ran.is_err() || theirs == ran || theirs == ours {
            Ok(own.borrowing(&there))
        } else {
            Err(format!(
                "{service} ran in {}, and both that and the project have changed since; give its repository in pawmark.toml",
                there.root.display()
            ))
        }
    }

    fn checkout_of(&self, origin: &Origin) -> Result<Checkout, String> {
        let (Origin { service, revision, .. }, home) =
            (origin, self.settings.home(&origin.service));
        if revision.id.is_empty() {
            return Err(format!(
                "the revision of {service} is not known; run it in a git checkout, or set PAWMARK_REVISION"
            ));
        }
        let reported = revision.checkout.as_deref().filter(|_| origin.machine == self.machine);
        let checkout = |folder: &Path| self.checkouts.get(folder.into(), || Checkout::find(folder));
        let checkouts = match home.repository.or(home.folder) {
            Some(folder) => [checkout(&folder), None],
            None => match [reported.and_then(|it| checkout(Path::new(it))), checkout(self.root)] {
                [Some(there), Some(own)] if own.root != there.root => {
                    [Some(self.choose(origin, there, own.clone())?), Some(own)]
                }
                either => either,
            },
        };
        let id = &revision.id;
        Err(match checkouts.into_iter().flatten().find(|it| self.tree(it, Some(id)).is_ok()) {
            Some(checkout) if checkout.is_fixed(id) => return Ok(checkout),
            Some(_) => {
                format!("{service} ran {id}, which may have moved; give it a commit or a tag")
            }
            None if revision.base.is_some() => {
                format!("{service} ran with uncommitted changes that are not on this machine")
            }
            None => format!(
                "no repository here has {id}, which {service} ran; fetch it, or give its repository in pawmark.toml"
            ),
        })
    }
}

fn compare(checkout: &Checkout, trees: &[String; 2]) -> Compared {
    let blobs = Rc::new(RefCell::new(checkout.blobs()?));
    let read = |tree: &str| {
        let files = checkout.files(tree)?.into_iter().map(|(path, id, mode)| (path, (id, mode)));
        let files: BTreeMap<_, _> = files.collect();
        let paths = files.keys().cloned().collect();
        Ok::<_, String>(Rc::new(GitTree { paths, files, blobs: blobs.clone() }))
    };
    let (old, new) = (read(&trees[0])?, read(&trees[1])?);
    let difference = |path: &String| match (old.files.get(path), new.files.get(path)) {
        (None, _) => Some((path.clone(), Difference::Added)),
        (_, None) => Some((path.clone(), Difference::Removed)),
        (one, other) => (one != other).then(|| (path.clone(), Difference::Modified)),
    };
    let changes = old.paths.iter().chain(&new.paths).filter_map(difference).collect();
    Ok(Rc::new(Comparison::new(checkout.root.to_string_lossy().into(), [old, new], changes)))
}

impl History for Repositories<'_> {
    fn compare(&self, origin: &Origin) -> Compared {
        self.by_origin.get((origin.service.clone(), origin.revision.clone()), || {
            let (checkout, ran) = (self.checkout_of(origin)?, Some(&origin.revision.id));
            let trees = [self.tree(&checkout, ran)?, self.tree(&checkout, self.target(origin))?];
            self.comparisons
                .get((checkout.root.clone(), trees.clone()), || compare(&checkout, &trees))
        })
    }

    fn folder(&self, origin: &Origin) -> String {
        let configured = || {
            let folder = self.settings.home(&origin.service).folder?;
            let within = folder.strip_prefix(&self.compare(origin).ok()?.repository).ok()?;
            Some(within.to_string_lossy().into_owned())
        };
        configured().unwrap_or_else(|| origin.revision.folder.clone())
    }

    fn ignores(&self, repository: &str, path: &str) -> bool {
        Path::new(repository).join(path).ancestors().any(&self.settings.ignores)
    }

    fn differs(&self, machine: &str, path: &str, known: &str) -> bool {
        let present = || match known.starts_with(pawmark_relay::LEADS_TO) {
            true => pawmark_relay::route(path),
            false => self.digests.get(path.into(), || pawmark_relay::fingerprint(path)),
        };
        machine == self.machine && path.starts_with('/') && present().is_none_or(|it| it != known)
    }
}

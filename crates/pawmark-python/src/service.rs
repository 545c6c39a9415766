//! Plans the probes of a service's file, and describes their sites. `docs/service-scripts.md` gives
//! the rules.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_core::code::{Function, Mention, Outline, join};
use pawmark_report::Kind;
use serde::Serialize;

use crate::imports::{is_standard, split_first};
use crate::{Gate, Refusal, Site, analyse};

/// What to put into one function.
#[derive(Debug, Default, Serialize)]
pub struct Probe {
    pub line: u32,
    pub name: String,
    pub site: pawmark_report::Site,
    /// A stub's body counts with its header.
    pub is_probed: bool,
    pub resumes: bool,
    pub is_keeper: bool,
    /// It keeps something only if one of the functions at these positions has outlasted a request.
    pub makers: Vec<usize>,
    pub is_lasting: bool,
    /// The names that it reaches in other modules, where keepers may store in them. Each has
    /// its top packages, of which a relative import's is empty.
    pub imports: BTreeMap<String, BTreeSet<String>>,
}

/// The top-level names that a function can reach, directly or through other such names.
#[derive(Default)]
struct Reach {
    own: BTreeSet<String>,
    imported: BTreeMap<String, BTreeSet<String>>,
    is_unbounded: bool,
}

/// One for each `def` and `lambda`, in the order of the text.
pub fn plan(path: &str, source: &str) -> Result<Vec<Probe>, Refusal> {
    let analysis = analyse(source.as_bytes())?;
    let (outline, sites) = (analysis.outline, analysis.sites?);
    // Whoever names a cache around another file's code keeps what that code gives.
    let caches = outline.bindings.iter().filter(|(_, it)| it.hides_calls).map(|(name, _)| name);
    let caches: BTreeSet<&String> = caches.collect();
    let served = outline.functions.iter().flat_map(|function| &function.serves);
    let kept: BTreeSet<&String> = served.chain(caches.iter().copied()).collect();

    let probe = |site: &Site| {
        let mut probe = Probe { line: site.line, name: site.name.clone(), ..Probe::default() };
        probe.site = pawmark_report::Site::of(Kind::Function, path);
        (probe.site.name, probe.site.lines) = (site.name.clone(), vec![site.body_line]);
        let Some(function) = site.unit.map(|unit| &outline.functions[unit as usize]) else {
            return probe;
        };
        let reach = Reach::of(function, &outline);
        let reached = |name: &&&String| reach.is_unbounded || reach.own.contains(**name);
        // A keeper has one more local variable.
        let may_keep = !reach.own.contains("locals") && !reach.own.contains("vars");
        let filled: Vec<&String> =
            caches.iter().filter(reached).filter(|_| may_keep).copied().collect();
        (probe.is_probed, probe.resumes, probe.is_lasting) = (true, site.resumes, site.hides_calls);
        probe.is_keeper = !site.hides_calls && (!site.gates.is_empty() || !filled.is_empty());
        if probe.is_keeper {
            probe.makers = makers(site, &sites).filter(|_| filled.is_empty()).unwrap_or_default();
            let keeps: BTreeSet<&String> = function.serves.iter().chain(filled).collect();
            probe.site.keeps = keeps.into_iter().cloned().collect();
        }
        probe.site.uses = kept.iter().filter(reached).map(|name| name.to_string()).collect();
        Probe { imports: reach.imported, ..probe }
    };
    Ok(sites.iter().map(probe).collect())
}

/// `None` unless all that it stores in belongs to the functions around it. A service cannot tell
/// which test made an object, so any object counts as old.
fn makers(site: &Site, all: &[Site]) -> Option<Vec<usize>> {
    let unit = |gate: &Gate| if let Gate::Lasting(unit) = gate { Some(Some(*unit)) } else { None };
    let units: Vec<Option<u32>> = site.gates.iter().map(unit).collect::<Option<_>>()?;
    Some((0..all.len()).filter(|at| units.contains(&all[*at].unit)).collect())
}

impl Reach {
    fn of(function: &Function, outline: &Outline) -> Self {
        // A method reaches what its class holds through its receiver.
        let mut reach = Self { own: [function.owner().into()].into(), ..Self::default() };
        let mut pending: Vec<&Mention> = function.piece.mentions.iter().collect();
        let mut followed = BTreeSet::new();
        while let Some(mention) = pending.pop() {
            match mention {
                Mention::Global(path) => {
                    let (name, rest) = split_first(path);
                    reach.is_unbounded |= name.is_empty();
                    reach.own.insert(name.into());
                    outline.stars.iter().for_each(|module| reach.import(module, path));
                    let Some(binding) = outline.bindings.get(name) else { continue };
                    for (module, path) in &binding.aliases {
                        reach.import(module, &join(path, rest));
                    }
                    pending.extend(binding.piece.mentions.iter().filter(|it| followed.insert(*it)));
                }
                Mention::Import { module, path } => reach.import(module, path),
                Mention::Everything => reach.is_unbounded = true,
                Mention::Load { .. } | Mention::EveryList => {}
            }
        }
        reach
    }

    fn import(&mut self, module: &str, path: &str) {
        for name in path.split('.').filter(|name| !name.is_empty() && !is_standard(module)) {
            self.imported.entry(name.into()).or_default().insert(split_first(module).0.into());
        }
    }
}

//! Weaves probes into a service's script, and describes their sites. `docs/service-scripts.md`
//! gives the rules.

use std::collections::BTreeSet;
use std::path::Path;

use oxc_span::SourceType;
use pawmark_core::code::Mention;
use pawmark_core::digest::Digest;
use pawmark_report::{Kind, Site, digest};
use serde::Serialize;

use crate::keepers::{CACHED_RESULTS, Gate};
use crate::originals::{self, Original};
use crate::outline::{self, Analysis};
use crate::regions::Bodies;
use crate::tree::{self, Dialect, Refusal, Tree};
use crate::weave::{NAME_DIGITS, is_read_as_text, splice};
use crate::{mapping, service_probes};

/// A bundle may be larger than any of its sources.
const MAX_CODE_BYTES: usize = 4 << 20;

/// Gives a file's content.
pub type Read<'run> = &'run dyn Fn(&Path) -> Option<Vec<u8>>;

#[derive(Debug, Default, Serialize)]
pub struct Plan {
    /// Missing if the script is to run as it is.
    pub code: Option<String>,
    /// What counts as soon as the script loads.
    pub sites: Vec<Site>,
}

/// The woven code hands this to the adapter.
#[derive(Default, Serialize)]
struct Table {
    sites: Vec<Site>,
    /// One for each function of the code.
    probes: Vec<Probe>,
}

/// Its numbers are positions of sites.
#[derive(Clone, Default, Serialize)]
struct Probe {
    sites: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keeper: Option<usize>,
    /// It keeps something only if this function has outlasted a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    maker: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    lasting: bool,
}

/// `code` is what is about to run for the file at `path`.
pub fn plan(path: &str, code: &str, read: Read) -> Plan {
    let code = tree::without_mark(code);
    let originals = originals::find(path, code, read);
    weave(path, code, &originals)
        .unwrap_or_else(|_| Plan { code: None, sites: originals.iter().map(whole).collect() })
}

fn whole(original: &Original) -> Site {
    Site::of(Kind::Whole, &original.file)
}

fn weave(path: &str, code: &str, originals: &[Original]) -> Result<Plan, Refusal> {
    if code.rfind("//# sourceMappingURL=data:").unwrap_or(code.len()) > MAX_CODE_BYTES {
        return Err(Refusal::TooLarge);
    }
    let name = &Digest::of_parts([path, code]).to_string()[..NAME_DIGITS];
    let dialect = Dialect::of(path.as_bytes()).filter(|_| originals[0].segments.is_none());
    tree::with_tree(code, dialect.map_or(SourceType::unambiguous(), Dialect::source_type), |tree| {
        let bodies = Bodies::of(tree);
        let probes = vec![Probe::default(); bodies.all.len()];
        let (mut table, mut sites) = (Table { probes, ..Table::default() }, Vec::new());
        for original in originals {
            sites.extend(
                table.add(original, tree, &bodies).unwrap_or_else(|| vec![whole(original)]),
            );
        }
        if table.probes.iter().all(|probe| probe.sites.is_empty()) {
            return Ok(Plan { code: None, sites });
        }
        let probed = table.probes.iter().enumerate().filter(|(_, probe)| !probe.sites.is_empty());
        let keeps = probed.map(|(at, probe)| (at, probe.keeper.is_some() || probe.lasting));
        let insertions = service_probes::insertions(tree, &bodies, name, keeps);
        let tail = service_probes::tail(name, &serde_json::json!(table).to_string());
        Ok(Plan { code: Some(splice(code, insertions) + &tail), sites })
    })
}

impl Table {
    /// Returns what counts at the load, unless the file cannot be divided.
    fn add(&mut self, original: &Original, tree: &Tree, bodies: &Bodies) -> Option<Vec<Site>> {
        let Original { file, text, segments } = original;
        let text = tree::decode(text.as_ref()?.as_bytes()).ok()?;
        let analysis = outline::analyse(text, Dialect::of(file.as_bytes())?).ok()?;
        let coverage =
            mapping::cover_by(segments.clone(), text, &analysis.sites, tree, bodies).ok()?;
        let (first, mut always) = (self.sites.len(), coverage.always);
        self.sites.extend(describe(file, &analysis));
        let mut held: Vec<_> = coverage.bodies.into_iter().enumerate().collect();
        held.retain(|(body, sites)| {
            let is_fixed = !sites.is_empty() && is_read_as_text(tree, &bodies.all[*body]);
            always.extend(sites.iter().filter(|_| is_fixed));
            !is_fixed
        });
        for (body, sites) in held {
            for site in sites {
                let (probe, gate) = (&mut self.probes[body], &analysis.sites[site].keeps);
                probe.sites.push(first + site);
                // One probe can stand for only one keeper.
                probe.lasting |= gate.is_some() && probe.keeper.is_some()
                    || self.sites[first + site].keeps.iter().any(|it| it == CACHED_RESULTS);
                probe.keeper = probe.keeper.or(gate.as_ref().map(|_| first + site));
                if let Some(Gate::Lasting(maker)) = gate.as_ref().filter(|_| !probe.lasting) {
                    probe.maker = (!always.contains(maker)).then_some(first + maker);
                }
            }
        }
        // Any module may read what is exposed, and all later tests inherit a load.
        let (uses, digest) = (Vec::from_iter(analysis.exposed), Some(digest(text.as_bytes())));
        let load = Site { uses, digest, ..Site::of(Kind::Load, file) };
        Some(always.iter().map(|site| self.sites[first + site].clone()).chain([load]).collect())
    }
}

fn describe(file: &str, analysis: &Analysis) -> Vec<Site> {
    let functions = &analysis.outline.functions;
    let kept: BTreeSet<&String> = functions.iter().flat_map(|it| &it.serves).collect();
    let used = |mention: &Mention| match mention {
        Mention::Global(name) if kept.contains(name) => Some(name.clone()),
        _ => None,
    };
    let site = |site: &outline::Site| {
        let function = &functions[site.unit as usize];
        Site {
            name: site.own_name.clone(),
            lines: vec![site.body_line],
            keeps: function.serves.clone(),
            uses: function.piece.mentions.iter().filter_map(used).collect(),
            ..Site::of(Kind::Function, file)
        }
    };
    analysis.sites.iter().map(site).collect()
}

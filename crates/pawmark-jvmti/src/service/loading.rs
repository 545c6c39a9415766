//! Changes classes as they load. One that cannot be changed stays as it is, and counts as a whole.

use pawmark_classfile::{Hook, Survey, decode, hook, source_file};
use pawmark_report::Kind;

use super::ownership::{self, Treatment};
use super::sites::MAX_PATHS;
use super::{PROBES, Service, hooks};
use crate::agent::lock;
use crate::classes::Class;
use crate::jni::Jni;
use crate::launch;

impl Service {
    /// Besides the JDK's, an agent that came earlier may have loaded classes.
    pub(super) fn catch_up(&self, jni: Jni) -> Option<()> {
        let mut classes = self.jvmti.classes();
        classes.retain(|class| {
            let Some(name) = self.jvmti.name(*class) else { return false };
            // The name of a hidden class, which cannot be changed, has a dot.
            let may_be_own = || {
                ownership::may_be_own(&name) && !ownership::is_library(&name) && !name.contains('.')
            };
            !hooks::of(&name).is_empty()
                || may_be_own() && self.jvmti.loader_name(jni, *class).is_some()
        });
        if classes.is_empty() { Some(()) } else { self.jvmti.retransform(&classes) }
    }

    /// `has_loader` unless the JVM's own loader defines it.
    pub(super) fn transform(&self, jni: Jni, class: &Class, has_loader: bool) -> Option<Vec<u8>> {
        // A loader need not say which class it defines.
        let name = match class.name {
            [] if has_loader => Survey::of(class.bytes).ok()?.name(),
            name => decode(name),
        };
        let hooks = hooks::of(&name);
        if !hooks.is_empty() {
            return self.hook(&name, class.bytes, &hooks);
        } else if !has_loader || !ownership::may_be_own(&name) {
            return None;
        }
        self.probe(jni, &name, class).unwrap_or_else(|| {
            self.lose(&format!("the agent was interrupted as {name} loaded"));
            None
        })
    }

    fn hook(&self, name: &str, bytes: &[u8], hooks: &[&Hook]) -> Option<Vec<u8>> {
        let is_whole = |(_, found): &(_, Vec<bool>)| {
            hooks.iter().zip(found).all(|(hook, is_found)| *is_found || !hooks::is_needed(hook))
        };
        let hooked = hook(bytes, hooks::HELPERS, hooks).ok().filter(is_whole);
        if hooked.is_none() {
            self.lose(&format!("this version of {name} is not supported"));
        }
        hooked.map(|(bytes, _)| bytes)
    }

    /// `None` after an error in Java code, such as a stack overflow.
    fn probe(&self, jni: Jni, name: &str, class: &Class) -> Option<Option<Vec<u8>>> {
        let helpers = self.helpers.get()?;
        let location = match class.domain.is_null() {
            true => None,
            false => jni.text(jni.call(helpers.location, &[class.domain.into()])?),
        };
        let location = location.map(|url| launch::from_url(&url));
        let probed = match self.ownership.treatment(name, location.as_deref()) {
            Treatment::Nothing => return Some(None),
            Treatment::Whole => None,
            Treatment::Probes => self.with_probes(class.bytes),
        };
        let (kind, file, bytes) = match probed {
            Some((file, bytes)) => (Kind::Load, file, Some(bytes)),
            None => (Kind::Whole, source_file(name, class.bytes), None),
        };
        if let Some(site) = self.site_of(kind, &file) {
            jni.call(helpers.hit, &[(site as i32).into()])?;
        }
        Some(bytes)
    }

    fn with_probes(&self, bytes: &[u8]) -> Option<(String, Vec<u8>)> {
        let survey = Survey::of(bytes).ok()?;
        let functions = survey.functions();
        let first = lock(&self.sites).of_class(bytes, functions)?;
        Some((survey.file(), survey.probe(PROBES, first).ok()?))
    }

    /// A write that goes untold can only select more tests.
    pub(super) fn site_of(&self, kind: Kind, path: &str) -> Option<u32> {
        let site = lock(&self.sites).of_path(kind, path);
        if site.is_none() && kind != Kind::Write {
            self.lose(&format!("it used more than {MAX_PATHS} files"));
        }
        site
    }
}

//! Changes classes as they load. If one cannot be changed, no test runs any more.

use pawmark_classfile::{Gates, Survey, decode, redirect_statics};
use pawmark_invivo::verdict::Message;

use super::helpers::PACKAGE;
use super::{Agent, hooks};
use crate::agent::lock;
use crate::classes::Class;
use crate::jni::Jni;

impl Agent {
    /// Besides the JDK's, an agent that came earlier may have loaded classes.
    pub(super) fn watch_classes(&self, jni: Jni) -> Result<(), String> {
        let (helpers, mut classes) = (&self.ready().helpers, Vec::new());
        let watches = self.jvmti.watch_classes();
        for class in self.jvmti.classes() {
            // The name of a hidden class, which cannot be changed, has a dot.
            let Some(name) = self.jvmti.name(class).filter(|name| !name.contains('.')) else {
                continue;
            };
            if hooks::is_caught_up(&name) || !helpers.is_jdks(jni, self.jvmti.loader(class)) {
                classes.push(class);
            }
        }
        let watches = watches.and_then(|()| self.jvmti.retransform(&classes));
        watches.ok_or_else(|| "this JVM does not let the agent change its classes".into())
    }

    pub(super) fn transform(&self, jni: Jni, class: &Class) -> Option<Vec<u8>> {
        let name = match class.name {
            [] => Survey::of(class.bytes).ok()?.name(),
            name => decode(name),
        };
        if name.starts_with(PACKAGE) || name.starts_with("jdk/internal/reflect/Generated") {
            return None;
        }
        self.isolate(jni, &name, class).unwrap_or_else(|why| {
            self.give_up(&format!("{} cannot be isolated: {why}", name.replace('/', ".")));
            None
        })
    }

    fn isolate(&self, jni: Jni, name: &str, class: &Class) -> Result<Option<Vec<u8>>, String> {
        let (helpers, mut changed) = (&self.ready().helpers, None::<Vec<u8>>);
        if !helpers.is_jdks(jni, class.loader) {
            let redirected = redirect_statics(class.bytes, helpers.is_tests(jni, class.loader));
            changed = redirected.map_err(|refusal| refusal.to_string())?;
        }
        changed = hooks::apply(name, changed.as_deref().unwrap_or(class.bytes))?.or(changed);
        if Gates::may_be_annotated(class.bytes)
            || self.settings.bind.iter().any(|it| it.method.is_in(name))
        {
            let gated = self.bind(jni, name, changed.as_deref().unwrap_or(class.bytes));
            changed = gated.map_err(|refusal| refusal.to_string())?.or(changed);
        }
        Ok(changed)
    }

    fn bind(
        &self,
        jni: Jni,
        name: &str,
        bytes: &[u8],
    ) -> pawmark_classfile::Result<Option<Vec<u8>>> {
        let class = Gates::of(bytes)?;
        let redacted = class
            .redacted_fields()?
            .into_iter()
            .map(|field| format!("{}.{field}", name.replace('/', ".")));
        lock(&self.redacted).extend(redacted);
        let (gated, new) = self.ready().gates.add(jni, name, &class, &self.settings)?;
        new.iter()
            .flat_map(|gate| &gate.tests)
            .for_each(|test| self.link.send(Message::Bound(test.binding.clone())));
        Ok(gated)
    }
}

//! Makes the state of a failure fit to leave the JVM.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use pawmark_classfile::lambda_target;
use pawmark_invivo::redaction::{is_secret, redact};
use pawmark_invivo::state::{Body, Recipe, Saved};
use pawmark_invivo::verdict::Failure;

use super::Agent;
use super::layouts::Layout;
use super::reading::Graph;
use super::tester::Job;
use crate::agent::lock;
use crate::jni::Jni;

/// The causes whose state has been sent. One for each is enough.
static SENT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
const MOST_SENT: usize = 1000;

impl Agent {
    /// Takes secrets out of the failure too. Returns the state if the user allows it.
    pub(super) fn save(
        &self,
        jni: Jni,
        job: &mut Job,
        failure: &mut Failure,
    ) -> Option<Box<Saved>> {
        let is_whole = self.describe(jni, &mut job.graph).is_some();
        let annotated = lock(&self.redacted).clone();
        let is_hidden = |class: &str, field: &str| {
            annotated.contains(&format!("{class}.{field}"))
                || is_secret(&self.settings.redact, class, field)
        };
        // A field may be inherited.
        let layouts = job.graph.kinds.iter().filter_map(|kind| kind.layout);
        let layouts: BTreeMap<&str, &Layout> = layouts.map(|it| (&*it.name, it)).collect();
        let mut hidden = BTreeSet::new();
        for (class, field) in layouts
            .iter()
            .flat_map(|(class, it)| it.fields.iter().map(move |field| (*class, field)))
        {
            let name = field.name.trim_start_matches("super.");
            if is_hidden(&field.owner, name) || is_hidden(class, name) {
                hidden.insert([class, &field.name]);
            }
        }
        let statics = job.graph.state.statics.iter().filter(|it| is_hidden(&it.class, &it.field));
        hidden.extend(statics.map(|it| [&*it.class, &*it.field]));
        let (state, secrets) =
            redact(job.graph.state.clone(), &|class, field| hidden.contains(&[class, field]));
        (failure.message, failure.stack) =
            (secrets.hide_in(&failure.message), secrets.hide_in(&failure.stack));

        let mut sent = lock(&SENT);
        let is_wanted =
            is_whole && self.settings.save_state && self.replay.is_none() && sent.len() < MOST_SENT;
        (is_wanted && sent.insert(failure.cause.clone())).then(|| {
            let path = self.jvmti.property("java.class.path").unwrap_or_default();
            let folder = std::env::current_dir().unwrap_or_default();
            let class_path =
                path.split(':').map(|it| folder.join(it).to_string_lossy().into_owned()).collect();
            Box::new(Saved {
                format: Saved::FORMAT,
                binding: job.test.binding.clone(),
                class_path,
                state,
            })
        })
    }

    /// Adds what cannot change, and so was left out of the pause.
    fn describe(&self, jni: Jni, graph: &mut Graph) -> Option<()> {
        for (position, (object, kind)) in
            graph.state.objects.iter_mut().zip(&graph.kinds).enumerate()
        {
            let original = jni.element(self.ready().gates.originals.get(), position);
            match &mut object.body {
                _ if original.is_null() => {}
                Body::Text(text) => *text = jni.text(original)?,
                Body::Shared(()) => {
                    let name = jni.call(self.ready().helpers.name_of, &[original.into()]);
                    object.body =
                        name.and_then(|it| jni.text(it)).map_or(Body::Shared(()), Body::Text);
                }
                Body::Type(name) => *name = self.jvmti.java_name(original)?,
                _ => object.recipe = kind.layout.and_then(|it| jni.in_frame(|| self.recipe(it))?),
            }
            jni.release(original);
        }
        Some(())
    }

    fn recipe(&self, layout: &Layout) -> Option<Box<Recipe>> {
        let (class, is_proxy) = (
            layout.class.get(),
            layout.classes.get(1).is_some_and(|it| it == "java.lang.reflect.Proxy"),
        );
        (is_proxy || layout.name.contains("$$Lambda")).then_some(())?;
        let interfaces = self
            .jvmti
            .interfaces(class)
            .into_iter()
            .filter_map(|it| self.jvmti.java_name(it))
            .collect();
        let target =
            if is_proxy { None } else { Some(lambda_target(&self.jvmti.constant_pool(class)?)?) };
        Some(Box::new(Recipe { interfaces, target }))
    }
}

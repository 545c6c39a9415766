//! The native methods of `Agent.java` and `Gradle.java`.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use jni_simple::{jint, jobject};
use pawmark_core::injection::JVM_VARIABLE;
use pawmark_core::question::Question;
use rustc_hash::FxHashMap;

use crate::agent::lock;
use crate::embedded::ADAPTERS;
use crate::guard::Guarded;
use crate::jni::{Jni, Native};
use crate::scopes::{Outcome, Step};
use crate::{Agent, gradle, launch};

/// What `Probes.java` passes in place of a keeper.
const NO_KEEPER: jint = -1;
const CONTENDED: jint = -2;

#[rustfmt::skip]
pub fn of(class: &str) -> Vec<Native> {
    type Code = *const c_void;
    match class {
        gradle::HELPERS => vec![(c"adjust", c"([Ljava/lang/String;)[Ljava/lang/String;", adjust as Code)],
        "java/pawmark/Agent" => vec![
            (c"adapterClass", c"(Ljava/lang/String;)[B", adapter_class as Code),
            (c"ask", c"([Ljava/lang/String;[I)[I", ask as Code),
            (c"begin", c"(Ljava/lang/String;Ljava/lang/String;Z)V", begin as Code),
            (c"callers", c"(I)[Ljava/lang/String;", callers as Code),
            (c"describe", c"([Ljava/lang/String;[Ljava/lang/String;)V", describe as Code),
            (c"drain", c"([BI)V", drain as Code),
            (c"end", c"(Ljava/lang/String;IZ)V", end as Code),
            (c"field", c"(Ljava/lang/Object;Ljava/lang/Class;Ljava/lang/String;)Ljava/lang/String;", field as Code),
            (c"finish", c"()V", finish as Code),
            (c"giveUp", c"(Ljava/lang/String;)V", give_up as Code),
            (c"isBusy", c"()Z", is_busy as Code),
            (c"isCalledByProject", c"()Z", is_called_by_project as Code),
            (c"say", c"(Ljava/lang/String;[Ljava/lang/String;)V", say as Code),
        ],
        _ => Vec::new(),
    }
}

extern "system" fn adjust(jni: Jni, _: jobject, arguments: jobject) -> jobject {
    let adjusted =
        |_| jni.strings(&gradle::adjust(jni.texts(arguments), &std::env::var(JVM_VARIABLE).ok()?));
    Agent::guarded(None, adjusted).unwrap_or(arguments)
}

extern "system" fn adapter_class(jni: Jni, _: jobject, name: jobject) -> jobject {
    let bytes = |_| {
        let name = jni.text(name)?.replace('.', "/");
        jni.bytes(ADAPTERS.iter().find(|(known, _)| *known == name)?.1)
    };
    Agent::guarded(None, bytes).unwrap_or(null_mut())
}

extern "system" fn describe(jni: Jni, _: jobject, urls: jobject, properties: jobject) {
    Agent::guarded((), |agent| {
        let _ = agent.question.set(launch::describe(
            agent,
            jni,
            &jni.texts(urls),
            &jni.texts(properties),
        ));
        agent.mark_threads();
    });
}

extern "system" fn ask(jni: Jni, _: jobject, tests: jobject, sets: jobject) -> jobject {
    let fates = Agent::guarded(None, |agent| {
        // Discovery is the start-up's.
        agent.take(jni, vec![Step::Report]);
        lock(&agent.overlap).start();
        let mut together: FxHashMap<jint, Vec<usize>> = FxHashMap::default();
        for (position, set) in
            jni.numbers(sets).into_iter().enumerate().filter(|(_, set)| *set != 0)
        {
            together.entry(set).or_default().push(position);
        }
        let has_failed = agent.has_failed.load(Ordering::Relaxed);
        let tests = jni.texts(tests);
        let question = Question {
            nests: Some(nests(&tests)),
            tests,
            together: together.into_values().collect(),
            all: has_failed.then(|| "its JVM could not be followed".into()),
            ..agent.question.get()?.clone()
        };
        let answer = agent.channel.ask(&question).filter(|answer| answer.recording)?;
        // As `Agent.java` reads them.
        let mut fates = vec![0; question.tests.len()];
        answer.order.into_iter().zip(1..).for_each(|(position, rank)| fates[position] = rank);
        answer.skip.into_iter().for_each(|position| fates[position] = -1);
        answer.left_out.into_iter().for_each(|position| fates[position] = -2);
        jni.integers(&fates)
    });
    fates.unwrap_or(null_mut())
}

/// The tests of each class, with those of the classes in it.
fn nests(tests: &[String]) -> Vec<Vec<usize>> {
    let mut classes = BTreeMap::<&str, Vec<usize>>::new();
    for (position, test) in tests.iter().enumerate() {
        let class = test.split(['#', ' ']).next().unwrap_or(test);
        for end in class.match_indices('$').map(|(end, _)| end).chain([class.len()]) {
            classes.entry(&class[..end]).or_default().push(position);
        }
    }
    classes.into_values().collect()
}

extern "system" fn begin(jni: Jni, _: jobject, name: jobject, parent: jobject, is_test: bool) {
    Agent::guarded((), |agent| {
        let (name, parent) = (jni.text(name).unwrap_or_default(), jni.text(parent));
        let missed = lock(&agent.overlap).missed();
        let steps = lock(&agent.scopes).begin(&name, parent.as_deref(), is_test);
        agent.take(jni, steps);
        if !missed.is_empty() {
            agent.channel.note_numbers(&["hits"], &missed);
        }
        if is_test && agent.has_probes {
            agent.note_running_methods(jni);
        }
    });
}

extern "system" fn end(jni: Jni, _: jobject, name: jobject, outcome: jint, is_test: bool) {
    Agent::guarded((), |agent| {
        let outcome =
            [Outcome::Passed, Outcome::Skipped, Outcome::Failed, Outcome::Paused][outcome as usize];
        let name = jni.text(name).unwrap_or_default();
        let steps = lock(&agent.scopes).end(&name, outcome, is_test);
        agent.take(jni, steps);
    });
}

extern "system" fn finish(jni: Jni, _: jobject) {
    Agent::guarded((), |agent| agent.take(jni, vec![Step::Report]));
}

extern "system" fn drain(jni: Jni, _: jobject, array: jobject, keeper: jint) {
    Agent::guarded((), |agent| {
        let limit = lock(&agent.registry).next as usize;
        let Some(hits) = jni.take_hits(array, limit) else {
            return agent.give_up("the agent could not read its probes");
        };
        lock(&agent.overlap).add(&hits);
        match keeper {
            CONTENDED => agent.channel.note_numbers(&["contended"], &hits),
            _ if hits.is_empty() => {}
            NO_KEEPER => agent.channel.note_numbers(&["hits"], &hits),
            _ => agent.channel.note_numbers(&["kept", &keeper.to_string()], &hits),
        }
    });
}

extern "system" fn say(jni: Jni, _: jobject, verb: jobject, names: jobject) {
    Agent::guarded((), |agent| {
        let (verb, mut names) = (jni.text(verb).unwrap_or_default(), jni.texts(names));
        match verb.as_str() {
            "unzips" => return agent.channel.send(&[&verb, &names[0]]),
            "property" => names = names.iter().filter_map(|name| launch::setting(name)).collect(),
            // A library's class counts whole as soon as it is sought.
            "inflated" => {
                let own = &lock(&agent.registry).own;
                let plain =
                    |name: &str| name.rsplit_once('.').map_or(String::new(), |it| it.0.into());
                names.retain(|name| own.contains(&plain(name)));
            }
            _ => {}
        }
        names.iter().for_each(|name| agent.channel.note(&[&verb, name]));
    });
}

extern "system" fn callers(jni: Jni, _: jobject, limit: jint) -> jobject {
    let callers = Agent::guarded(Vec::new(), |agent| {
        let stack = agent.stack(jni, null_mut(), limit as usize);
        stack.iter().map(|frame| format!("{}.{}", frame.class, frame.name)).collect()
    });
    jni.strings(&callers).unwrap_or(null_mut())
}

extern "system" fn field(
    jni: Jni,
    _: jobject,
    object: jobject,
    owner: jobject,
    name: jobject,
) -> jobject {
    Agent::guarded(None, |_| jni.string_field(object, owner, &jni.text(name)?))
        .unwrap_or(null_mut())
}

extern "system" fn give_up(jni: Jni, _: jobject, why: jobject) {
    Agent::guarded((), |agent| agent.give_up(&jni.text(why).unwrap_or_default()));
}

extern "system" fn is_busy(_: Jni, _: jobject) -> bool {
    Agent::guarded(true, |agent| lock(&agent.scopes).is_busy())
}

extern "system" fn is_called_by_project(jni: Jni, _: jobject) -> bool {
    Agent::guarded(true, |agent| agent.is_called_by_project(jni))
}

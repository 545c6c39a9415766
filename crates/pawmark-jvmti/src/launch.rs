//! How the JVM was started, without filters, reporting options and random names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use pawmark_core::injection::{AGENT_FILE, Injection};
use pawmark_core::properties::{self, label};
use pawmark_core::question::{Question, Values};
use pawmark_core::text;
use percent_encoding::percent_decode_str;

use crate::agent::Agent;
use crate::jni::Jni;
use crate::surefire;

/// These choose tests or shape reports, or differ in every run.
#[rustfmt::skip]
const IDLE: &[&str] = &[
    "test", "it.test", "groups", "excludedGroups", "failIfNoTests", "trimStackTrace", "style.color",
    "maven.test.failure.ignore", "maven.test.redirectTestOutputToFile", "surefire.*", "failsafe.*",
    "org.gradle.test.worker", "org.gradle.internal.*", "sun.java.command",
];

/// The JDK reads its own properties unseen, so every test depends on them.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "user.*", "file.*", "os.*", "path.*", "line.*",
    "native.*", "std*.encoding", "http.*", "https.*", "ftp.*", "socks*", "networkaddress.*", "awt.*",
    "swing.*", "impl.*", "policy.*", "jsse.*", "org.xml.*", "org.w3c.*",
];

/// Of those, these only tell what the JVM found.
const INFORMING: &[&str] = &[
    "java.class.path",
    "jdk.module.path",
    "jdk.module.patch.*",
    "java.vm.compressedOopsMode",
    "os.version",
];

/// The name under which a property is a setting, if it is one.
pub fn setting(property: &str) -> Option<String> {
    match property {
        // As in `SystemProperties.java`.
        "*" => Some(properties::ALL.into()),
        "?" => Some(properties::NAMES.into()),
        _ => (!is_fact(property) && !text::matches_any(IDLE, property)).then(|| label(property)),
    }
}

fn is_fact(property: &str) -> bool {
    let is_among = |patterns: &[&str]| text::matches_any(patterns, property);
    is_among(STEERING) && !is_among(INFORMING) && !is_among(IDLE)
}

pub fn from_url(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into()
}

/// Returns the variables that are left. No Java code has read them yet.
pub fn hide_injection() -> Values {
    let injection = Injection::find(|name| Some(std::env::var_os(name)?.as_bytes().into()));
    let mut left = Values::new();
    for (name, value) in std::env::vars_os() {
        let original = injection.original(name.as_bytes(), value.as_bytes());
        // SAFETY: only the launcher's first thread runs beside this one, and it waits.
        unsafe {
            match original.as_deref().map(OsStr::from_bytes) {
                None => std::env::remove_var(&name),
                Some(original) if original != value => std::env::set_var(&name, original),
                Some(_) => {}
            }
        }
        left.extend(original.map(|it| (text::from_bytes(name.as_bytes()), text::from_bytes(&it))));
    }
    left
}

/// `properties` has each name before its value.
pub fn describe(agent: &Agent, jni: Jni, urls: &[String], properties: &[String]) -> Question {
    let mut question = Question {
        token: agent.token.clone(),
        variables: agent.variables.clone(),
        ..Question::default()
    };
    for [name, value] in properties.as_chunks().0 {
        question.facts.extend(is_fact(name).then(|| (label(name), value.clone())));
        question.settings.extend(setting(name).map(|setting| (setting, value.clone())));
    }

    let mut arguments = arguments(jni);
    let patch =
        |it: &String| Some(it.strip_prefix("--patch-module=")?.split_once('=')?.1.to_owned());
    let paths = ["jdk.module.path", "java.class.path"].map(|name| agent.jvmti.property(name));
    let paths =
        arguments.iter().filter_map(patch).chain(paths.into_iter().flatten()).collect::<Vec<_>>();
    let entries = paths.iter().flat_map(|path| path.split(':')).filter(|entry| !entry.is_empty());
    let folder = std::env::current_dir().unwrap_or_default();
    let absolute = |entry: String| folder.join(Path::new(&entry)).to_string_lossy().into_owned();
    let entries = entries.map(String::from).chain(urls.iter().map(|url| from_url(url)));
    question.class_path = entries.map(absolute).collect();

    question.facts.extend(surefire::facts(&command_line()));
    // As in `init.gradle`.
    let options = arguments.iter().find_map(|it| it.split_once(AGENT_FILE)?.1.strip_prefix('='));
    question.facts.extend(options.map(|it| ("the options of TestNG".into(), it.into())));
    arguments.retain(|it| {
        !it.starts_with("-D") && !it.starts_with("--module-path") && !it.contains(AGENT_FILE)
    });
    question.facts.insert("the JVM's arguments".into(), serde_json::json!(arguments).to_string());
    question
}

/// With those from files and from variables. JDK 8 only has its command line to tell.
fn arguments(jni: Jni) -> Vec<String> {
    let known = jni.find("jdk/internal/misc/VM", "getRuntimeArguments", "()[Ljava/lang/String;");
    if let Some(arguments) = known.and_then(|method| jni.call(method, &[])) {
        return jni.texts(arguments);
    }
    command_line().into_iter().filter(|word| word.starts_with('-')).collect()
}

fn command_line() -> Vec<String> {
    let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    line.split(|byte| *byte == 0).map(text::from_bytes).collect()
}

//! Keeps a Gradle build inside the traced processes, and gives it Pawmark's init script.

use pawmark_classfile::{Call, Hook};

pub const HELPERS: &str = "java/pawmark/Gradle";

/// The wrapper calls it too.
pub const MAIN: Hook = Hook {
    class: "org/gradle/launcher/GradleMain",
    method: "main(",
    calls: &[Call::Replace("launches", &[0], "[Ljava/lang/String;")],
};

/// These are about daemons themselves, and run no build.
const ABOUT_DAEMONS: [&str; 3] = ["--foreground", "--status", "--stop"];

/// A daemon that is already running would do the work unseen.
pub fn adjust(mut arguments: Vec<String>, folder: &str) -> Vec<String> {
    if arguments.iter().any(|argument| ABOUT_DAEMONS.contains(&argument.as_str())) {
        return arguments;
    }
    arguments.retain(|argument| !matches!(argument.as_str(), "--daemon" | "--no-daemon"));
    let script = format!("--init-script={folder}/init.gradle");
    let own = ["--no-daemon", &script, "-Pkotlin.compiler.execution.strategy=in-process"];
    own.into_iter().map(String::from).chain(arguments).collect()
}

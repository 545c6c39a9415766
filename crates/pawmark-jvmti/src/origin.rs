//! Which classes are the project's own, and so get probes.

use std::path::Path;

/// These have hooks, or work on the classes of others.
#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "io/opentelemetry/javaagent/", "junit/", "net/bytebuddy/", "org/apache/maven/surefire/",
    "org/gradle/", "org/jacoco/", "org/junit/", "org/mockito/", "org/testng/",
];

pub fn is_framework(class: &str) -> bool {
    ["junit/", "org/junit/", "org/testng/"].iter().any(|package| class.starts_with(package))
}

pub fn is_tool(class: &str) -> bool {
    TOOLS.iter().any(|package| class.starts_with(package))
}

/// Any folder is, and so is a snapshot, and a jar in the project that no build tool downloaded.
pub fn is_own(location: &str, root: &str) -> bool {
    let path = Path::new(location);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Maven keeps it in `artifact/version/`, and Gradle in `artifact/version/hash/`.
    let above: Vec<_> = path.iter().rev().skip(1).take(3).map(|it| it.to_string_lossy()).collect();
    let is_downloaded =
        above.windows(2).any(|it| name.starts_with(&format!("{}-{}", it[1], it[0])));
    let is_gradles = location.contains("/.gradle/");
    location.ends_with('/')
        || name.contains("-SNAPSHOT")
        || path.starts_with(root) && !is_downloaded && !is_gradles
}

#[cfg(test)]
mod tests {
    #[test]
    fn downloaded_jars_are_libraries_wherever_they_lie() {
        for (location, is_own) in [
            ("/elsewhere/classes/", true),
            ("/shop/core/target/core-1.0.jar", true),
            ("/home/.m2/repository/shop/core/1-SNAPSHOT/core-1-SNAPSHOT.jar", true),
            ("/shop/.m2/repository/com/google/guava/guava/33.0/guava-33.0.jar", false),
            ("/shop/cache/com.google.guava/guava/33.0/0a1b/guava-33.0.jar", false),
            ("/shopping/lib/tax.jar", false),
        ] {
            assert_eq!(super::is_own(location, "/shop"), is_own, "{location}");
        }
    }
}

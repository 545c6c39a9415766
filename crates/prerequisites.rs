//! Names all missing build tools at once. It is the core's build script because that runs first,
//! before a library fails in its own words.

use std::process::{Command, Stdio};
use std::{env, process};

/// Each with the variable that may name another, and Debian's package.
const PROGRAMS: [(&str, &str, &str); 5] = [
    ("cc", "CC", "build-essential"),
    ("make", "MAKE", "make"),
    ("pkg-config", "PKG_CONFIG", "pkg-config"),
    ("clang", "CLANG", "clang"),
    ("javac", "JAVAC", "default-jdk-headless"),
];

const HEADERS: [(&str, &str); 2] = [("libelf.h", "libelf-dev"), ("zlib.h", "zlib1g-dev")];

fn main() {
    println!("cargo::rerun-if-changed=../prerequisites.rs");
    let is_native = env::var("HOST") == env::var("TARGET");
    if !is_native || !cfg!(target_os = "linux") {
        return;
    }
    let programs = PROGRAMS.iter().filter(|(name, variable, _)| !has_program(name, variable));
    let mut missing: Vec<_> = programs.map(|(name, _, package)| (*name, *package)).collect();
    missing.extend(HEADERS.iter().filter(|(header, _)| !has_header(header)));
    if has_old_jdk() {
        missing.push(("JDK 11 or later", "default-jdk-headless"));
    }
    if !missing.is_empty() {
        let (names, packages): (Vec<&str>, Vec<&str>) = missing.into_iter().unzip();
        eprintln!("Building Pawmark needs what is missing here: {}.", names.join(", "));
        eprintln!("On Debian or Ubuntu: sudo apt-get install {}", packages.join(" "));
        process::exit(1);
    }
}

fn has_program(name: &str, variable: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::var_os(variable).is_some() || env::split_paths(&path).any(|it| it.join(name).is_file())
}

fn has_old_jdk() -> bool {
    let javac = env::var_os("JAVAC").unwrap_or("javac".into());
    let said =
        Command::new(javac).arg("-version").output().map(|it| [it.stdout, it.stderr].concat());
    let said = String::from_utf8(said.unwrap_or_default()).unwrap_or_default();
    let major =
        said.split_once("javac ").and_then(|(_, version)| version.split(['.', '-', '\n']).next());
    major.and_then(|it| it.parse::<u32>().ok()).is_some_and(|major| major < 11)
}

/// Where variables steer the compiler, only the build itself can tell.
fn has_header(header: &str) -> bool {
    let mut compiler = Command::new("cc");
    compiler.args(["-E", "-include", header, "-x", "c", "/dev/null"]);
    ["CC", "CFLAGS", "PKG_CONFIG_PATH"].iter().any(|it| env::var_os(it).is_some())
        || compiler
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|it| it.success())
}

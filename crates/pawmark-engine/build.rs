//! Builds the JVM's agent, a shared library that the binary embeds. Cargo cannot yet depend on one.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const SOURCES: [&str; 5] = [
    "../pawmark-jvmti",
    "../pawmark-classfile/src",
    "../pawmark-core/src",
    "../../adapters/jvm",
    "../../Cargo.lock",
];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    // Above `PROFILE/build/CRATE/out`, so that all profiles share one build.
    let folder = out.ancestors().nth(4).unwrap_or(&out).join("agent");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--locked", "--package", "pawmark-jvmti", "--profile", "agent"])
        .args(["--target", &target, "--target-dir"])
        .arg(&folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "the JVM's agent could not be built");
    let library = folder.join(target).join("agent/libpawmark_jvmti.so");
    std::fs::copy(library, out.join("agent.so")).expect("the agent was built");
}

//! Builds the shared libraries that the binary embeds. Cargo cannot yet depend on one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const CTEST_HOOK: &str = "src/shims/ctest/hook.c";

const AGENT_SOURCES: [&str; 5] = [
    "../pawmark-jvmti",
    "../pawmark-classfile/src",
    "../pawmark-core/src",
    "../../adapters/jvm",
    "../../Cargo.lock",
];

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    build_jvm_agent(&out);
    build_ctest_hook(&out);
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn build_ctest_hook(out: &Path) {
    println!("cargo::rerun-if-changed={CTEST_HOOK}");
    let compiler = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let status = Command::new(&compiler)
        .args(["-shared", "-fPIC", "-O2", "-s", "-Wall", "-Wl,-z,now", CTEST_HOOK, "-ldl", "-o"])
        .arg(out.join("ctest-hook.so"))
        .status()
        .unwrap_or_else(|error| panic!("cannot run {compiler}: {error}. Install a C compiler."));
    assert!(status.success(), "{compiler} could not compile the hook for CTest");
}

fn build_jvm_agent(out: &Path) {
    AGENT_SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let target = variable("TARGET");
    // Above `PROFILE/build/CRATE/out`, so that all profiles share one build.
    let folder = out.ancestors().nth(4).unwrap_or(out).join("agent");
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

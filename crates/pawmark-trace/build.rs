//! Compiles the eBPF probes, and has the linker prefer static copies of libbpf's dependencies.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo:rerun-if-changed=bpf");
    println!("cargo:rerun-if-env-changed=CLANG");
    if variable("CARGO_CFG_TARGET_OS") == "linux" {
        let out = PathBuf::from(variable("OUT_DIR"));
        compile_probes(&out);
        prefer_static_libraries(&out);
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn compile_probes(out: &Path) {
    let architecture = match variable("CARGO_CFG_TARGET_ARCH").as_str() {
        "x86_64" => "x86",
        "aarch64" => "arm64",
        other => panic!("Pawmark has syscall tables for x86-64 and arm64, but not for {other}"),
    };
    let clang = env::var("CLANG").unwrap_or_else(|_| "clang".into());
    let status = Command::new(&clang)
        .args(["-target", "bpfel", "-mcpu=v3", "-O2", "-g", "-Wall", "-fdebug-compilation-dir=."])
        .arg(format!("-D__TARGET_ARCH_{architecture}"))
        .args(["-isystem", &variable("DEP_BPF_INCLUDE")])
        .arg(format!("-fdebug-prefix-map={}=.", variable("DEP_BPF_INCLUDE")))
        .args(["-c", "bpf/probes.bpf.c", "-o"])
        .arg(out.join("probes.bpf.o"))
        .status()
        .unwrap_or_else(|error| panic!("cannot run {clang}: {error}. Install clang or set CLANG."));
    assert!(status.success(), "{clang} could not compile the eBPF probes");
}

/// libbpf-sys asks for `-lelf -lz`. Linker scripts of those names, early in the search path, answer
/// with the system's archives. Its own `static` feature would need that path from the user.
fn prefer_static_libraries(out: &Path) {
    let (Some(elf), Some(zlib)) = (archive("elf"), archive("z")) else {
        println!("cargo:warning=no libelf.a or libz.a: the binary will need the shared libraries");
        return;
    };
    // Newer builds of libelf need the last two.
    let archives = [Some(elf), Some(zlib), archive("zstd"), archive("eu")];
    let quoted: Vec<String> = archives.iter().flatten().map(|path| format!("\"{path}\"")).collect();
    for name in ["libelf.so", "libz.so"] {
        fs::write(out.join(name), format!("GROUP({})\n", quoted.join(" ")))
            .expect("the build folder is writable");
    }
    println!("cargo:rustc-link-search=native={}", out.display());
}

fn archive(name: &str) -> Option<String> {
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let output = Command::new(linker).arg(format!("-print-file-name=lib{name}.a")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    Path::new(&path).is_absolute().then_some(path)
}

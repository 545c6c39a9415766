//! The build script of the crates that divide source. It names their version, so that nothing cached by another is used.

use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut files: Vec<PathBuf> =
        fs::read_dir("src")?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.extend(["Cargo.toml", "../pawmark-core/src/code.rs"].map(PathBuf::from));
    files.sort();
    let mut hasher = blake3::Hasher::new();
    println!("cargo::rerun-if-changed=src");
    for file in files {
        println!("cargo::rerun-if-changed={}", file.display());
        hasher.update(&fs::read(file)?);
    }
    println!("cargo::rustc-env=ANALYSIS_VERSION={}", &hasher.finalize().to_hex()[..16]);
    Ok(())
}

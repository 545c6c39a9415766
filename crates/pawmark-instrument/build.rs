//! Compiles the runtime for apps and the annotations of in-vivo tests, and lists their classes for embedding.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=JAVAC");
    embed("../../adapters/jvm/android", "pawmark/android", "runtime.rs")?;
    embed("../../adapters/jvm/api", "pawmark/invivo", "annotations.rs")
}

fn embed(sources: &str, package: &str, list: &str) -> io::Result<()> {
    println!("cargo::rerun-if-changed={sources}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let classes = out.join(list).with_extension("classes");
    if classes.exists() {
        fs::remove_dir_all(&classes)?;
    }
    let javac = env::var("JAVAC").unwrap_or_else(|_| "javac".into());
    let status = Command::new(&javac)
        .args(["--release", "8", "-Xlint:all,-options", "-encoding", "UTF-8"])
        .args(["-d".as_ref(), classes.as_os_str()])
        .args(files(&Path::new(sources).join(package))?)
        .status()
        .unwrap_or_else(|error| {
            panic!("cannot run {javac}: {error}. Install JDK 11 or later, or set JAVAC.")
        });
    assert!(status.success(), "{javac} could not compile {package}");

    let mut table = String::from("&[\n");
    for file in files(&classes.join(package))?.iter().filter(|it| !it.ends_with("Table.class")) {
        let name = file.file_name().unwrap_or_default().display();
        table += &format!("(\"{package}/{name}\", include_bytes!({file:?})),\n");
    }
    fs::write(out.join(list), table + "]")
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

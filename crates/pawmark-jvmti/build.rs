//! Compiles the agent's Java helpers, and lists their classes for embedding.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SOURCES: &str = "../../adapters/jvm";

/// A JVM is given only the helpers of its mode.
const TABLES: [(&str, &str); 4] = [
    ("HELPERS", "java/pawmark"),
    ("ADAPTERS", "pawmark"),
    ("SERVICE_HELPERS", "java/pawmark/service"),
    ("INVIVO_HELPERS", "java/pawmark/invivo"),
];

fn main() -> io::Result<()> {
    for folder in ["agent", "frameworks", "invivo", "service", "stubs"] {
        println!("cargo::rerun-if-changed={SOURCES}/{folder}");
    }
    println!("cargo::rerun-if-env-changed=JAVAC");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let (classes, sources) = (out.join("classes"), Path::new(SOURCES));
    if classes.exists() {
        fs::remove_dir_all(&classes)?;
    }
    fs::create_dir_all(&classes)?;
    let javac = env::var("JAVAC").unwrap_or_else(|_| "javac".into());
    let status = Command::new(&javac)
        .args([
            "--release",
            "8",
            "-Xlint:all,-options,-serial",
            "-implicit:none",
            "-encoding",
            "UTF-8",
        ])
        .args(["-sourcepath".as_ref(), sources.join("stubs").as_os_str()])
        .args(["-d".as_ref(), classes.as_os_str()])
        .args(files(&sources.join("agent/java/pawmark"))?)
        .args(files(&sources.join("frameworks/pawmark"))?)
        .args(files(&sources.join("service/java/pawmark/service"))?)
        .args(files(&sources.join("invivo/java/pawmark/invivo"))?)
        .status()
        .unwrap_or_else(|error| {
            panic!("cannot run {javac}: {error}. Install JDK 11 or later, or set JAVAC.")
        });
    assert!(status.success(), "{javac} could not compile the agent's helpers");

    let mut tables = String::new();
    for (table, package) in TABLES {
        tables += &format!("pub const {table}: &[(&str, &[u8])] = &[\n");
        for file in files(&classes.join(package))? {
            let name = file.file_stem().unwrap_or_default().display();
            tables += &format!("(\"{package}/{name}\", include_bytes!({file:?})),\n");
        }
        tables += "];\n";
    }
    fs::write(out.join("classes.rs"), tables)
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}

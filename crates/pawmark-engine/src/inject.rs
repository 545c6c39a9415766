//! Puts the adapters on disk, and in the command's environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pawmark_core::digest::Digest;

use crate::invocation::{Environment, Mode};
use crate::project::Project;
use crate::protocol::SOCKET_VARIABLE;

/// Tells `pawmark test` which standard input is the run's own.
pub const STDIN_VARIABLE: &str = "PAWMARK_STDIN";

/// The folder that was put first in `PYTHONPATH`.
const PYTHON_VARIABLE: &str = "PAWMARK_PYTHON";

/// The folder whose code gets probes. Empty when tests are selected by whole files.
const PROBES_VARIABLE: &str = "PAWMARK_PROBES";

/// Not empty when each test is to run in a process of its own.
const ISOLATE_VARIABLE: &str = "PAWMARK_ISOLATE";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../adapters/python/", $name)))),*]
    };
}

const PYTHON_FILES: &[(&str, &str)] = embed![
    "sitecustomize.py",
    "_pawmark/__init__.py",
    "_pawmark/boot.py",
    "_pawmark/channel.py",
    "_pawmark/collection.py",
    "_pawmark/compiler.py",
    "_pawmark/custody.py",
    "_pawmark/imports.py",
    "_pawmark/isolation.py",
    "_pawmark/launch.py",
    "_pawmark/loading.py",
    "_pawmark/modules.py",
    "_pawmark/plugin.py",
    "_pawmark/probes.py",
    "_pawmark/raising.py",
    "_pawmark/recorder.py",
    "_pawmark/searches.py",
    "_pawmark/values.py",
    "_pawmark/variables.py",
    "_pawmark/weaving.py",
];

/// Returns the folder of the Python adapter. It is named after its content, so it is written once.
pub fn extract(project: &Project) -> io::Result<PathBuf> {
    extract_into(&project.cache_folder()).or_else(|_| extract_into(&project.records_folder()))
}

fn extract_into(parent: &Path) -> io::Result<PathBuf> {
    if parent.as_os_str().as_bytes().contains(&b':') {
        return Err(io::Error::other("PYTHONPATH cannot hold a folder with a colon in its path"));
    }
    // Probed bytecode is cached in this folder, and follows from the analysis too.
    let parts = PYTHON_FILES.iter().flat_map(|(name, text)| [name, text]);
    let digest = Digest::of_parts(parts.chain([&pawmark_python::VERSION]));
    let folder = parent.join(format!("python-{digest}"));
    for (name, text) in PYTHON_FILES {
        // Cleaners delete single files from caches.
        let path = folder.join(name);
        if !fs::metadata(&path).is_ok_and(|found| found.len() == text.len() as u64) {
            let holder = path.parent().unwrap_or(&folder);
            fs::create_dir_all(holder)?;
            let draft = holder.join(format!(".{}", crate::protocol::unique_token()));
            fs::write(&draft, text)?;
            fs::rename(draft, path)?;
        }
    }
    Ok(folder)
}

pub fn expose(environment: &mut Environment, socket: &str, python: Option<&Path>) {
    environment.set(SOCKET_VARIABLE, socket);
    environment.set(STDIN_VARIABLE, stdin_identity());
    if let Some(python) = python {
        let mut path = OsString::from(python);
        // An empty entry would put the current folder on the path.
        if let Some(rest) = environment.get("PYTHONPATH").filter(|rest| !rest.is_empty()) {
            path.extend([OsStr::new(":"), rest]);
        }
        environment.set("PYTHONPATH", path);
        environment.set(PYTHON_VARIABLE, python);
    }
}

pub fn expose_mode(environment: &mut Environment, mode: Mode, root: &Path) {
    environment.set(PROBES_VARIABLE, if mode.whole_files { Path::new("") } else { root });
    environment.set(ISOLATE_VARIABLE, if mode.isolate { "1" } else { "" });
}

/// Takes out what [`expose`] put in.
pub fn hide(environment: &mut Environment) {
    if let (Some(ours), Some(path)) =
        (environment.get(PYTHON_VARIABLE), environment.get("PYTHONPATH"))
    {
        let entries = path.as_bytes().split(|byte| *byte == b':');
        let rest =
            entries.filter(|entry| *entry != ours.as_bytes()).collect::<Vec<_>>().join(&b':');
        if rest.is_empty() {
            environment.remove("PYTHONPATH");
        } else {
            environment.set("PYTHONPATH", OsStr::from_bytes(&rest));
        }
    }
    for name in
        [SOCKET_VARIABLE, STDIN_VARIABLE, PYTHON_VARIABLE, PROBES_VARIABLE, ISOLATE_VARIABLE]
    {
        environment.remove(name);
    }
}

pub fn stdin_identity() -> String {
    let status = rustix::fs::fstat(io::stdin());
    status.map(|status| format!("{}:{}", status.st_dev, status.st_ino)).unwrap_or_default()
}

//! Folders, programs and users for a case.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

use libtest_mimic::{Completion, Trial};
use pawmark_trace::TracerKind;
use tempfile::TempDir;

use super::driver;

pub const NOBODY: u32 = 65534;
/// As in `programs/common.h`.
const UNSUPPORTED: i32 = 77;

static SHARED_FOLDER: OnceLock<TempDir> = OnceLock::new();

/// Why this machine cannot run a case.
pub struct CannotRun(pub String);

pub type Verdict = Result<(), CannotRun>;

pub fn trial(name: String, case: impl FnOnce() -> Verdict + Send + 'static) -> Trial {
    Trial::ignorable_test(name, || match case() {
        Ok(()) => Ok(Completion::Completed),
        Err(CannotRun(why)) if std::env::var_os("CI").is_some() => Err(why.into()),
        Err(CannotRun(why)) => Ok(Completion::ignored_with(format!("NOT RUN: {why}"))),
    })
}

pub fn need_root() -> Verdict {
    let is_root = nix::unistd::geteuid().is_root();
    if is_root { Ok(()) } else { Err(CannotRun("this case needs root".into())) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    Ebpf,
    Ptrace,
    UnprivilegedPtrace,
}

impl Setup {
    pub const ALL: [Setup; 3] = [Setup::Ebpf, Setup::Ptrace, Setup::UnprivilegedPtrace];
}

/// Holds a driver that every user may run.
fn shared_folder() -> &'static Path {
    let folder = SHARED_FOLDER.get_or_init(|| {
        let folder = open_folder(Path::new("/tmp"));
        copy_program(&std::env::current_exe().unwrap(), &folder.path().join("driver"));
        folder
    });
    folder.path()
}

pub fn remove_shared_folder() {
    if let Some(folder) = SHARED_FOLDER.get() {
        fs::remove_dir_all(folder).unwrap();
    }
}

fn open_folder(parent: &Path) -> TempDir {
    let folder = tempfile::Builder::new().prefix("pawmark-").suffix("-case").tempdir_in(parent);
    let folder = folder.unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    folder
}

/// In a process of its own, since a fork elsewhere could keep the copy open and so unrunnable.
pub fn copy_program(from: &Path, to: &Path) {
    assert!(Command::new("install").arg(from).arg(to).status().unwrap().success());
}

pub fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/conformance/programs/{name}.c"))
}

pub struct Run {
    pub output: Output,
    /// With the working folder shown as `~`.
    pub events: Vec<String>,
}

impl Run {
    pub fn succeeded(self) -> Self {
        let errors = String::from_utf8_lossy(&self.output.stderr);
        assert!(self.output.status.success(), "{}: {errors}", self.output.status);
        self
    }

    pub fn count(&self, event: &str) -> usize {
        self.events.iter().filter(|line| *line == event).count()
    }
}

pub struct Stage {
    root: TempDir,
    pub work: PathBuf,
    pub driver: PathBuf,
}

impl Stage {
    pub fn new() -> Self {
        let root = open_folder(shared_folder());
        for name in ["work", "out"] {
            fs::create_dir(root.path().join(name)).unwrap();
            fs::set_permissions(root.path().join(name), Permissions::from_mode(0o777)).unwrap();
        }
        let work = root.path().join("work").canonicalize().unwrap();
        Stage { root, work, driver: shared_folder().join("driver") }
    }

    /// A path beside the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.work.with_file_name(name)
    }

    pub fn events_file(&self) -> PathBuf {
        self.root.path().join("out/events")
    }

    pub fn compile(&self, name: &str) -> PathBuf {
        let program = self.path(name);
        let mut compiler = Command::new("cc");
        compiler.args(["-pthread", "-Wno-unused-result", "-o"]).arg(&program).arg(source_of(name));
        assert!(compiler.status().expect("a C compiler is installed").success());
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
        program
    }

    /// A command in the working folder, with a few bytes waiting on its standard input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (input, mut feeder) = io::pipe().unwrap();
        feeder.write_all(b"input").unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.work).env_clear().env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
        command.stdin(input);
        command
    }

    pub fn traced(&self, setup: Setup, words: &[impl AsRef<OsStr>]) -> Command {
        let kind = if setup == Setup::Ebpf { TracerKind::Ebpf } else { TracerKind::Ptrace };
        let mut command = self.command(&self.driver);
        command.args([driver::FLAG, &format!("{kind:?}")]).arg(self.events_file()).args(words);
        if setup == Setup::UnprivilegedPtrace && need_root().is_ok() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn run(&self, command: &mut Command) -> Result<Run, CannotRun> {
        let output = command.output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        match output.status.code() {
            Some(UNSUPPORTED) => return Err(CannotRun("the kernel lacks what it tests".into())),
            // Probes that the verifier rejects are a failure, whatever the machine.
            Some(driver::TRACER_UNAVAILABLE) if !errors.contains("refused the eBPF probes") => {
                return Err(CannotRun(errors));
            }
            _ => {}
        }
        let events = fs::read_to_string(self.events_file()).unwrap_or_default();
        let events = events.replace(self.work.to_str().unwrap(), "~");
        Ok(Run { output, events: events.lines().map(String::from).collect() })
    }
}

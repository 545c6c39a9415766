//! A checkout of its own, in which commands run at one commit after another.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Error, Result, ensure};
use pawmark_core::input::Key;
use pawmark_core::path::Root;
use pawmark_core::text::printable;
use pawmark_engine::config;
use pawmark_engine::project::Project;
use pawmark_engine::sharing::Sharing;
use pawmark_engine::summary::Summary;
use pawmark_git::{Checkout, FOREIGN_VARIABLES, git, output};
use pawmark_store::Store;
use tempfile::TempDir;

use crate::Options;

const SHOWN_LINES: usize = 15;

pub struct Commit {
    pub id: String,
    pub subject: String,
}

pub struct Ended {
    pub passed: bool,
    pub seconds: f64,
    pub summary: Option<Summary>,
}

pub struct Scratch<'run> {
    project: &'run Project,
    options: &'run Options,
    original: PathBuf,
    checkout: PathBuf,
    logs: PathBuf,
    _temporary: Option<TempDir>,
}

impl<'run> Scratch<'run> {
    /// Also gives the commits, the oldest first, with one more to record on.
    pub fn new(project: &'run Project, options: &'run Options) -> Result<(Self, Vec<Commit>)> {
        let original = Checkout::find(&project.root).with_context(|| {
            format!("replay walks git's history, and {} is in no checkout", project.root.display())
        })?;
        let commits = history(&original, options)?;
        let temporary = options.keep.is_none().then(|| TempDir::with_prefix("pawmark-replay-"));
        let temporary = temporary.transpose().context("cannot make a temporary folder")?;
        let base = temporary.iter().map(TempDir::path).chain(options.keep.as_deref()).next();
        let base = std::path::absolute(base.unwrap_or(Path::new(".")))?;
        ensure!(
            fs::read_dir(&base).map_or(true, |mut entries| entries.next().is_none()),
            "{} is not empty; give --keep a new folder",
            base.display()
        );
        // Some builds go by the name of their folder.
        let name = original.root.file_name().unwrap_or("checkout".as_ref());
        let (checkout, logs) = (base.join("checkout").join(name), base.join("logs"));
        fs::create_dir_all(&logs).with_context(|| format!("cannot make {}", logs.display()))?;
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"];
        output(git(&base).args(clone).args([&original.root, &checkout])).map_err(Error::msg)?;
        let original = original.root;
        Ok((Self { project, options, original, checkout, logs, _temporary: temporary }, commits))
    }

    /// The counterpart of a folder in the user's checkout.
    fn here(&self, folder: &Path) -> PathBuf {
        self.checkout.join(folder.strip_prefix(&self.original).unwrap_or(Path::new("")))
    }

    /// Whether the set-up passed. Untracked files stay, as on a developer's machine.
    pub fn prepare(&self, commit: &Commit) -> Result<bool> {
        let switch = ["checkout", "--quiet", "--force", "--detach", &commit.id];
        output(git(&self.checkout).args(switch)).map_err(Error::msg)?;
        fs::create_dir_all(self.here(&self.project.folder))?;
        let [today, then] = [&self.project.root, &self.here(&self.project.root)]
            .map(|it| it.join(config::FILE_NAME));
        // The commit's own may be a link to a file outside.
        _ = fs::remove_file(&then);
        if let Ok(settings) = fs::read(today) {
            fs::write(then, settings)?;
        }
        let Some(setup) = &self.options.setup else { return Ok(true) };
        Ok(self.run(Command::new("sh").args(["-c", setup]), commit, "setup")?.passed)
    }

    pub fn run_plain(&self, commit: &Commit) -> Result<Ended> {
        let words = &self.options.command;
        self.run(Command::new(&words[0]).args(&words[1..]), commit, "full")
    }

    pub fn run_pawmark(&self, commit: &Commit, step: &str, flags: &[&str]) -> Result<Ended> {
        let mode = self.project.mode(self.options.granularity, false);
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["run", "--json", "--replayed"]).args(mode.flags()).args(flags);
        let ended = self.run(command.arg("--").args(&self.options.command), commit, step)?;
        let log = fs::read(self.log(commit, step))?;
        // The command's last line may lack its end.
        let log = String::from_utf8_lossy(&log);
        let last = log.trim_end().rsplit('\n').next().unwrap_or_default();
        let summary = last.match_indices('{').find_map(|(at, _)| {
            let summary: serde_json::Value = serde_json::from_str(&last[at..]).ok()?;
            summary.get("saved_seconds").and_then(|_| serde_json::from_value(summary.clone()).ok())
        });
        Ok(Ended { summary, ..ended })
    }

    fn log(&self, commit: &Commit, step: &str) -> PathBuf {
        self.logs.join(format!("{}-{step}.log", commit.id))
    }

    fn run(&self, command: &mut Command, commit: &Commit, step: &str) -> Result<Ended> {
        let (mut environment, folder) =
            (self.project.environment.clone(), self.here(&self.project.folder));
        Sharing::switch_off(&mut environment);
        environment.set("PWD", &folder);
        FOREIGN_VARIABLES.iter().for_each(|name| environment.remove(name));
        let log = File::create(self.log(commit, step))?;
        environment.give_to(command.current_dir(folder));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let began = Instant::now();
        let status =
            command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        Ok(Ended {
            passed: status.success(),
            seconds: began.elapsed().as_secs_f64(),
            summary: None,
        })
    }

    pub fn last_output(&self) -> String {
        let logs = fs::read_dir(&self.logs).into_iter().flatten().flatten();
        let latest = logs.max_by_key(|log| log.metadata().and_then(|it| it.modified()).ok());
        let bytes = latest.and_then(|log| fs::read(log.path()).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<String> =
            text.lines().map(|line| format!("  {}", printable(line))).collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    }

    /// An editable install makes every commit's tests run today's code.
    pub fn warn_of_the_original(&self) -> Option<String> {
        let inputs = Store::open(&self.here(&self.project.root).join(".pawmark")).ok()?.inputs()?;
        let listed = output(git(&self.original).args(["ls-files", "-z"])).ok()?;
        let tracked: BTreeSet<PathBuf> =
            listed.split('\0').map(|it| self.original.join(it)).collect();
        let read = inputs.iter().filter(|it| matches!(it.key, Key::Content(_) | Key::Code(..)));
        let outside = read.filter_map(|it| it.key.path()).filter(|path| path.root != Root::Project);
        let mut paths = outside.filter_map(|path| self.project.roots.locate(path));
        let path = paths.find(|path| {
            let path = pawmark_system::paths::as_path(path);
            tracked.contains(&*path) && path.is_file()
        })?;
        Some(format!(
            "warning: the tests read {} in your own checkout, and not in the scratch one, so the \
             figures may mislead; let --setup install the project",
            printable(&pawmark_core::text::from_bytes(&path))
        ))
    }
}

fn history(checkout: &Checkout, Options { to, commits, .. }: &Options) -> Result<Vec<Commit>> {
    let last = checkout.commit(to).with_context(|| format!("there is no commit {to}"))?;
    let limit = format!("--max-count={}", u32::from(*commits) + 1);
    let query =
        ["log", "--first-parent", "--no-show-signature", "--format=%H %s", &limit, &last, "--"];
    let lines = output(git(&checkout.root).args(query)).map_err(Error::msg)?;
    let commit = |line: &str| {
        let (id, subject) = line.split_once(' ').unwrap_or((line, ""));
        Commit { id: id.into(), subject: subject.into() }
    };
    let found: Vec<Commit> = lines.rsplit('\n').map(commit).collect();
    let fix = if checkout.is_shallow() {
        format!("; run `git fetch --deepen {commits}`")
    } else {
        String::new()
    };
    ensure!(found.len() > 1, "replay needs two commits or more, and this checkout has one{fix}");
    Ok(found)
}

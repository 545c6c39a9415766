//! Revisions of a git checkout. Uncommitted changes become a tree in `.pawmark/objects`, so that the
//! repository itself is never written to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use pawmark_report::Revision;

/// A hook sets these for its own repository.
pub const FOREIGN_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];

const PATHS_A_COMMAND: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub root: PathBuf,
    /// Its repository's, and those that it borrows.
    objects: Vec<PathBuf>,
    index: PathBuf,
}

/// Reads files of any revision through one process.
pub struct Blobs {
    process: Child,
    answers: BufReader<ChildStdout>,
}

pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    FOREIGN_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    command
}

/// What it printed, or else its complaint.
pub fn output(command: &mut Command) -> Result<String, String> {
    let done = command.output().map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_string();
    if done.status.success() { Ok(text(&done.stdout)) } else { Err(text(&done.stderr)) }
}

/// Makes a `.pawmark` folder, which ignores itself in git.
pub fn make_records_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let ignore_file = folder.join(".gitignore");
    if ignore_file.exists() { Ok(()) } else { fs::write(ignore_file, "*\n") }
}

impl Checkout {
    /// The one that holds a folder.
    pub fn find(folder: &Path) -> Option<Self> {
        let query =
            ["rev-parse", "--show-toplevel", "--git-path", "objects", "--git-path", "index"];
        let answer = output(git(folder).args(query)).ok()?;
        let mut paths = answer.lines().map(|path| folder.join(path));
        Some(Self { root: paths.next()?, objects: vec![paths.next()?], index: paths.next()? })
    }

    /// The same, able to read the uncommitted changes that ran in another checkout.
    pub fn borrowing(mut self, other: &Self) -> Self {
        self.objects.extend(Some(other.own_objects()).filter(|it| it.is_dir()));
        self.objects.extend(other.objects.iter().cloned());
        self
    }

    fn own_objects(&self) -> PathBuf {
        self.root.join(".pawmark/objects")
    }

    fn git(&self) -> Command {
        let mut command = git(&self.root);
        // In quotes, a path may hold a colon.
        let quoted = |path: &PathBuf| {
            format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
        };
        let alternates: Vec<String> = self.objects.iter().map(quoted).collect();
        command.env(
            "GIT_ALTERNATE_OBJECT_DIRECTORIES",
            alternates.join(if cfg!(windows) { ";" } else { ":" }),
        );
        if self.own_objects().is_dir() {
            command.env("GIT_OBJECT_DIRECTORY", self.own_objects());
        }
        command
    }

    fn resolve(&self, name: &str, kind: &str) -> Option<String> {
        let query = ["rev-parse", "--verify", "--quiet", "--end-of-options"];
        output(self.git().args(query).arg(format!("{name}^{{{kind}}}"))).ok()
    }

    pub fn tree(&self, revision: &str) -> Option<String> {
        self.resolve(revision, "tree")
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        self.resolve(revision, "commit")
    }

    /// Where the history of `HEAD` left that of a revision.
    pub fn merge_base(&self, revision: &str) -> Option<String> {
        output(self.git().args(["merge-base", "HEAD", &self.commit(revision)?])).ok()
    }

    pub fn is_shallow(&self) -> bool {
        output(self.git().args(["rev-parse", "--is-shallow-repository"]))
            .is_ok_and(|it| it == "true")
    }

    /// The files beneath a folder that are tracked or could be added, from that folder.
    pub fn paths_in(folder: &Path) -> Result<Vec<String>, String> {
        let query = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        Ok(output(git(folder).args(query))?.split_terminator('\0').map(String::from).collect())
    }

    /// Whether a name is a hash, a tag or from `git describe`, and so means the same later.
    pub fn is_fixed(&self, name: &str) -> bool {
        let hash = name.rsplit("-g").next().unwrap_or(name);
        hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
            || self.tree(&format!("refs/tags/{name}")).is_some()
    }

    /// The working tree, with the files that are neither tracked nor ignored.
    pub fn snapshot(&self) -> Result<Revision, String> {
        let head = self.resolve("HEAD", "commit");
        let status =
            output(self.git().args(["status", "--porcelain", "--untracked-files=normal"]))?;
        let checkout = Some(self.root.to_string_lossy().into_owned());
        let unwatched = self.unwatched()?;
        let (id, base) = match head {
            Some(head) if status.is_empty() && unwatched.is_empty() => (head, None),
            // A file may go while git reads the folder.
            base => (self.write_tree(&unwatched).or_else(|_| self.write_tree(&unwatched))?, base),
        };
        Ok(Revision { id, base, checkout, folder: String::new() })
    }

    /// The files whose edits git was told to overlook, apart from those that a sparse checkout lacks.
    fn unwatched(&self) -> Result<Vec<String>, String> {
        let listing = output(self.git().args(["ls-files", "-v", "-z"]))?;
        let unwatched = |entry: &str| match entry.split_once(' ')? {
            ("h", path) => Some(path.into()),
            ("S" | "s", path) => self.root.join(path).exists().then(|| path.into()),
            _ => None,
        };
        Ok(listing.split('\0').filter_map(unwatched).collect())
    }

    fn write_tree(&self, unwatched: &[String]) -> Result<String, String> {
        let prepare = || {
            make_records_folder(&self.root.join(".pawmark"))?;
            fs::create_dir_all(self.own_objects())?;
            let scratch = tempfile::tempdir_in(self.root.join(".pawmark"))?;
            if let Ok(real) = fs::metadata(&self.index) {
                // Git distrusts the entries that are as new as the index.
                fs::copy(&self.index, scratch.path().join("index"))?;
                File::open(scratch.path().join("index"))?.set_modified(real.modified()?)?;
            }
            io::Result::Ok(scratch)
        };
        let scratch = prepare().map_err(|error| format!("cannot write in .pawmark: {error}"))?;
        let git = |arguments: &[&str]| {
            let mut command = self.git();
            command.env("GIT_INDEX_FILE", scratch.path().join("index"));
            output(
                command
                    .args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"])
                    .args(arguments),
            )
        };
        for paths in unwatched.chunks(PATHS_A_COMMAND) {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                let paths = paths.iter().map(String::as_str);
                git(&["update-index", flag, "--"].into_iter().chain(paths).collect::<Vec<_>>())?;
            }
        }
        git(&["add", "--all"]).and_then(|_| git(&["write-tree"]))
    }

    /// Each file's path, with the id of its content and its mode.
    pub fn files(&self, tree: &str) -> Result<Vec<(String, String, String)>, String> {
        let listing = output(self.git().args(["ls-tree", "-r", "-z", "--full-tree", tree]))?;
        let file = |entry: &str| {
            let (head, path) = entry.split_once('\t')?;
            Some((path.into(), head.rsplit(' ').next()?.into(), head.split(' ').next()?.into()))
        };
        Ok(listing.split('\0').filter_map(file).collect())
    }

    pub fn blobs(&self) -> Result<Blobs, String> {
        let mut command = self.git();
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().map_err(|error| format!("cannot run git: {error}"))?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Blobs { process, answers })
    }
}

impl Blobs {
    pub fn read(&mut self, id: &str) -> Option<Vec<u8>> {
        self.process.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut head = String::new();
        self.answers.read_line(&mut head).ok()?;
        // The content has a line end after it.
        let mut bytes = vec![0; head.trim_end().rsplit(' ').next()?.parse::<usize>().ok()? + 1];
        self.answers.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

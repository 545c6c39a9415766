//! The files of verdicts and of states. Only their owner may read them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pawmark_engine::say;
use pawmark_invivo::state::Saved;
use pawmark_invivo::verdict::Verdict;
use serde::Serialize;

/// A longer file gets the ending `.1`, in place of the one before it.
const MOST_BYTES: u64 = 64 << 20;

pub struct Journal {
    pub path: PathBuf,
    pub instance: String,
    pub has_complained: bool,
}

#[derive(Serialize)]
struct Line<'run> {
    time: pawmark_report::Time,
    instance: &'run str,
    #[serde(flatten)]
    verdict: &'run Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
}

impl Journal {
    /// Instances may share the file, since each line is one write.
    pub fn add(&mut self, verdict: &Verdict, state: Option<(&Path, &Saved)>) {
        let write = || -> io::Result<()> {
            if let Some((path, saved)) = state {
                let folder = path.parent().unwrap_or(path);
                fs::create_dir_all(folder)?;
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                draft.write_all(&serde_json::to_vec(saved)?)?;
                draft.persist(path)?;
            }
            let state = state.map(|(path, _)| path.to_string_lossy().into_owned());
            let line =
                Line { time: pawmark_report::now(), instance: &self.instance, verdict, state };
            if fs::metadata(&self.path).is_ok_and(|it| it.is_file() && it.len() > MOST_BYTES) {
                fs::rename(&self.path, self.path.with_added_extension("1"))?;
            }
            let mut file =
                pawmark_system::files::private().create(true).append(true).open(&self.path)?;
            file.write_all(&[serde_json::to_vec(&line)?, vec![b'\n']].concat())
        };
        if let Err(error) = write()
            && !std::mem::replace(&mut self.has_complained, true)
        {
            say(format_args!("cannot keep verdicts in {}: {error}", self.path.display()));
        }
    }
}

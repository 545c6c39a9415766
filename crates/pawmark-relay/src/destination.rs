//! Where reports go: a collector, or a file for one to read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::address::{Address, Client};
use crate::otlp::{self, Request};
use crate::settings::Settings;

/// The folder in `.pawmark` from which the collector reads files of reports.
pub const INBOX: &str = "inbox";
/// The endings of such a file while it is being written, and afterwards.
pub const UNFINISHED: &str = "part";
pub const FINISHED: &str = "jsonl";

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct Socket(Client);

impl Socket {
    pub fn new() -> Self {
        Self(Client::new(PATIENCE))
    }

    pub fn send(&self, settings: &Settings, reports: &[String]) -> Result<(), String> {
        let address = settings.collector.clone().or_else(|| Address::of_project(&settings.records));
        let address = address.ok_or("no collector is running; start `pawmark serve`")?;
        let body = Request::of(&settings.service, reports).to_protobuf();
        let answer = self.0.send(&address, otlp::ROUTE, Some((otlp::PROTOBUF, &body)))?;
        answer.refusal().map_or(Ok(()), |why| Err(format!("{} refused them: {why}", address.url)))
    }
}

/// Is made when it is first written to.
#[derive(Default)]
pub struct Log(Option<(File, PathBuf)>);

impl Log {
    pub fn send(&mut self, settings: &Settings, reports: &[String]) -> Result<(), String> {
        let folder = settings.reports.display();
        self.append(settings, reports).map_err(|error| format!("cannot write in {folder}: {error}"))
    }

    fn append(&mut self, settings: &Settings, reports: &[String]) -> io::Result<()> {
        let (file, _) = match &mut self.0 {
            Some(open) => open,
            closed => {
                if settings.reports.starts_with(&settings.records) {
                    pawmark_git::make_records_folder(&settings.records)?;
                }
                fs::create_dir_all(&settings.reports)?;
                let path = settings.reports.join(crate::random_id()).with_extension(UNFINISHED);
                closed.insert((File::options().append(true).create_new(true).open(&path)?, path))
            }
        };
        let length = file.metadata()?.len();
        if length > MAX_FILE_BYTES {
            return Err(io::Error::other("the file has reached its limit of 1 GiB"));
        }
        let line = serde_json::to_string(&Request::of(&settings.service, reports))? + "\n";
        // Half a line would spoil the next.
        file.write_all(line.as_bytes()).inspect_err(|_| _ = file.set_len(length))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some((_, path)) = &self.0 {
            let _ = fs::rename(path, path.with_extension(FINISHED));
        }
    }
}

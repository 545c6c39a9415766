//! `pawmark invivo -- COMMAND`: keeps the verdicts, tells of new failures, and passes all on.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pawmark_client::link::{self, Link};
use pawmark_core::text::printable;
use pawmark_engine::project::Project;
use pawmark_engine::say;
use pawmark_invivo::settings::Settings;
use pawmark_invivo::state::Saved;
use pawmark_invivo::tally::{Counts, Tally};
use pawmark_invivo::verdict::{Binding, Message, Outcome, Skip};
use pawmark_relay::address::{Address, Client};

use crate::agents;
use crate::journal::Journal;

const POST_INTERVAL: Duration = Duration::from_secs(1);
const POST_PATIENCE: Duration = Duration::from_secs(5);

/// What the collector is to get.
struct Outbox {
    tally: Tally,
    has_changed: bool,
    /// Each after its cause.
    states: Vec<(String, Box<Saved>)>,
}

struct Live<'run> {
    project: &'run Project,
    collector: Option<Address>,
    instance: String,
    outbox: Mutex<Outbox>,
}

pub fn run(
    project: &Project,
    settings: Settings,
    verdicts: Option<PathBuf>,
    command: Vec<OsString>,
) -> anyhow::Result<ExitStatus> {
    // Without it the application still runs, and the journal says why it cannot write.
    let _ = crate::make_folder(project);
    let bindings =
        settings.bind.iter().map(|it| Binding { method: it.method.clone(), test: it.test.clone() });
    let outbox = Mutex::new(Outbox {
        tally: Tally::expecting(bindings),
        has_changed: false,
        states: Vec::new(),
    });
    let live = Live {
        project,
        collector: link::given_address(project)?,
        instance: pawmark_relay::random_id(),
        outbox,
    };
    let path = verdicts.unwrap_or_else(|| crate::folder(project).join("verdicts.jsonl"));
    let journal = Journal { path, instance: live.instance.clone(), has_complained: false };
    if crate::off_file(project).exists() {
        say("in-vivo tests are off until `pawmark invivo on`");
    }
    let (status, _) =
        agents::run(project, (settings, None), command, |messages| live.hear(messages, journal))?;
    if !matches!(status.code(), Some(126 | 127)) {
        live.finish();
    }
    Ok(status)
}

impl Live<'_> {
    fn outbox(&self) -> std::sync::MutexGuard<'_, Outbox> {
        self.outbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hear(&self, messages: Receiver<Message>, mut journal: Journal) {
        let (is_hearing, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                self.outbox().has_changed = true;
                while ended.recv_timeout(POST_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.running_collector().into_iter().for_each(|link| _ = self.post(&link));
                }
            });
            messages.into_iter().for_each(|message| self.take(message, &mut journal));
            drop(is_hearing);
        });
    }

    fn take(&self, message: Message, journal: &mut Journal) {
        let is_news = {
            let mut outbox = self.outbox();
            outbox.has_changed = true;
            outbox.tally.take(&message)
        };
        let news = match message {
            Message::Verdict(verdict, state) => {
                let (binding, cause) = (&verdict.binding, verdict.outcome.cause());
                let state = cause
                    .zip(state)
                    .map(|(cause, saved)| (cause, crate::state_file(self.project, cause), saved));
                journal.add(&verdict, state.as_ref().map(|(_, path, saved)| (&**path, &**saved)));
                let hint = state
                    .as_ref()
                    .map(|(cause, ..)| format!("; repeat it with `pawmark invivo replay {cause}`"));
                self.outbox().states.extend(state.map(|(cause, _, saved)| (cause.into(), saved)));
                match &verdict.outcome {
                    Outcome::Failed(failure) => {
                        format!("{binding} failed: {}{}", failure.message, hint.unwrap_or_default())
                    }
                    Outcome::Inconclusive { reason } => {
                        format!("{binding} is inconclusive: {reason}")
                    }
                    Outcome::Passed => return,
                }
            }
            Message::Disabled(Some(binding), why) => format!("{binding} is disabled: {why}"),
            Message::Disabled(None, why) => format!("a JVM runs without in-vivo tests: {why}"),
            Message::Bound(_) | Message::Skipped(..) => return,
        };
        if is_news {
            say(printable(&news));
        }
    }

    fn running_collector(&self) -> Option<Link> {
        let address =
            self.collector.clone().or_else(|| Address::of_project(&self.project.records_folder()));
        address.map(|address| Link::Remote(Client::new(POST_PATIENCE), address))
    }

    /// A state that the collector refuses, as for its size, is still in its file.
    fn post(&self, link: &Link) -> anyhow::Result<()> {
        let tally = {
            let mut outbox = self.outbox();
            if !std::mem::take(&mut outbox.has_changed) {
                return Ok(());
            }
            serde_json::to_vec(&outbox.tally)?
        };
        let posted = link.send(&format!("/api/invivo/instances/{}", self.instance), Some(tally));
        posted.inspect_err(|_| self.outbox().has_changed = true)?;
        let states = std::mem::take(&mut self.outbox().states);
        for (cause, saved) in states {
            let _ = link
                .send(&format!("/api/invivo/states/{cause}"), Some(serde_json::to_vec(&saved)?));
        }
        Ok(())
    }

    fn finish(&self) {
        let tally = self.outbox().tally.clone();
        if tally.bindings.is_empty() {
            return say(
                "no method with an in-vivo test was loaded; bind one with @InVivo, or with [[invivo.bind]] in pawmark.toml",
            );
        }
        tally.bindings.iter().for_each(|counts| say(printable(&headline(counts))));
        let mut posted = self.running_collector().map(|link| self.post(&link));
        if self.collector.is_none() && !matches!(posted, Some(Ok(()))) {
            posted = Some(Link::find(self.project).and_then(|link| self.post(&link)));
        }
        if let Some(Err(error)) = posted {
            say(format_args!("the collector lacks the last verdicts: {error:#}"));
        }
    }
}

pub fn headline(counts: &Counts) -> String {
    let Counts { binding, passed, failed, inconclusive, .. } = counts;
    if counts.instances == 0 {
        return format!("{binding} matches no method that was loaded");
    }
    let skips = counts.skipped.iter().map(|(why, count)| match why {
        Skip::Seen => format!(", {count} seen before"),
        Skip::Policy => format!(", {count} declined by its policy"),
        Skip::Torn => format!(", {count} skipped for a held lock"),
    });
    format!(
        "{binding}: {passed} passed, {failed} failed, {inconclusive} inconclusive{}",
        skips.collect::<String>()
    )
}

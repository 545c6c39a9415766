//! A browser for a tester, watched over the DevTools protocol.

mod browser;
mod downloads;
mod events;
mod target;
mod watcher;

use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use pawmark_report::Work;

use self::browser::Browser;
use self::watcher::Watcher;
use crate::{Uploads, addresses, lock};

const START_PATIENCE: Duration = Duration::from_secs(60);

/// A page answers nothing while it navigates, or shows a dialog.
const TAKE_PATIENCE: Duration = Duration::from_secs(5);

const TICK: Duration = Duration::from_millis(100);

struct Shared {
    watcher: Mutex<Watcher>,
    has_heard: Condvar,
}

/// A browser that Pawmark opened for a tester. Dropping it closes the browser.
pub struct Session {
    shared: Arc<Shared>,
    uploads: Uploads,
    browser: Browser,
}

impl Shared {
    /// Each message ends with a zero.
    fn listen(&self, pipe: impl Read) {
        for message in BufReader::new(pipe).split(0).map_while(Result::ok) {
            let message = serde_json::from_slice(&message);
            match message {
                Ok(message) => lock(&self.watcher).hear(message),
                Err(error) => {
                    lock(&self.watcher).lose(format!("the browser sent bad JSON: {error}"))
                }
            }
            self.has_heard.notify_all();
        }
        lock(&self.watcher).end();
        self.has_heard.notify_all();
    }

    fn tick(&self) {
        while !lock(&self.watcher).has_ended {
            thread::sleep(TICK);
            lock(&self.watcher).resume_overdue();
        }
    }

    fn wait(&self, limit: Duration, until: impl Fn(&Watcher) -> bool) -> MutexGuard<'_, Watcher> {
        let goes_on = |watcher: &mut Watcher| !watcher.has_ended && !until(watcher);
        let waited = self.has_heard.wait_timeout_while(lock(&self.watcher), limit, goes_on);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Session {
    /// `variable` reads the collector's environment. An error names the cause and the fix.
    pub fn open(
        url: &str,
        baggage: &str,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        if !addresses::is_web(url) {
            return Err(
                "the browser opens only web pages; give a URL that starts with http:// or https://"
                    .into(),
            );
        }
        let (browser, calls, messages) = Browser::start(variable)?;
        let watcher = Mutex::new(Watcher::start(Box::new(calls), url, baggage));
        let shared = Arc::new(Shared { watcher, has_heard: Condvar::new() });
        let (listener, clock) = (shared.clone(), shared.clone());
        thread::spawn(move || listener.listen(messages));
        thread::spawn(move || clock.tick());
        let session = Self { shared, uploads: Uploads::default(), browser };
        let has_opened = |watcher: &Watcher| watcher.first_url.is_none();
        if !has_opened(&session.shared.wait(START_PATIENCE, has_opened)) {
            return Err(session.browser.failure());
        }
        Ok(session)
    }

    /// What ran since the last call.
    pub fn take(&mut self, last: bool) -> Work {
        lock(&self.shared.watcher).take_all();
        let upload = self.shared.wait(TAKE_PATIENCE, Watcher::is_idle).drain(last);
        let (mut work, missing) = self.uploads.map(upload);
        if !missing.is_empty() {
            work.lost = Some("its scripts are more than the collector remembers".into());
        }
        Work { last, ..work }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        lock(&self.shared.watcher).close();
    }
}

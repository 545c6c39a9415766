//! The project's remote. Whatever goes wrong with it during a run costs only a warning.

use std::path::Path;
use std::time::Duration;

use pawmark_core::text::printable;
use pawmark_remote::{Address, Bucket, Error, Exchange, Pulled};
use pawmark_store::Store;

use crate::config::Config;
use crate::invocation::{Environment, as_text};
use crate::project::Project;
use crate::say;

const ADDRESS_VARIABLE: &str = "PAWMARK_REMOTE";
const READ_ONLY_VARIABLE: &str = "PAWMARK_READ_ONLY";
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Sharing {
    pub address: Option<Address>,
    pub is_read_only: bool,
    pub timeout: Duration,
}

impl Sharing {
    /// Variables override the file, but cannot lift its `read-only`.
    pub fn new(config: &Config, environment: &Environment, root: &Path) -> Result<Self, String> {
        let given = |name| environment.get(name).map(as_text).map(|it| it.trim().to_string());
        let address = match given(ADDRESS_VARIABLE).as_deref() {
            None => config.remote.url.clone(),
            Some("") => None,
            Some(text) => Some(text.parse().map_err(|why| format!("{ADDRESS_VARIABLE}: {why}"))?),
        };
        let is_read_only = match &*given(READ_ONLY_VARIABLE).unwrap_or_default().to_lowercase() {
            "" | "0" | "false" | "no" | "off" => config.remote.read_only,
            "1" | "true" | "yes" | "on" => true,
            _ => return Err(format!("{READ_ONLY_VARIABLE} must be true or false")),
        };
        let home = environment.get("HOME").map(Path::new);
        Ok(Self {
            address: address.map(|address| address.seen_from(root, home)),
            timeout: config.remote.timeout.map_or(USUAL_TIMEOUT, |time| time.0),
            is_read_only,
        })
    }

    pub fn switch_off(environment: &mut Environment) {
        environment.set(ADDRESS_VARIABLE, "");
    }

    pub fn writable(&self) -> Option<&Address> {
        self.address.as_ref().filter(|_| !self.is_read_only)
    }
}

pub fn open(project: &Project, address: &Address) -> Result<Bucket, Error> {
    Bucket::open(address, &project.environment.values(), project.sharing.timeout)
}

pub fn pull(project: &Project, address: &Address, store: &mut Store) -> Result<Pulled, Error> {
    let pulled = Exchange { bucket: open(project, address)?, store: &mut *store }.pull();
    let pulled = match pulled {
        Err(Error::Store(pawmark_store::Error::Damaged)) => {
            *store = project.replace_store()?;
            Exchange { bucket: open(project, address)?, store }.pull()?
        }
        other => other?,
    };
    if let Some((name, error)) = pulled.unread.first() {
        let fix = match error {
            Error::Corrupt => "; `pawmark gc --remote` removes it",
            Error::Pack(_) => "; upgrade Pawmark",
            _ => "",
        };
        let (count, error) = (pulled.unread.len(), printable(&error.to_string()));
        say(format_args!(
            "{count} of the packs in {address} cannot be read, so more tests may run; \
             the newest is {name}: {error}{fix}"
        ));
    }
    Ok(pulled)
}

pub(crate) fn pull_before_run(project: &Project, store: &mut Store) {
    if let Some(address) = &project.sharing.address
        && let Err(error) = pull(project, address, store)
    {
        warn(format_args!("cannot pull from {address}, so more tests may run"), &error);
    }
}

pub(crate) fn push_after_run(project: &Project, store: &mut Store) {
    let Some(address) = project.sharing.writable() else { return };
    let pushed = open(project, address).and_then(|bucket| {
        let mut exchange = Exchange { bucket, store };
        exchange.push().map(|_| exchange)
    });
    match pushed.map(|mut exchange| tidy(&mut exchange)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => warn(format_args!("cannot merge the packs in {address}"), &error),
        Err(error) => warn(format_args!("cannot push to {address}; a later run will"), &error),
    }
}

/// Merges the packs if they have become many.
pub fn tidy(exchange: &mut Exchange) -> Result<(), Error> {
    match exchange.merge_if_due()? {
        0 => Ok(()),
        _ => drop_old_rounds(&exchange.bucket),
    }
}

pub fn drop_old_rounds(bucket: &Bucket) -> Result<(), Error> {
    pawmark_remote::drop_old_rounds(bucket, now_in_seconds())
}

pub(crate) fn now_in_seconds() -> i64 {
    pawmark_world::now() / 1_000_000_000
}

pub fn warn(what: impl std::fmt::Display, error: &Error) {
    say(printable(&format!("{what}: {error}")));
}

//! How a service reports.

use std::path::PathBuf;

use pawmark_report::Revision;

use crate::address::Address;
use pawmark_git::Checkout;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Export {
    #[default]
    Socket,
    File,
    /// As `Socket`, once the service has ended.
    Memory,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub service: String,
    pub export: Export,
    /// Each hit is a report, which leaves at once.
    pub one_by_one: bool,
    pub by_class: bool,
    /// Without it, the project's own collector is looked up for each request.
    pub collector: Option<Address>,
    /// The project's `.pawmark`.
    pub records: PathBuf,
    /// The folder for files of reports.
    pub reports: PathBuf,
    pub checkout: Option<Checkout>,
    /// Replaces what the checkout holds.
    pub revision: Option<String>,
    /// In the repository.
    pub folder: String,
}

impl Settings {
    pub(crate) fn find_revision(&self) -> Revision {
        let checkout = self.checkout.as_ref().map(|it| it.root.to_string_lossy().into_owned());
        let found = match (&self.revision, &self.checkout) {
            (Some(name), checkout) => {
                let commit = checkout.as_ref().and_then(|checkout| checkout.commit(name));
                Ok(Revision { id: commit.unwrap_or_else(|| name.clone()), ..Revision::default() })
            }
            (None, Some(checkout)) => checkout.snapshot(),
            (None, None) => Err("it is not in a git checkout; set PAWMARK_REVISION".into()),
        };
        let revision = found.unwrap_or_else(|why| {
            let service = &self.service;
            crate::say(format_args!(
                "the revision of {service} is unknown, so its tests stay due: {why}"
            ));
            Revision::default()
        });
        Revision { checkout, folder: self.folder.clone(), ..revision }
    }
}

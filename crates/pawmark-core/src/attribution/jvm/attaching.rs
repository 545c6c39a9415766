//! To attach to another, as Mockito does, a JVM lists the temporary folder in search of
//! `hsperfdata_*`. That folder changes all the time, so such a listing is no input.

use super::super::{Actor, Attribution, Disk};
use crate::event::Action;
use crate::path::beneath;

/// Listings of temporary folders, each until its thread shows what it was after.
#[derive(Default)]
pub struct Listings(Vec<(Actor, Vec<u8>)>);

impl Attribution {
    /// Returns the event, unless it must wait.
    pub(in super::super) fn hold_listing(
        &mut self,
        actor: Actor,
        action: Action,
        disk: &mut dyn Disk,
    ) -> Option<Action> {
        if matches!(action, Action::Marker { .. } | Action::Exit | Action::Exec { .. }) {
            self.release_listings(disk);
        }
        for (lister, folder) in std::mem::take(&mut self.held_listings.0) {
            let is_explained = match &action {
                Action::Open { path, .. } | Action::Lookup { path, .. } => {
                    beneath(&folder, path).is_some_and(|name| name.starts_with(b"hsperfdata_"))
                }
                Action::List { path } => *path == folder,
                _ => false,
            };
            if lister.thread != actor.thread {
                self.held_listings.0.push((lister, folder));
            } else if !is_explained {
                self.list(lister, &folder, None, disk);
            }
        }
        match action {
            Action::List { path } if self.settings.temporary.contains(&path) => {
                self.held_listings.0.push((actor, path));
                None
            }
            _ => Some(action),
        }
    }

    pub(in super::super) fn release_listings(&mut self, disk: &mut dyn Disk) {
        for (lister, folder) in std::mem::take(&mut self.held_listings.0) {
            self.list(lister, &folder, None, disk);
        }
    }
}

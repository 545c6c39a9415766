//! Connections, and whether they stay inside the traced tree.

use rustc_hash::FxHashMap;

use super::drafts::{DraftId, Item, OrderedSet};
use super::{Actor, Attribution, Disk};
use crate::event::{Address, Connection, Found, LookupKind};
use crate::footprint::ScopeKind;
use crate::input::{Key, Unseen};
use crate::listing::EntryKind;
use crate::peer;
use crate::scratch::Role;

/// The connections to one address between two binds.
struct Call {
    address: Address,
    binds_before: usize,
    scopes: OrderedSet<DraftId>,
}

#[derive(Default)]
pub struct Network {
    calls: Vec<Call>,
    latest: FxHashMap<Address, usize>,
    binds: Vec<(Address, DraftId)>,
    /// By process: the sockets that may still be open, and the call of each.
    held: FxHashMap<u32, OrderedSet<(u64, usize)>>,
}

impl Network {
    pub fn retain(&mut self, process: u32, sockets: &[u64]) {
        if let Some(held) = self.held.get_mut(&process) {
            held.retain(|(socket, _)| sockets.contains(socket));
        }
    }

    /// Moves the connections that a process holds from one scope to another, for good.
    pub fn disown(&mut self, process: u32, from: DraftId, to: DraftId) {
        for (_, call) in self.held.remove(&process).unwrap_or_default() {
            let scopes = &mut self.calls[call].scopes;
            scopes.shift_remove(&from);
            scopes.insert(to);
        }
    }

    /// A server may give its socket its name only once it listens, as a JVM does for attaching.
    pub fn rename(&mut self, from: Vec<u8>, to: Vec<u8>) {
        let from = Address::Unix(from);
        if let Some(&(_, binder)) = self.binds.iter().rfind(|(bound, _)| *bound == from) {
            self.binds.push((Address::Unix(to), binder));
        }
    }

    /// A test can use any connection that is open while it runs.
    pub fn share(&mut self, process: u32, test: DraftId) {
        for (_, call) in self.held.get(&process).into_iter().flatten() {
            self.calls[*call].scopes.insert(test);
        }
    }
}

impl Attribution {
    pub(super) fn connect(
        &mut self,
        actor: Actor,
        mut address: Address,
        socket: u64,
        result: Connection,
        disk: &mut dyn Disk,
    ) {
        if self.settings.peers.trusts(&address) {
            return;
        }
        if let Address::Unix(path) = &mut address {
            if result == Connection::Missing {
                return self.look_up(actor, path, true, LookupKind::Other, Found::No, disk);
            }
            let node = self.tree.resolve(path, true, true, disk).node;
            *path = self.tree.path(node);
        }
        if !self.settings.peers.is_probe(&address) {
            self.note_endpoint(actor, &address, false);
        }
        let targets = self.targets(actor, false);
        let network = &mut self.network;
        let binds_before = network.binds.len();
        let known = network.latest.get(&address).copied();
        let known = known.filter(|call| network.calls[*call].binds_before == binds_before);
        let call = known.unwrap_or_else(|| {
            network.latest.insert(address.clone(), network.calls.len());
            network.calls.push(Call { address, binds_before, scopes: OrderedSet::default() });
            network.calls.len() - 1
        });
        network.calls[call].scopes.extend(targets);
        if result == Connection::Made {
            network.held.entry(actor.process).or_default().insert((socket, call));
        }
    }

    pub(super) fn bind(&mut self, actor: Actor, mut address: Address, disk: &mut dyn Disk) {
        if let Address::Unix(path) = &mut address {
            let Some(node) = self.reach(actor, path, false, Found::Yes, disk) else { return };
            *path = self.tree.path(node);
            // The `listen` that follows a `bind` makes nothing.
            let is_listen = self.network.binds.last().is_some_and(|(last, _)| *last == address);
            if !is_listen && self.tree[node].role != Role::Ignored {
                self.make(actor, node, EntryKind::Other, disk);
            }
        }
        self.note_endpoint(actor, &address, true);
        self.network.binds.push((address, self.targets(actor, false)[0]));
    }

    /// A caller rests on a server of the run's own, and can never be skipped if it has none.
    pub(super) fn settle_calls(&mut self) {
        let Network { calls, binds, .. } = std::mem::take(&mut self.network);
        let mut servers: FxHashMap<DraftId, DraftId> = FxHashMap::default();
        for Call { address, binds_before, scopes } in calls {
            let peers = &self.settings.peers;
            if peers.is_probe(&address) {
                continue;
            }
            // A client may poll for a server that is still starting.
            let (earlier, later) = binds.split_at(binds_before);
            let mut candidates = earlier.iter().rev().chain(later);
            let items = match candidates.find(|(bound, _)| peers.reaches(&address, bound)) {
                None => vec![self.key(Key::Unseen(Unseen::Peer(peer::describe(&address))))],
                Some(&(_, binder)) if self.drafts[binder].kind == ScopeKind::Process => {
                    let server = *servers.entry(binder).or_insert_with(|| self.server(binder));
                    vec![Item::Base(server), Item::Environment]
                }
                Some(&(_, binder)) => vec![Item::Base(binder)],
            };
            for scope in scopes {
                self.drafts[scope].items.extend(&items);
            }
        }
    }

    /// A program with those that started it and those that it started.
    fn server(&mut self, binder: DraftId) -> DraftId {
        let drafts = &self.drafts;
        let lineage = |id: DraftId| {
            std::iter::successors(Some(id), |id| drafts[*id].parent)
                .take_while(|id| drafts[*id].kind == ScopeKind::Process)
        };
        let descendants = drafts.ids().filter(|id| lineage(*id).any(|above| above == binder));
        let family: Vec<Item> = lineage(binder).chain(descendants).map(Item::Base).collect();
        let (name, group) = (drafts[binder].name.clone(), drafts[binder].group);
        let server = self.drafts.add(ScopeKind::Process, &name, group);
        self.drafts[server].items.extend(family);
        server
    }
}

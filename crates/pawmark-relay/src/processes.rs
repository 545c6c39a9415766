//! What `/proc` says about a service's processes.

use std::fs;

/// The state of a listening socket in `/proc/net/tcp`, and its flag in `/proc/net/unix`.
const TCP_LISTENS: &str = "0A";
const UNIX_LISTENS: &str = "00010000";

/// A service that listens has started up.
pub fn is_listening(process: u32) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    let inode = |entry: fs::DirEntry| {
        let target = fs::read_link(entry.path()).ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_string())
    };
    let inodes: Vec<String> = descriptors.filter_map(inode).collect();
    let listens = |(table, state, column): (&str, &str, usize)| {
        let text = fs::read_to_string(format!("/proc/{process}/net/{table}")).unwrap_or_default();
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).any(|fields| {
            fields.get(3) == Some(&state)
                && inodes.iter().any(|it| fields.get(column) == Some(&&**it))
        })
    };
    // One socket leads to the relay. The kernel walks all of its own for each table.
    let tables = [("tcp6", TCP_LISTENS, 9), ("tcp", TCP_LISTENS, 9), ("unix", UNIX_LISTENS, 6)];
    inodes.len() > 1 && tables.into_iter().any(listens)
}

pub fn descends_from(process: u32, ancestor: u32) -> bool {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        // The name before it may hold any character.
        status.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
    };
    std::iter::successors(Some(process), parent).any(|it| it == ancestor)
}

//! One line of text for each event, the same from run to run.

use pawmark_core::event::{Action, Address, Created, Interference, OpenMode};

#[derive(Default)]
pub struct Renderer {
    ports: Vec<u64>,
    sockets: Vec<u64>,
}

impl Renderer {
    pub fn line(&mut self, action: &Action) -> String {
        let link = |follow: &bool| if *follow { "" } else { " nofollow" };
        match action {
            Action::Spawn { .. } => "spawn".into(),
            Action::ThreadStart { .. } => "thread".into(),
            Action::Exit => "exit".into(),
            Action::Exec { path, interpreters } => {
                let names: Vec<_> =
                    [path].into_iter().chain(interpreters).map(|it| text(it)).collect();
                format!("exec {}", names.join(" "))
            }
            Action::Open { path, resolved, mode } => {
                let resolved = resolved.as_ref().map(|path| format!(" = {}", text(path)));
                format!("open {}{} {}", text(path), resolved.unwrap_or_default(), words(mode))
            }
            Action::Lookup { path, follow, kind, found } => {
                format!("lookup {kind:?} {}{} {found:?}", text(path), link(follow))
            }
            Action::List { path } => format!("list {}", text(path)),
            Action::Create { path, kind: Created::Symlink { target } } => {
                format!("create {} -> {}", text(path), text(target))
            }
            Action::Create { path, kind } => format!("create {} {kind:?}", text(path)),
            Action::Rename { from, to, exchange } => {
                let verb = if *exchange { "exchange" } else { "rename" };
                format!("{verb} {} {}", text(from), text(to))
            }
            Action::Link { from, to } => format!("link {} {}", text(from), text(to)),
            Action::Remove { path } => format!("remove {}", text(path)),
            Action::Alter { path, follow, what } => {
                format!("alter {what:?} {}{}", text(path), link(follow))
            }
            Action::Connect { address, socket, datagram, result } => {
                let verb = if *datagram { "send" } else { "connect" };
                let socket = number(&mut self.sockets, *socket);
                format!("{verb} {} socket {socket} {result:?}", self.address(address))
            }
            Action::Bind { address } => format!("bind {}", self.address(address)),
            Action::Sockets { held } => {
                let held: Vec<_> = held.iter().map(|&it| number(&mut self.sockets, it)).collect();
                format!("holds {held:?}")
            }
            Action::InheritedRead { descriptor } => format!("inherited {descriptor}"),
            Action::Marker { payload } => format!("marker {}", text(payload)),
            Action::Lost(loss) => format!("lost {loss:?}"),
            Action::Interference(Interference::Ptrace) => "interference ptrace".into(),
            Action::Interference(Interference::Setuid { path }) => {
                format!("interference setuid {}", text(path))
            }
        }
    }

    fn address(&mut self, address: &Address) -> String {
        match address {
            Address::Inet(address) => {
                assert_ne!(address.port(), 0);
                format!("{} port {}", address.ip(), number(&mut self.ports, address.port().into()))
            }
            Address::Unix(path) => text(path),
            Address::Abstract(name) => format!("abstract name of {} bytes", name.len()),
            Address::Other { family } => format!("family {family}"),
        }
    }
}

fn number(seen: &mut Vec<u64>, value: u64) -> usize {
    seen.iter().position(|&known| known == value).unwrap_or_else(|| {
        seen.push(value);
        seen.len() - 1
    })
}

fn words(mode: &OpenMode) -> String {
    let OpenMode { read, write, created, truncated, folder } = *mode;
    let names = ["read", "write", "created", "truncated", "folder"];
    let set = names.into_iter().zip([read, write, created, truncated, folder]).filter(|it| it.1);
    set.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// Escapes the bytes, and shows a long tail of `n` and `/` by its length.
pub fn text(bytes: &[u8]) -> String {
    let filler = bytes.iter().rev().take_while(|byte| b"n/".contains(byte)).count();
    let tail = &bytes[bytes.len() - filler..];
    match tail.iter().position(|&byte| byte == b'n') {
        Some(start) if filler > 200 => {
            let length = filler - start;
            format!("{}{{{length}}}", bytes[..bytes.len() - length].escape_ascii())
        }
        _ => bytes.escape_ascii().to_string(),
    }
}

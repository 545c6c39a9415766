//! What can be learnt about a tracee's sockets from outside.

use std::ffi::CString;
use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use super::tracee::Tracee;
use crate::linux::feed::process_descriptor;
use crate::linux::record::{Draft, fact};

/// Notes the inode and the type of the socket that a call uses.
pub fn describe(tracee: Tracee, descriptor: i32, draft: &mut Draft) {
    let link = tracee.link(descriptor);
    draft.header.socket = fs::metadata(&link).map_or(0, |socket| socket.ino());
    let datagram = match borrow(tracee, descriptor) {
        Some(socket) => type_of(&socket) == libc::SOCK_DGRAM,
        None => protocol(&link).is_some_and(|name| name.starts_with("UDP")),
    };
    if datagram {
        draft.header.facts |= fact::DATAGRAM;
    }
}

/// The address of an internet socket, as a `sockaddr`.
pub fn local_address(tracee: Tracee, descriptor: i32) -> Option<Vec<u8>> {
    let Some(socket) = borrow(tracee, descriptor) else {
        return listed_address(tracee, descriptor);
    };
    let mut address = vec![0u8; size_of::<libc::sockaddr_in6>()];
    let mut length = address.len() as libc::socklen_t;
    // SAFETY: the kernel writes no more than `length` bytes.
    unsafe { libc::getsockname(socket.as_raw_fd(), address.as_mut_ptr().cast(), &mut length) };
    let family = i32::from(u16::from_ne_bytes([address[0], address[1]]));
    matches!(family, libc::AF_INET | libc::AF_INET6).then_some(address)
}

/// The inode numbers of the tracee's sockets, laid out for a record.
pub fn held(tracee: Tracee) -> Option<Vec<u8>> {
    let mut folder = nix::dir::Dir::open(
        tracee.entry("fd").as_str(),
        nix::fcntl::OFlag::O_DIRECTORY,
        nix::sys::stat::Mode::empty(),
    )
    .ok()?;
    let entries: Vec<_> = folder.iter().collect::<Result<_, _>>().ok()?;
    let inode = |entry: &nix::dir::Entry| {
        let target = nix::fcntl::readlinkat(&folder, entry.file_name()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse::<u64>().ok()
    };
    Some(entries.iter().filter_map(inode).flat_map(u64::to_ne_bytes).collect())
}

/// A copy of the tracee's descriptor. Containers often forbid this, hence the fallbacks to `/proc`.
fn borrow(tracee: Tracee, descriptor: i32) -> Option<OwnedFd> {
    let process = process_descriptor(tracee.process).ok()?;
    // SAFETY: the call takes no pointers, and returns a new descriptor that nothing else owns.
    unsafe {
        let copy = libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0);
        (copy >= 0).then(|| OwnedFd::from_raw_fd(copy as i32))
    }
}

fn type_of(socket: &OwnedFd) -> i32 {
    let mut kind = 0;
    let mut length = size_of_val(&kind) as libc::socklen_t;
    // SAFETY: the kernel writes no more than `length` bytes.
    unsafe {
        let kind = (&raw mut kind).cast();
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_TYPE, kind, &mut length);
    }
    kind
}

/// Such as `TCP` or `UDPv6`.
fn protocol(link: &str) -> Option<String> {
    let link = CString::new(link).ok()?;
    let mut name = [0u8; 32];
    // SAFETY: both strings are terminated, and the buffer has the length given.
    let length = unsafe {
        let attribute = c"system.sockprotoname".as_ptr();
        libc::getxattr(link.as_ptr(), attribute, name.as_mut_ptr().cast(), name.len())
    };
    Some(
        str::from_utf8(name.get(..usize::try_from(length).ok()?)?)
            .ok()?
            .trim_end_matches('\0')
            .into(),
    )
}

/// Finds the socket in a table such as `/proc/net/tcp`, which lists a stream only once it listens.
fn listed_address(tracee: Tracee, descriptor: i32) -> Option<Vec<u8>> {
    let link = tracee.link(descriptor);
    let inode = fs::metadata(&link).ok()?.ino().to_string();
    let table = protocol(&link)?.to_lowercase().replace("v6", "6");
    let table = fs::read_to_string(tracee.entry(&format!("net/{table}"))).ok()?;
    let row = table.lines().find(|row| row.split_whitespace().nth(9) == Some(&inode))?;
    let (host, port) = row.split_whitespace().nth(1)?.split_once(':')?;

    let is_ipv6 = host.len() > 8;
    let family = if is_ipv6 { libc::AF_INET6 } else { libc::AF_INET } as u16;
    let mut address =
        [family.to_ne_bytes(), u16::from_str_radix(port, 16).ok()?.to_be_bytes()].concat();
    if is_ipv6 {
        address.extend([0; 4]);
    }
    for start in (0..host.len()).step_by(8) {
        address.extend(u32::from_str_radix(host.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    Some(address)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};

    use super::*;

    #[test]
    fn proc_gives_the_same_address_as_the_socket_itself() {
        let this = Tracee { process: std::process::id(), thread: std::process::id() };
        let stream = TcpListener::bind("127.0.0.1:0").unwrap();
        let datagram = UdpSocket::bind("127.0.0.1:0").unwrap();
        for (descriptor, address) in [
            (stream.as_raw_fd(), stream.local_addr().unwrap()),
            (datagram.as_raw_fd(), datagram.local_addr().unwrap()),
        ] {
            let listed = listed_address(this, descriptor).unwrap();
            assert_eq!(listed[2..], [&address.port().to_be_bytes()[..], &[127, 0, 0, 1]].concat());
            assert!(local_address(this, descriptor).unwrap().starts_with(&listed));
        }
    }
}

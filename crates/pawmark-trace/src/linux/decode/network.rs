//! What connects, addressed sends, binds and listens mean.

use std::net::{SocketAddr, SocketAddrV6};

use pawmark_core::event::{Action, Address, Connection, Found};

use super::files::examined;
use super::{Emit, NoPath, join};
use crate::linux::record::{Part, Record, fact, part};

/// The kernel's own codes for an interrupted call, which a tracer sees in place of `EINTR`.
const RESTARTS: std::ops::RangeInclusive<i32> = 512..=516;

pub(super) fn connect(record: &Record, emit: Emit) -> Result<(), NoPath> {
    let address = address_in(record, part::NAME)?;
    let result = match (record.error(), &address) {
        (libc::EBADF | libc::ENOTSOCK, _) => return Ok(()),
        (libc::ENOENT | libc::ENOTDIR, Address::Unix(_)) => Connection::Missing,
        (0 | libc::EINPROGRESS | libc::EALREADY | libc::EISCONN | libc::EINTR, _) => {
            Connection::Made
        }
        (error, _) if RESTARTS.contains(&error) => Connection::Made,
        _ => Connection::Refused,
    };
    let (socket, datagram) = (record.header.socket, record.has(fact::DATAGRAM));
    emit(Action::Connect { address, socket, datagram, result });
    Ok(())
}

pub(super) fn bind(record: &Record, emit: Emit) -> Result<(), NoPath> {
    if record.error() != 0 {
        if let Address::Unix(path) = address_in(record, part::NAME)? {
            emit(examined(path, false, Found::Unsure));
        }
        return Ok(());
    }
    match address_in(record, part::OUTCOME).or_else(|_| address_in(record, part::NAME))? {
        // The port is not chosen yet, and a listen will report it.
        Address::Inet(address) if address.port() == 0 => {}
        address => emit(Action::Bind { address }),
    }
    Ok(())
}

fn address_in(record: &Record, part: usize) -> Result<Address, NoPath> {
    let bytes = match record.parts[part] {
        Part::Present(bytes) => bytes,
        Part::Absent => return Err(NoPath::Nameless),
        Part::Unreadable => return Err(NoPath::Unreadable),
    };
    let (family, body) = bytes.split_first_chunk().ok_or(NoPath::Nameless)?;
    let family = u16::from_ne_bytes(*family);
    match (i32::from(family), body) {
        (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => Err(NoPath::Nameless),
        (libc::AF_INET, _) => ipv4(body).map(Address::Inet).ok_or(NoPath::Nameless),
        (libc::AF_INET6, _) => ipv6(body).map(Address::Inet).ok_or(NoPath::Nameless),
        (libc::AF_UNIX, [0, name @ ..]) => Ok(Address::Abstract(name.to_vec())),
        (libc::AF_UNIX, _) => {
            let name = body.split(|&byte| byte == 0).next().unwrap_or(body);
            join(record.parts[part::BASE], name).map(Address::Unix)
        }
        _ => Ok(Address::Other { family }),
    }
}

fn ipv4(body: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = body.split_first_chunk()?;
    Some((*rest.first_chunk::<4>()?, u16::from_be_bytes(*port)).into())
}

/// Leaves out the flow label and the scope, so that a connect compares equal to its bind.
fn ipv6(body: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = body.split_first_chunk()?;
    let host = *rest.get(4..)?.first_chunk::<16>()?;
    Some(SocketAddrV6::new(host.into(), u16::from_be_bytes(*port), 0, 0).into())
}

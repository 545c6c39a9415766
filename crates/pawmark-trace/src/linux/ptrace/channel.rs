//! The pipe from the supervisor to the caller. When it is full the command waits, so nothing is lost.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::linux::feed::Source;
use crate::linux::record::{Draft, Record, kind};

/// The most that Linux gives an ordinary user by default.
const PIPE_BYTES: i32 = 1 << 20;

pub fn open() -> io::Result<(Receiver, PipeWriter)> {
    let (pipe, writer) = io::pipe()?;
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let capacity = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES))
        .or_else(|_| fcntl(&pipe, FcntlArg::F_GETPIPE_SZ))? as u64;
    Ok((Receiver { pipe, capacity, unfinished: Vec::new(), ended: false }, writer))
}

pub struct Sender {
    pipe: Option<PipeWriter>,
    buffer: Vec<u8>,
}

impl Sender {
    pub fn new(pipe: PipeWriter) -> Self {
        Sender { pipe: Some(pipe), buffer: Vec::new() }
    }

    pub fn is_heard(&self) -> bool {
        self.pipe.is_some()
    }

    pub fn send(&mut self, draft: &Draft) {
        self.buffer.clear();
        draft.write_to(&mut self.buffer);
        self.pipe.take_if(|pipe| pipe.write_all(&self.buffer).is_err());
    }
}

pub struct Receiver {
    pipe: PipeReader,
    capacity: u64,
    /// The start of a record whose end has not arrived.
    unfinished: Vec<u8>,
    ended: bool,
}

impl Source for Receiver {
    fn alarm(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }

    /// Short enough that the supervisor cannot fill the pipe meanwhile.
    fn gathering_time(&self) -> Duration {
        Duration::from_nanos(self.capacity * 10)
    }

    fn collect(&mut self, records: &mut Vec<u8>) {
        let mut available = (&self.pipe).take(self.capacity);
        let closed = available.read_to_end(&mut self.unfinished).is_ok() && available.limit() > 0;
        let mut rest = &self.unfinished[..];
        while let Some(record) = Record::take(&mut rest) {
            self.ended |= record.header.kind == kind::FINISHED;
        }
        let whole = self.unfinished.len() - rest.len();
        records.extend(self.unfinished.drain(..whole));
        if closed && !self.ended {
            // The supervisor was killed.
            self.ended = true;
            Draft::new(kind::OVERFLOW, 0, 0).write_to(records);
        }
    }
}

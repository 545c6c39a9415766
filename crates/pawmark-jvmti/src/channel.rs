//! Markers and the question: all that the agent says to Pawmark.

use std::ffi::CString;
use std::io::{BufRead, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::Mutex;

use pawmark_core::marker;
use pawmark_core::question::{Answer, Question};

use crate::agent::lock;

pub struct Channel {
    socket: String,
    /// Messages wait for the next change of scope. Under ptrace each marker is a stop.
    waiting: Mutex<Vec<u8>>,
}

impl Channel {
    pub fn new(socket: String) -> Self {
        Self { socket, waiting: Mutex::default() }
    }

    pub fn note(&self, fields: &[impl AsRef<[u8]>]) {
        let (message, mut waiting) = (spell(fields), lock(&self.waiting));
        let separator = (!waiting.is_empty()).then_some(b'\n');
        waiting.extend(separator.into_iter().chain(message));
    }

    pub fn note_numbers(&self, start: &[&str], numbers: &[u32]) {
        let start = start.iter().map(|field| field.to_string());
        self.note(&start.chain(numbers.iter().map(u32::to_string)).collect::<Vec<_>>());
    }

    /// Holds the lock while it sends, so that the messages of all threads stay in order.
    pub fn flush(&self) {
        let mut waiting = lock(&self.waiting);
        send(&waiting);
        waiting.clear();
    }

    /// For a message about the current thread, which overtakes those that wait.
    pub fn send(&self, fields: &[impl AsRef<[u8]>]) {
        send(&spell(fields));
    }

    pub fn ask(&self, question: &Question) -> Option<Answer> {
        let address = SocketAddr::from_abstract_name(self.socket.strip_prefix('@')?).ok()?;
        let (mut stream, mut line) = (UnixStream::connect_addr(&address).ok()?, String::new());
        stream.write_all((serde_json::to_string(question).ok()? + "\n").as_bytes()).ok()?;
        BufReader::new(stream).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

fn spell(fields: &[impl AsRef<[u8]>]) -> Vec<u8> {
    marker::spell(&fields.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

fn send(text: &[u8]) {
    for path in marker::paths_of_text(text).into_iter().flat_map(CString::new) {
        // SAFETY: the path ends with a zero.
        unsafe { libc::access(path.as_ptr(), libc::F_OK) };
    }
}

//! Holds reports until they can leave, up to a limit.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use pawmark_report::Report;

use crate::destination::{Log, Socket};
use crate::settings::{Export, Settings};
use crate::{lock, say};

const MAX_HELD_BYTES: usize = 32 << 20;
const MAX_REQUEST_BYTES: usize = 1 << 20;
const RETRY: Duration = Duration::from_millis(500);

/// How long the end of a service waits for its last reports to leave.
const FAREWELL: Duration = Duration::from_secs(3);

/// A collector that starts a moment after its services deserves no complaint.
const QUIET: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Queue {
    /// They stay until they have been delivered.
    reports: VecDeque<String>,
    bytes: usize,
    /// By instance. Only the latest is worth sending.
    heartbeats: BTreeMap<String, String>,
    /// This many from the front may leave.
    released: usize,
    has_overflowed: bool,
    is_closing: bool,
    is_done: bool,
}

#[derive(Clone)]
pub struct Exporter(Arc<(Mutex<Queue>, Condvar, Settings)>);

impl Exporter {
    pub fn start(settings: Settings) -> Self {
        let exporter = Self(Arc::new((Mutex::default(), Condvar::new(), settings)));
        let own = exporter.clone();
        thread::spawn(move || own.deliver());
        exporter
    }

    pub fn add(&self, report: &Report) {
        let (queue, signal, settings) = &*self.0;
        let (text, mut queue) = (serde_json::json!(report).to_string(), lock(queue));
        let holds = settings.export == Export::Memory;
        if report.is_heartbeat {
            queue.heartbeats.extend((!holds).then(|| (report.instance.clone(), text)));
        } else if queue.bytes + text.len() <= MAX_HELD_BYTES {
            queue.heartbeats.remove(&report.instance);
            queue.bytes += text.len();
            queue.reports.push_back(text);
            // The first report tells the collector that there is a service to wait for.
            if !holds || report.number == 0 || queue.bytes > MAX_HELD_BYTES / 2 {
                queue.released = queue.reports.len();
            }
        } else if !std::mem::replace(&mut queue.has_overflowed, true) {
            let service = &settings.service;
            say(format_args!(
                "32 MiB of reports of {service} are waiting, so more are dropped, and its tests' records are incomplete until it is restarted"
            ));
        }
        signal.notify_all();
    }

    /// What cannot reach the collector in time is left in a file for it.
    pub fn close(&self) {
        let (queue, signal, settings) = &*self.0;
        let mut queue = lock(queue);
        (queue.is_closing, queue.released) = (true, queue.reports.len());
        signal.notify_all();
        let waited = signal.wait_timeout_while(queue, FAREWELL, |queue| !queue.is_done);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let mut log = Log::default();
        match queue.reports.make_contiguous().chunks(16).try_for_each(|it| log.send(settings, it)) {
            Ok(()) if queue.reports.is_empty() => {}
            Ok(()) => {
                say(format_args!("reports wait for a collector in {}", settings.reports.display()))
            }
            Err(why) => {
                say(format_args!("the last reports of {} are lost: {why}", settings.service))
            }
        }
    }

    fn deliver(&self) {
        let (queue, signal, settings) = &*self.0;
        let (socket, mut log) = (Socket::new(), Log::default());
        let (mut delivered, mut has_complained) = (Instant::now(), false);
        while let Some((count, batch)) = self.next_batch() {
            let result = match settings.export {
                Export::File => log.send(settings, &batch),
                Export::Socket | Export::Memory => socket.send(settings, &batch),
            };
            let mut queue = lock(queue);
            match result {
                Ok(()) => {
                    queue.bytes -= queue.reports.drain(..count).map(|it| it.len()).sum::<usize>();
                    queue.released -= count;
                    (delivered, has_complained) = (Instant::now(), false);
                }
                Err(_) if queue.is_closing => break,
                Err(why) => {
                    if delivered.elapsed() > QUIET && !std::mem::replace(&mut has_complained, true)
                    {
                        say(format_args!("the reports of {} are held: {why}", settings.service));
                    }
                    drop(signal.wait_timeout_while(queue, RETRY, |queue| !queue.is_closing));
                }
            }
        }
        drop(log);
        lock(queue).is_done = true;
        signal.notify_all();
    }

    /// With how many of them are reports of the queue. `None` at the end.
    fn next_batch(&self) -> Option<(usize, Vec<String>)> {
        let (queue, signal, settings) = &*self.0;
        let is_idle =
            |it: &mut Queue| it.released == 0 && it.heartbeats.is_empty() && !it.is_closing;
        let mut queue =
            signal.wait_while(lock(queue), is_idle).unwrap_or_else(PoisonError::into_inner);
        let most = if settings.one_by_one && !queue.is_closing { 1 } else { usize::MAX };
        let mut bytes = 0;
        let fits = |report: &&String| {
            bytes += report.len();
            bytes - report.len() < MAX_REQUEST_BYTES
        };
        let released = queue.reports.iter().take(queue.released.min(most));
        let mut batch: Vec<String> = released.take_while(fits).cloned().collect();
        let count = batch.len();
        if count == queue.released {
            batch.extend(std::mem::take(&mut queue.heartbeats).into_values());
        }
        (!batch.is_empty()).then_some((count, batch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_leave_is_released_at_half_the_limit_and_dropped_at_the_limit() {
        let settings = Settings { export: Export::Memory, ..Settings::default() };
        let exporter = Exporter(Arc::new((Mutex::default(), Condvar::new(), settings)));
        let held_and_released = |number| {
            exporter.add(&Report { number, instance: "a".repeat(7 << 20), ..Report::default() });
            let queue = lock(&exporter.0.0);
            (queue.reports.len(), queue.released)
        };
        assert_eq!(
            [0, 1, 2, 3, 4].map(held_and_released),
            [(1, 1), (2, 1), (3, 3), (4, 4), (4, 4)]
        );
    }
}

//! One adapter's connection.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use pawmark_report::{Hits, Kind, Message, Site, now};
use rustc_hash::FxHashMap;

use crate::fingerprint::{MISSING, fingerprint, route};
use crate::relay::Shared;
use crate::tally::Tally;
use crate::{lock, plans};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// A file that changes more often is known by its first versions.
const MAX_VERSIONS: u8 = 8;

/// What lies here is never an input.
const SYSTEM_FOLDERS: [&str; 3] = ["/dev/", "/proc/", "/sys/"];

struct Connection<'relay> {
    shared: &'relay Shared,
    instance: String,
    /// `None` for a site that does not count.
    numbers: FxHashMap<String, Option<u32>>,
    /// For a file that was read through a link: the site that tells where the link led.
    routes: FxHashMap<String, u32>,
    reads: FxHashMap<String, ReadFile>,
    has_said_bye: bool,
}

/// Each content in which a file is read is a site of its own.
struct ReadFile {
    site: Site,
    stamp: Option<(u64, u64, i64, i64)>,
    versions: u8,
}

fn stamp(path: &str) -> Option<(u64, u64, i64, i64)> {
    fs::metadata(path).ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
}

pub fn serve(shared: &Shared, stream: &UnixStream, process: u32) {
    let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
    let mut read = |line: &mut Vec<u8>| {
        line.clear();
        let read = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', line);
        read.is_ok() && line.ends_with(b"\n")
    };
    let hello = loop {
        if !read(&mut line) {
            return;
        }
        if let Ok(Message::Hello(hello)) = serde_json::from_slice(&line) {
            break hello;
        }
        let (mut writer, answer) = (stream, plans::answer(&line) + "\n");
        let _ = writer.write_all(answer.as_bytes());
    };
    let (instance, (numbers, routes, reads)) = (hello.instance, Default::default());
    let mut tallies = lock(&shared.tallies);
    let mut new = Tally::new(crate::random_id(), hello.runtime, process, now());
    new.is_helper = tallies.values().any(Tally::is_serving);
    tallies.entry(instance.clone()).or_insert(new).connections += 1;
    drop(tallies);
    let mut connection =
        Connection { shared, instance, numbers, routes, reads, has_said_bye: false };
    while read(&mut line) {
        match serde_json::from_slice(&line) {
            Ok(message) => connection.take(message),
            Err(error) => {
                connection.with(|it| it.lose(format!("its adapter is not understood: {error}")))
            }
        }
    }
    connection.with(|tally| {
        if line.len() as u64 == MAX_LINE_BYTES {
            tally.lose("its adapter sent a line of over 64 MiB".into());
        } else if !connection.has_said_bye {
            tally.note_death(now());
        }
        (tally.connections, tally.closed) = (tally.connections - 1, now());
    });
}

impl Connection<'_> {
    fn with<T: Default>(&self, work: impl FnOnce(&mut Tally) -> T) -> T {
        lock(&self.shared.tallies).get_mut(&self.instance).map(work).unwrap_or_default()
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Hello(_) => {}
            Message::Baggage => self.with(Tally::follow_baggage),
            Message::Site(id, site) => {
                if site.kind == Kind::Read && site.digest.is_none() && site.file.starts_with('/') {
                    let read =
                        ReadFile { stamp: stamp(&site.file), site: site.clone(), versions: 1 };
                    self.reads.insert(id.clone(), read);
                }
                self.learn(id, site);
            }
            Message::Hits(hits) => {
                hits.sites.iter().for_each(|id| self.look_again(id));
                let one_by_one = self.shared.settings.one_by_one;
                match self.numbered(hits) {
                    Some(hits) => self.with(|tally| tally.add(hits, one_by_one)),
                    None => self.with(|it| it.lose("its adapter named an unknown site".into())),
                }
                if one_by_one {
                    self.shared.wake();
                }
            }
            Message::Lost(why) => self.with(|tally| tally.lose(why)),
            Message::Bye => self.has_said_bye = true,
        }
    }

    fn learn(&mut self, id: String, site: Site) {
        let (named, site) = (site.file.clone(), examined(site));
        let is_linked =
            |it: &Site| it.kind == Kind::Read && Path::new(&it.file) != Path::new(&named);
        if site.as_ref().is_some_and(is_linked) {
            let link = Site { digest: route(&named), ..Site::of(Kind::Read, named) };
            let number = self.with(|it| it.number(link));
            self.routes.extend(number.map(|number| (id.clone(), number)));
        }
        let number = site.and_then(|site| self.with(|it| it.number(site)));
        self.numbers.insert(id, number);
    }

    fn look_again(&mut self, id: &str) {
        let Some(read) = self.reads.get_mut(id).filter(|it| it.versions < MAX_VERSIONS) else {
            return;
        };
        let now = stamp(&read.site.file);
        if std::mem::replace(&mut read.stamp, now) != now {
            let (site, before) = (read.site.clone(), self.numbers.get(id).copied());
            self.learn(id.into(), site);
            // Saving the same content again makes no version.
            let is_new = self.numbers.get(id).copied() != before;
            self.reads.entry(id.into()).and_modify(|it| it.versions += u8::from(is_new));
        }
    }

    fn numbered(&self, hits: Hits<String>) -> Option<Hits<u32>> {
        let Hits { test, keeper, lasting, from, to, sites } = hits;
        let number = |id: &String| self.numbers.get(id).copied();
        let keeper = keeper.as_ref().map_or(Some(None), number)?;
        let routes = sites.iter().filter_map(|id| self.routes.get(id).copied());
        let numbers: Option<Vec<_>> = sites.iter().map(number).collect();
        let sites = numbers?.into_iter().flatten().chain(routes).collect();
        Some(Hits { test, keeper, lasting, from, to: to.max(from), sites })
    }
}

/// With its real path and its digest, unless it does not count.
fn examined(mut site: Site) -> Option<Site> {
    if site.kind == Kind::Call {
        return Some(Site::of(Kind::Call, ""));
    } else if !site.file.starts_with('/') {
        return Some(site);
    }
    let is_system = |path: &str| SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it));
    if is_system(&site.file) {
        return None;
    }
    if let Ok(Ok(real)) = fs::canonicalize(&site.file).map(|it| it.into_os_string().into_string()) {
        site.file = real;
    }
    if site.digest.is_none() && site.kind != Kind::Write && site.kind != Kind::Function {
        site.digest = fingerprint(&site.file).filter(|it| site.kind == Kind::Read || it != MISSING);
    }
    (!is_system(&site.file) && !site.file.contains("/.pawmark/")).then_some(site)
}

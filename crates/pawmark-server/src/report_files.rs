//! Reads files of reports, which have one request on each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use pawmark_relay::otlp::Request;
use pawmark_relay::{FINISHED, UNFINISHED};

const MAX_LINE_BYTES: u64 = 64 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub enum Ending {
    Whole,
    /// A service that still runs may be in the middle of a line.
    Partial,
    Refused(String),
}

pub fn holds_reports(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == FINISHED || it == UNFINISHED)
}

/// Starts at `offset`, and moves that past each line that is taken.
pub fn read(
    path: &Path,
    offset: &mut u64,
    mut take: impl FnMut(&Request) -> Result<(), String>,
) -> io::Result<Ending> {
    let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    if *offset > 0 {
        file.seek(SeekFrom::Start(*offset))?;
    }
    loop {
        line.clear();
        let length = (&mut file).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        let taken = match length {
            0 => return Ok(Ending::Whole),
            MAX_LINE_BYTES => Err("a line is over the limit of 64 MiB".into()),
            _ if text.is_empty() => Ok(()),
            _ => match Request::from_json(text) {
                Err(_) if !line.ends_with(b"\n") => return Ok(Ending::Partial),
                request => request.and_then(|request| take(&request)),
            },
        };
        if let Err(why) = taken {
            return Ok(Ending::Refused(why));
        }
        *offset += length;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"resourceLogs":[]}"#;

    /// How it ended, how many requests were taken, and how many bytes are left.
    fn reading(content: &str) -> (Ending, usize, u64) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let (mut offset, mut taken) = (0, 0);
        let count = |_: &Request| {
            taken += 1;
            Ok(())
        };
        let ending = read(file.path(), &mut offset, count).unwrap();
        (ending, taken, content.len() as u64 - offset)
    }

    #[test]
    fn a_file_that_an_editor_saved_is_read_whole() {
        let saved = format!("\u{feff}{LINE}\r\n\r\n{LINE}");
        assert!(matches!(reading(&saved), (Ending::Whole, 2, 0)));
    }

    #[test]
    fn half_a_line_is_left_for_later() {
        let growing = format!("{LINE}\n{}", &LINE[..5]);
        assert!(matches!(reading(&growing), (Ending::Partial, 1, 5)));
    }

    #[test]
    fn a_damaged_line_is_refused() {
        assert!(matches!(reading(&format!("{{\n{LINE}\n")), (Ending::Refused(_), 0, _)));
    }

    #[test]
    fn a_line_over_the_limit_is_refused() {
        let long = "x".repeat(MAX_LINE_BYTES as usize + 1);
        assert!(matches!(reading(&long), (Ending::Refused(why), 0, _) if why.contains("64 MiB")));
    }
}

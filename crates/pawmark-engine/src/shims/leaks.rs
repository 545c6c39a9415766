//! Go and nextest can fail a test that exits with 0, if it leaves a child that holds its output.

use std::time::Duration;
use std::{fs, thread};

use crate::channel::send;

/// Time for a child that the test has just killed to go.
const GRACE: Duration = Duration::from_millis(50);

/// For a test that has ended, and whose output was a pipe of its own.
pub fn doubt_if_leaked(test: &str) {
    if is_output_held() {
        thread::sleep(GRACE);
        if is_output_held() {
            send(&["doubt", test]);
        }
    }
}

/// Whether a process that is younger than this one writes to the same pipe.
fn is_output_held() -> bool {
    let outputs = |process: u32| {
        [1, 2]
            .into_iter()
            .filter_map(move |it| fs::read_link(format!("/proc/{process}/fd/{it}")).ok())
    };
    let own = std::process::id();
    let pipes: Vec<_> =
        outputs(own).filter(|it| it.to_string_lossy().starts_with("pipe:")).collect();
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = processes.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let newest = newest_process().unwrap_or(own);
    let younger = ids.filter(|id| is_younger(*id, own, newest));
    younger.flat_map(outputs).any(|output| pipes.contains(&output))
}

fn newest_process() -> Option<u32> {
    fs::read_to_string("/proc/loadavg").ok()?.split_whitespace().last()?.parse().ok()
}

/// The kernel hands out ids in a circle.
fn is_younger(id: u32, own: u32, newest: u32) -> bool {
    id > own || newest < own && id <= newest
}

#[cfg(test)]
mod tests {
    use super::is_younger;

    #[test]
    fn a_child_is_younger_even_after_the_ids_have_wrapped() {
        let younger =
            |newest| [305, 31_999, 32_000, 32_001].map(|id| is_younger(id, 32_000, newest));
        assert_eq!(younger(32_005), [false, false, false, true]);
        assert_eq!(younger(310), [true, false, false, true]);
    }
}

//! libFuzzer's entry points. `scripts/fuzz` builds and runs this, and `docs/limits.md` says how.

#![no_main]

mod code;
mod files;
mod lists;
mod nowhere;
mod recording;
mod samples;
mod services;

use std::ffi::{c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs, process, slice};

struct Target {
    name: &'static str,
    /// Returns whether the input was accepted. A panic is a finding.
    read: fn(&[u8]) -> bool,
    /// Inputs that it must accept, from which the search starts.
    seeds: fn() -> Vec<Vec<u8>>,
}

static CHOSEN: OnceLock<&Target> = OnceLock::new();

fn targets() -> impl Iterator<Item = &'static Target> {
    [recording::TARGETS, code::TARGETS, services::TARGETS, files::TARGETS, lists::TARGETS]
        .into_iter()
        .flatten()
}

/// Lists the targets, unless `FUZZ_TARGET` names one. Then it puts the seeds in `FUZZ_CORPUS`.
// SAFETY: only libFuzzer asks for this name.
#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerInitialize(_: *mut c_int, _: *mut *mut *mut c_char) -> c_int {
    let Ok(name) = env::var("FUZZ_TARGET") else {
        targets().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    let target = targets().find(|it| it.name == name).expect("FUZZ_TARGET names a target");
    let corpus = env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS names a folder");
    for (number, seed) in (target.seeds)().iter().enumerate() {
        assert!((target.read)(seed), "{name} refuses its seed {number}");
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).expect("it has room");
    }
    CHOSEN.get_or_init(|| target);
    0
}

/// # Safety
///
/// `data` points to `size` bytes.
// SAFETY: only libFuzzer asks for this name.
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> c_int {
    // SAFETY: the caller promises it.
    let input = unsafe { slice::from_raw_parts(data, size) };
    (CHOSEN.get().expect("libFuzzer initialises first").read)(input);
    0
}

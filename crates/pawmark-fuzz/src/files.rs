//! What users type or save, and what their tools print.

use pawmark_core::prost::{TestingLog, TracingLog, replay};
use pawmark_core::text;
use pawmark_engine::config::Config;
use pawmark_engine::shims::ctest::listing::{Names, parse_tests};
use pawmark_engine::shims::ctest::options::Options;
use pawmark_insight::shard::Shard;
use pawmark_invivo::settings::Member;

use crate::Target;
use crate::samples::{as_file, beneath, texts};

pub const TARGETS: &[Target] = &[
    Target { name: "prost", read: prost, seeds: || texts(&[LOGS]) },
    Target { name: "config", read: config, seeds: || beneath("examples", "toml") },
    Target { name: "words", read: word, seeds: || texts(&WORDS) },
    Target { name: "ctest", read: ctest, seeds: || texts(&CTEST) },
];

/// A bar parts the tracing log from the testing log.
const LOGS: &str =
    "time,pid,path\n1.5,7,/a\n2,7,8\n3,8,\"/b\"\nLost 2 events\n|1,7,a,START\n4,7,a,END\n";

const WORDS: [&str; 8] = [
    "s3://bucket/folder",
    "2/4",
    "shop.Cart#add(int)",
    "logs/**/*.{a,b}",
    "~/records",
    "1h 30min",
    "0000000000000000001-passes-0123456789abcdef0123456789abcdef",
    "-j 2 -R a --preset=b -V -- c",
];

const CTEST: [&str; 2] = [
    "Test project /p\n  Test #1: a\n  Test #2: b (Disabled)\n\nTotal Tests: 2\n",
    r#"{"tests":[{"name":"a","command":["/p/a"],"properties":[{"name":"ENVIRONMENT","value":["A=1"]}]}]}"#,
];

fn prost(input: &[u8]) -> bool {
    let saved = text::as_saved(input);
    let logs = String::from_utf8_lossy(&saved);
    let (tracing, testing) = logs.split_once('|').unwrap_or((&logs, ""));
    match (TracingLog::parse(tracing), TestingLog::parse(testing)) {
        (Ok(tracing), Ok(testing)) => !replay(&tracing, &testing, None).is_empty(),
        _ => false,
    }
}

fn config(input: &[u8]) -> bool {
    as_file(input, Config::load).map(|config| config.digest()).is_ok()
}

fn word(input: &[u8]) -> bool {
    let word = text::from_bytes(input);
    let arguments: Vec<_> = word.split(' ').map(Into::into).collect();
    text::matches(&word, &text::printable(&word));
    word.parse::<pawmark_remote::Address>().map(|it| it.to_string()).is_ok()
        | word.parse::<Shard>().map(|it| it.owns_by_name("a")).is_ok()
        | Member::try_from(word.clone()).map(|it| it.matches(&it)).is_ok()
        | pawmark_world::check_glob(&word).is_ok()
        | pawmark_insight::budget::parse(&word).is_ok()
        | pawmark_remote::PackName::parse(&word).is_some()
        | Options::parse(&arguments).map(|it| it.for_listing(&["-N"])).is_some()
}

fn ctest(input: &[u8]) -> bool {
    let output = String::from_utf8_lossy(input);
    let tests = parse_tests(&output);
    tests.iter().flatten().for_each(|test| _ = (test.variables(), test.definition()));
    Names::parse(&output).map(|names| names.enabled().count()).is_some() | tests.is_some()
}

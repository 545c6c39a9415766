//! What services, browsers and in-vivo agents send.

use std::path::Path;

use pawmark_browser::Uploads;
use pawmark_fleet::{Ledger, Run};
use pawmark_invivo::state::Saved;
use pawmark_invivo::tally::Tally;
use pawmark_invivo::{redaction, verdict};
use pawmark_relay::otlp::Request;
use pawmark_report::{Report, Test};
use serde_json::json;

use crate::Target;
use crate::samples::texts;

pub const TARGETS: &[Target] = &[
    Target { name: "otlp", read: otlp, seeds: requests },
    Target { name: "reports", read: reports, seeds: || texts(&[REPORTS]) },
    Target { name: "coverage", read: coverage, seeds: || vec![upload()] },
    Target { name: "verdicts", read: verdicts, seeds: || texts(&[VERDICTS]) },
    Target { name: "states", read: |input| Saved::parse(input).is_ok(), seeds: states },
    Target { name: "maps", read: map, seeds: || vec![source_map().into()] },
];

const REPORTS: &str = include_str!("../samples/reports.jsonl");
const VERDICTS: &str = include_str!("../samples/verdicts.jsonl");

fn requests() -> Vec<Vec<u8>> {
    let request = Request::of("shop", &REPORTS.lines().map(String::from).collect::<Vec<_>>());
    vec![request.to_protobuf(), serde_json::to_vec(&request).expect("it is JSON")]
}

fn otlp(input: &[u8]) -> bool {
    let request = Request::from_json(input).or_else(|_| Request::from_protobuf(input));
    request.is_ok_and(|it| it.reports().flatten().count() > 0)
}

fn reports(input: &[u8]) -> bool {
    let mut ledger = Ledger::default();
    let test = Test { name: "checkout".into(), ..Test::default() };
    ledger.start(Run::new("1".into(), test, false, &[], 10), ["shop".into()].into_iter());
    let mut reports = serde_json::Deserializer::from_slice(input).into_iter::<Report>();
    reports.all(|report| report.map(|it| ledger.take(&it)).is_ok())
}

const BUILT: &str = "function add(a){return ()=>a}add(1);";

fn source_map() -> String {
    let source = "function add(a: number) {\n  return () => a;\n}\nadd(1);\n";
    let map = json!({
        "version": 3, "sources": ["../src/add.ts"], "sourcesContent": [source], "names": ["add"],
        "mappings": "AAAA,SAASA,IAAI,EAAW,CACtB,OAAO,IAAM,CACf,CACA,IAAI",
    });
    map.to_string()
}

fn map(input: &[u8]) -> bool {
    let code = format!("{BUILT}\n//# sourceMappingURL=a.js.map");
    let read = |path: &Path| path.ends_with("a.js.map").then(|| input.into());
    let plan = pawmark_script::service::plan("/p/dist/a.js", &code, &read);
    plan.sites.iter().any(|site| site.file.ends_with(".ts"))
}

fn upload() -> Vec<u8> {
    let range = |start, end| json!({ "startOffset": start, "endOffset": end, "count": 1 });
    let functions =
        json!([{ "ranges": [range(0, 36)] }, { "ranges": [range(0, 29), range(23, 28)] }]);
    let upload = json!({
        "scripts": [{ "digest": "d", "url": "http://shop/a.js", "text": BUILT, "map": source_map() }],
        "coverage": [{ "digest": "d", "functions": functions }],
        "requests": [{ "url": "http://shop/a%20b.css?1", "type": "Stylesheet" }],
    });
    upload.to_string().into()
}

fn coverage(input: &[u8]) -> bool {
    Uploads::default().take(input).is_ok()
}

fn verdicts(input: &[u8]) -> bool {
    let mut tally = Tally::default();
    let mut take = |message: verdict::Message| {
        tally.take(&message);
        if let verdict::Message::Verdict(_, Some(saved)) = message
            && let Some(state) = saved.state.pruned()
        {
            redaction::redact(state, &|_, field| field.contains("secret")).1.hide_in("a key");
        }
    };
    serde_json::Deserializer::from_slice(input).into_iter().all(|it| it.map(&mut take).is_ok())
}

fn states() -> Vec<Vec<u8>> {
    let saved = |line| match serde_json::from_str(line).ok()? {
        verdict::Message::Verdict(_, saved) => serde_json::to_vec(&saved?).ok(),
        _ => None,
    };
    VERDICTS.lines().filter_map(saved).collect()
}

//! What services, browsers and in-vivo agents send.

use pawmark_browser::Uploads;
use pawmark_fleet::{Ledger, Run};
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

fn upload() -> Vec<u8> {
    let source = "function add(a: number) {\n  return () => a;\n}\nadd(1);\n";
    let map = json!({
        "version": 3, "sources": ["../src/add.ts"], "sourcesContent": [source], "names": ["add"],
        "mappings": "AAAA,SAASA,IAAI,EAAW,CACtB,OAAO,IAAM,CACf,CACA,IAAI",
    });
    let text = "function add(a){return ()=>a}add(1);";
    let range = |start, end| json!({ "startOffset": start, "endOffset": end, "count": 1 });
    let functions =
        json!([{ "ranges": [range(0, 36)] }, { "ranges": [range(0, 29), range(23, 28)] }]);
    let upload = json!({
        "scripts": [{ "digest": "d", "url": "http://shop/a.js", "text": text, "map": map.to_string() }],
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

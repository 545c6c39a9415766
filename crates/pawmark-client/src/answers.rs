//! Reads the collector's JSON.

use serde_json::Value;

pub fn text<'json>(value: &'json Value, key: &str) -> &'json str {
    value[key].as_str().unwrap_or_default()
}

pub fn items<'json>(value: &'json Value, key: &str) -> &'json [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

pub fn texts<'json>(value: &'json Value, key: &str) -> Vec<&'json str> {
    items(value, key).iter().filter_map(Value::as_str).collect()
}

pub fn describe_run(run: &Value) -> String {
    let (test, verdict) = (text(run, "test"), text(run, "verdict"));
    match text(run, "state") {
        "running" => {
            format!("{test}: under way, with the header `baggage: {}`", text(run, "baggage"))
        }
        _ if verdict == "cancelled" => format!("{test}: cancelled"),
        "complete" => format!("{test}: {verdict}"),
        _ => format!(
            "{test}: {verdict}, but its record is incomplete: {}",
            texts(run, "problems").join("; ")
        ),
    }
}

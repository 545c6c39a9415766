//! Reports as log records of OTLP. Only the fields that Pawmark uses are declared, with the numbers
//! of `opentelemetry/proto/logs/v1/logs.proto`.

use pawmark_report::Report;
use prost::Message;
use serde::{Deserialize, Serialize};

pub const ROUTE: &str = "/v1/logs";
pub const PROTOBUF: &str = "application/x-protobuf";

const EVENT: &str = "pawmark.report";
const SCOPE: &str = "pawmark";

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    #[prost(message, repeated, tag = 1)]
    resource_logs: Vec<ResourceLogs>,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceLogs {
    #[prost(message, optional, tag = 1)]
    resource: Option<Resource>,
    #[prost(message, repeated, tag = 2)]
    scope_logs: Vec<ScopeLogs>,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
struct Resource {
    #[prost(message, repeated, tag = 1)]
    attributes: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
struct Attribute {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(message, optional, tag = 2)]
    value: Option<Value>,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Value {
    #[prost(string, tag = 1)]
    string_value: String,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeLogs {
    #[prost(message, optional, tag = 1)]
    scope: Option<Scope>,
    #[prost(message, repeated, tag = 2)]
    log_records: Vec<Record>,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
struct Scope {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[prost(message, optional, tag = 5)]
    body: Option<Value>,
    #[prost(string, tag = 12)]
    event_name: String,
}

fn text(string_value: String) -> Option<Value> {
    Some(Value { string_value })
}

impl Request {
    /// Each report is its JSON.
    pub fn of(service: &str, reports: &[String]) -> Self {
        let record =
            |report: &String| Record { body: text(report.clone()), event_name: EVENT.into() };
        let name = Attribute { key: "service.name".into(), value: text(service.into()) };
        let logs = ScopeLogs {
            scope: Some(Scope { name: SCOPE.into() }),
            log_records: reports.iter().map(record).collect(),
        };
        let resource = Some(Resource { attributes: vec![name] });
        Self { resource_logs: vec![ResourceLogs { resource, scope_logs: vec![logs] }] }
    }

    pub fn to_protobuf(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    pub fn from_protobuf(bytes: &[u8]) -> Result<Self, String> {
        Self::decode(bytes).map_err(|error| format!("this is not OTLP's protobuf: {error}"))
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(bytes).map_err(|error| format!("this is not OTLP's JSON: {error}"))
    }

    /// Other records are left out. A Collector that is older than event names keeps only the scope.
    pub fn reports(&self) -> impl Iterator<Item = Result<Report, String>> {
        let scopes = self.resource_logs.iter().flat_map(|it| &it.scope_logs);
        let records = scopes.flat_map(|logs| {
            let is_ours = logs.scope.as_ref().is_some_and(|scope| scope.name == SCOPE);
            logs.log_records.iter().filter(move |it| is_ours || it.event_name == EVENT)
        });
        records.map(|record| {
            let body = record.body.as_ref().map_or("", |body| &body.string_value);
            serde_json::from_str(body).map_err(|error| format!("a report is malformed: {error}"))
        })
    }
}

//! Where a collector listens, and requests to it.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// In `.pawmark`, while the project's collector runs.
pub const FILE_NAME: &str = "collector.json";

/// When a request was sent. The collector corrects a service's clock by it.
pub const SENT_HEADER: &str = "pawmark-sent";

const MAX_ANSWER_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub token: String,
}

pub struct Answer {
    pub status: u16,
    pub body: Vec<u8>,
}

/// Keeps its connections open.
pub struct Client(ureq::Agent);

impl Address {
    pub fn new(url: &str, token: &str) -> Result<Self, String> {
        let url = url.trim().trim_end_matches('/').trim_end_matches("/v1/logs");
        let has_host = url.parse::<ureq::http::Uri>().is_ok_and(|it| it.host().is_some());
        if url.starts_with("https://") {
            Err(format!(
                "Pawmark does not speak TLS; reach {url} through an OpenTelemetry Collector or a proxy beside the service"
            ))
        } else if !url.starts_with("http://") || !has_host {
            Err(format!("`{url}` is no collector's URL; give one such as http://127.0.0.1:7296"))
        } else {
            Ok(Self { url: url.into(), token: token.trim().into() })
        }
    }

    pub fn of_project(records: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(records.join(FILE_NAME)).ok()?).ok()
    }
}

impl Client {
    pub fn new(patience: Duration) -> Self {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(patience));
        Self(config.build().into())
    }

    /// Posts a body with its media type, or else gets.
    pub fn send(
        &self,
        to: &Address,
        route: &str,
        body: Option<(&str, &[u8])>,
    ) -> Result<Answer, String> {
        let (url, token) = (format!("{}{route}", to.url), format!("Bearer {}", to.token));
        let response = match body {
            None => self.0.get(url).header("authorization", token).call(),
            Some((kind, bytes)) => (self.0.post(url).header("authorization", token))
                .header(SENT_HEADER, pawmark_report::now().to_string())
                .content_type(kind)
                .send(bytes),
        };
        let read = |mut response: ureq::http::Response<ureq::Body>| {
            let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
            Ok(Answer { status: response.status().as_u16(), body })
        };
        response.and_then(read).map_err(|error| format!("cannot reach {}: {error}", to.url))
    }
}

impl Answer {
    /// What the collector said, if it refused.
    pub fn refusal(&self) -> Option<String> {
        let said = || {
            let body: serde_json::Value = serde_json::from_slice(&self.body).ok()?;
            Some(body.get("error")?.as_str()?.to_string())
        };
        let status = self.status;
        (status >= 300)
            .then(|| said().unwrap_or_else(|| format!("it answered with status {status}")))
    }
}

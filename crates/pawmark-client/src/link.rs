//! Asks a running collector, or else opens the project's records itself.

use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use pawmark_engine::project::Project;
use pawmark_relay::address::{Address, Answer, Client};
use pawmark_server::{Collector, Opening, Request};
use pawmark_store::Documents;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::workspace::{self, variable};
use crate::{COLLECTOR_VARIABLE, TOKEN_VARIABLE};

/// Comparing the revisions of a large system takes a while.
const PATIENCE: Duration = Duration::from_secs(600);

/// For a collector that is starting, or another command that has the records open.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(40);

pub enum Link {
    Remote(Client, Address),
    Local(Box<Collector>),
}

pub fn given_address(project: &Project) -> anyhow::Result<Option<Address>> {
    let own_token = || Some(Address::of_project(&project.records_folder())?.token);
    let token = variable(project, TOKEN_VARIABLE).or_else(own_token).unwrap_or_default();
    let address = variable(project, COLLECTOR_VARIABLE).map(|url| Address::new(&url, &token));
    address.transpose().map_err(|why| anyhow!("{COLLECTOR_VARIABLE}: {why}"))
}

pub fn with_query(route: &str, pairs: &[(&str, String)]) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("{route}?{query}")
}

impl Link {
    pub fn find(project: &Project) -> anyhow::Result<Self> {
        let remote = |address| Self::Remote(Client::new(PATIENCE), address);
        if let Some(address) = given_address(project)? {
            return Ok(remote(address));
        }
        let began = Instant::now();
        loop {
            match (workspace::open(project)?, Address::of_project(&project.records_folder())) {
                (Opening::Opened(collector), _) => return Ok(Self::Local(collector)),
                (Opening::Taken, Some(address)) => return Ok(remote(address)),
                _ if began.elapsed() > LOCK_PATIENCE => {
                    bail!("another command holds the records; end it")
                }
                _ => std::thread::sleep(PAUSE),
            }
        }
    }

    /// `None` for a project that has no services.
    pub fn existing(project: &Project) -> anyhow::Result<Option<Self>> {
        let has_records = project.records_folder().join(Documents::FILE_NAME).exists();
        (has_records || given_address(project)?.is_some()).then(|| Self::find(project)).transpose()
    }

    pub fn address(&self) -> anyhow::Result<&Address> {
        match self {
            Self::Remote(_, address) => Ok(address),
            Self::Local(_) => {
                bail!("no collector is running; start `pawmark serve`, or set {COLLECTOR_VARIABLE}")
            }
        }
    }

    /// Posts a body, or else gets.
    pub fn send(&self, route: &str, body: Option<Vec<u8>>) -> anyhow::Result<Vec<u8>> {
        let answer = match self {
            Self::Remote(client, address) => {
                let body = body.as_deref().map(|bytes| ("application/octet-stream", bytes));
                client.send(address, route, body).map_err(anyhow::Error::msg)?
            }
            Self::Local(collector) => {
                let response =
                    collector.answer(&Request { route: route.into(), body, ..Request::default() });
                Answer { status: response.status, body: response.body }
            }
        };
        answer.refusal().map_or(Ok(answer.body), |why| Err(anyhow!(why)))
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_slice(&self.send(route, None)?)?)
    }

    pub fn post(&self, route: &str, body: Value) -> anyhow::Result<Value> {
        Ok(serde_json::from_slice(&self.send(route, Some(body.to_string().into()))?)?)
    }

    /// The route of a run, or of something in it.
    pub fn route(run: &Value, rest: &str) -> String {
        format!("/api/runs/{}{rest}", run["id"].as_str().unwrap_or_default())
    }

    /// The run, once the collector has stopped waiting for reports on it.
    pub fn settled(&self, mut run: Value) -> anyhow::Result<Value> {
        while run["state"] == "waiting" && run["verdict"] != "cancelled" {
            std::thread::sleep(PAUSE);
            run = self.get(&Self::route(&run, ""))?;
        }
        Ok(run)
    }
}

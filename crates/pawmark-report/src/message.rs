//! What an adapter tells its relay, as lines of JSON.

use serde::{Deserialize, Serialize};

use crate::{Hits, Site};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// Unique to the process. A fork gives its parent's.
    pub instance: String,
    /// `jvm`, `python` or `node`.
    pub runtime: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Hello(Hello),
    /// The process follows OpenTelemetry's context from here on.
    Baggage,
    /// Gives a site an id, which holds for this connection.
    Site(String, Site),
    Hits(Hits<String>),
    /// Why hits have been lost, or may be from now on.
    Lost(String),
    /// All hits have been sent, and the process ends.
    Bye,
}

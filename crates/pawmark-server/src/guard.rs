//! Who may speak to the collector.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use pawmark_core::digest::Digest;

use crate::exchange::Refusal;

pub struct Guard {
    pub token: String,
    pub is_on_loopback: bool,
}

fn header(headers: &HeaderMap, name: impl hyper::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

impl Guard {
    /// Another site must not drive the page, even by a name that it has pointed at this machine.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = header(headers, HOST).unwrap_or_default();
        let name = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |it| it.0);
        let is_local = name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback());
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|it| it.1 == host);
        if self.is_on_loopback && !is_local {
            Err(Refusal(
                403,
                "this collector answers only as localhost; use that, or --listen".into(),
            ))
        } else if header(headers, ORIGIN).is_some_and(|origin| !is_own(origin)) {
            Err(Refusal(403, "a page of another origin may not use this collector".into()))
        } else {
            Ok(())
        }
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let given = header(headers, AUTHORIZATION).and_then(|it| it.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // The time that a comparison of hashes takes says nothing of the token.
        let hash = |token: &str| Digest::of(token.trim().as_bytes());
        if given.is_some_and(|(_, token)| hash(token) == hash(&self.token)) {
            return Ok(());
        }
        let fix = "send `Authorization: Bearer TOKEN`, with the one that `pawmark serve` printed";
        Err(Refusal(401, format!("the token is missing or wrong; {fix}")))
    }
}

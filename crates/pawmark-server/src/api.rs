//! The routes.

use std::collections::BTreeSet;

use pawmark_report::now;
use serde::Deserialize;

use crate::collector::Collector;
use crate::exchange::{Outcome, Refusal, Request, Response, bad, done, json};
use crate::lock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

impl Collector {
    pub fn answer(&self, request: &Request) -> Response {
        let answered = self.route(request).and_then(|response| {
            // Reports come many times a second, and a missing one is noticed.
            if request.body.is_some() && request.path().starts_with("/api/") {
                self.save().map_err(|why| Refusal(500, why))?;
            }
            Ok(response)
        });
        answered.unwrap_or_else(Response::from)
    }

    fn route(&self, request: &Request) -> Outcome {
        const GET: bool = false;
        const POST: bool = true;
        let path: Vec<&str> = request.path().split('/').skip(1).collect();
        match (request.body.is_some(), &path[..]) {
            (POST, ["v1", "logs"]) => self.take_logs(request),
            (GET, ["api", "services"]) => self.services(),
            (POST, ["api", "services", "forget"]) => self.forget(request.json()?),
            (GET, ["api", "tests"]) => self.tests(),
            (POST, ["api", "tests"]) => self.add_tests(request.json()?),
            (POST, ["api", "tests", "remove"]) => self.remove_test(request.json()?),
            (POST, ["api", "import"]) => self.import(request.bytes()),
            (GET, ["api", "export"]) => self.export(request),
            (GET, ["api", "runs"]) => self.running(),
            (POST, ["api", "runs"]) => self.start(request.json()?),
            (GET, ["api", "runs", id]) => self.show(id),
            (GET, ["api", "runs", id, "footprint"]) => self.footprint(id),
            (POST, ["api", "runs", id, "steps"]) => self.step(id, request.json()?),
            (POST, ["api", "runs", id, "work"]) => {
                self.add_work(id, request.json()?).and_then(|()| done())
            }
            (POST, ["api", "runs", id, "coverage"]) => self.add_coverage(id, request.bytes()),
            (POST, ["api", "runs", id, "end"]) => self.end(id, request.json()?),
            (GET, ["api", "retest"]) => json(self.selection(request.query())?.1),
            (GET, ["api", "insight"]) => self.insight(),
            (GET, ["api", "pruning"]) => self.pruning(),
            (POST, ["api", "pruning"]) => self.add_rules(request.json()?),
            (POST, ["api", "pruning", "remove"]) => self.remove_rule(request.json()?),
            (GET, ["api", "invivo"]) => self.verdicts(),
            (POST, ["api", "invivo", "clear"]) => self.clear_verdicts(),
            (POST, ["api", "invivo", "instances", id]) => self.add_tally(id, request.json()?),
            (GET, ["api", "invivo", "states", cause]) => self.state(cause),
            (POST, ["api", "invivo", "states", cause]) => self.add_state(cause, request.json()?),
            (is_post, _) => {
                let method = if is_post { "POST" } else { "GET" };
                Err(Refusal(404, format!("there is no route {method} {}", request.path())))
            }
        }
    }

    fn services(&self) -> Outcome {
        let (settings, ledger) = (self.settings()?, lock(&self.ledger));
        let names: BTreeSet<&String> =
            ledger.services.iter().chain(settings.services.keys()).collect();
        let services: Vec<_> = names.into_iter().map(|name| ledger.presence(name, now())).collect();
        json(serde_json::json!({ "services": services }))
    }

    fn forget(&self, Named { name }: Named) -> Outcome {
        if self.settings()?.services.contains_key(&name) {
            Err(bad(format!("pawmark.toml lists {name}; remove it there first")))
        } else if lock(&self.ledger).forget_service(&name) {
            done()
        } else {
            Err(Refusal(404, format!("no service is called {name}")))
        }
    }
}

//! The records of traced runs and of services, side by side.

use anyhow::Result;
use pawmark_client::link::Link;
use pawmark_engine::inspect::{self, Records};
use pawmark_engine::plan::Plan;
use pawmark_engine::project::Project;
use pawmark_fleet::Traces;
use pawmark_insight::flaky::{self, Findings, History};
use serde::Deserialize;

pub struct Knowledge<'run> {
    pub project: &'run Project,
    /// Missing if only services have been tested.
    pub records: Option<Records<'run>>,
    pub plans: Vec<Plan>,
    pub services: Services,
}

#[derive(Default, Deserialize)]
pub struct Services {
    pub traces: Traces,
    findings: Findings,
}

impl<'run> Knowledge<'run> {
    pub fn load(project: &'run Project) -> Result<Self> {
        let link = Link::existing(project)?;
        let services: Services =
            link.map(|it| it.get("/api/insight")).transpose()?.unwrap_or_default();
        match Records::open(project).and_then(|it| Ok((it.plans(usize::MAX)?, it))) {
            Ok((plans, records)) => Ok(Self { project, records: Some(records), plans, services }),
            Err(inspect::Error::Empty(_)) if !services.traces.tests.is_empty() => {
                Ok(Self { project, records: None, plans: Vec::new(), services })
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn histories(&self) -> Result<Vec<History>> {
        Ok(self
            .records
            .as_ref()
            .map(|it| it.histories(&self.plans))
            .transpose()?
            .unwrap_or_default())
    }

    pub fn findings(&self, histories: &[History]) -> Findings {
        let traced = self.records.as_ref().map(|it| flaky::find(histories, it.archive()));
        let (mut findings, services) = (traced.unwrap_or_default(), &self.services.findings);
        findings.flaky.extend_from_slice(&services.flaky);
        findings.failures.extend_from_slice(&services.failures);
        findings
    }
}

//! One mode under test, and the results of its checks.

use std::time::Instant;

use anyhow::Result;
use serde_json::Value;

use super::{Check, Outcome, Suite, report::CheckResult};
use crate::{
    cluster::{Cluster, Progress, readiness},
    model::Mode,
    object::{digest, json::Json, meta::Meta, release::ReleaseId},
    ops::find::Found,
};

pub const RELEASE: &str = "test";
const LOG_LINES: usize = 30;

/// How a check ended, unless it failed.
pub enum Ending {
    Passed(String),
    Skipped(String),
}

pub struct Stage<'a> {
    pub suite: &'a Suite<'a>,
    pub mode: Mode,
    pub release: ReleaseId,
    /// Where samples must be reconciled.
    pub watched: Vec<String>,
    /// A namespace that it must ignore, unless it watches all.
    pub outside: String,
    pub results: Vec<CheckResult>,
    /// What the stage itself created, and must remove.
    pub made: Vec<Meta>,
    /// What a release held before plain Helm destroyed its record.
    pub plans: Vec<Found>,
    /// An earlier version whose samples to use in place of the spec's.
    pub samples_of: Option<&'a crate::model::Model>,
    /// Whether what the first install's operator made is stamped.
    pub is_tracked: bool,
    started: Instant,
}

impl<'a> Stage<'a> {
    pub fn new(suite: &'a Suite<'a>, mode: Mode) -> Self {
        let stem = format!("dunnage-test-{}", &digest::sha256(jiff::Timestamp::now().to_string().as_bytes())[..6]);
        let home = suite.options.namespace.as_ref().unwrap_or(&stem);
        let watched = match mode {
            Mode::OwnNamespace => vec![home.clone()],
            Mode::SingleNamespace => vec![format!("{stem}-a")],
            Mode::MultiNamespace | Mode::AllNamespaces => vec![format!("{stem}-a"), format!("{stem}-b")],
        };
        Self {
            suite,
            mode,
            release: ReleaseId::new(home, RELEASE),
            watched,
            outside: format!("{stem}-other"),
            results: Vec::new(),
            made: Vec::new(),
            plans: Vec::new(),
            samples_of: None,
            is_tracked: false,
            started: Instant::now(),
        }
    }

    pub fn cluster(&self) -> &'a Cluster {
        &self.suite.session.cluster
    }

    pub fn namespaces(&self) -> Vec<String> {
        let all: std::collections::BTreeSet<_> =
            self.watched.iter().chain([&self.release.namespace, &self.outside]).cloned().collect();
        all.into_iter().collect()
    }

    pub fn wants(&self, check: Check) -> bool {
        self.suite.options.checks.is_empty() || self.suite.options.checks.contains(&check)
    }

    pub fn begin(&mut self, check: Check) {
        (self.suite.session.progress)(Progress::Check, &format!("{}: {check}", self.mode));
        self.started = Instant::now();
    }

    /// Says whether it passed. A check that ran only for another's sake is shown if it failed.
    pub async fn end(&mut self, check: Check, ending: Result<Ending>) -> bool {
        let mut result = match ending {
            Ok(Ending::Passed(detail)) => CheckResult::new(self.mode, check, Outcome::Passed, detail),
            Ok(Ending::Skipped(detail)) => CheckResult::new(self.mode, check, Outcome::Skipped, detail),
            Err(error) => CheckResult::new(self.mode, check, Outcome::Failed, format!("{error:#}")),
        };
        result.seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
        let outcome = result.result;
        if outcome == Outcome::Failed {
            result.logs = self.log(LOG_LINES).await.unwrap_or_else(|error| vec![format!("cannot be read: {error:#}")]);
            result.events = self.warnings().await.iter().map(describe_event).collect();
        }
        self.results.extend((self.wants(check) || outcome == Outcome::Failed).then_some(result));
        outcome == Outcome::Passed
    }

    pub fn skip(&mut self, checks: &[Check], reason: &str) {
        let skipped: Vec<_> = checks
            .iter()
            .filter(|check| self.wants(**check))
            .map(|check| CheckResult::new(self.mode, *check, Outcome::Skipped, reason.into()))
            .collect();
        self.results.extend(skipped);
    }

    pub async fn warnings(&self) -> Vec<Value> {
        let events = crate::cluster::concurrently(
            self.namespaces().iter().map(|namespace| self.cluster().list("", "Event", Some(namespace), None)),
        )
        .await;
        events.into_iter().flatten().flatten().filter(|event| event["type"] == "Warning").collect()
    }
}

fn describe_event(event: &Value) -> String {
    let object = &event["involvedObject"];
    format!("{} {}: {}", object.kind(), object["name"].text(), readiness::explain(event))
}

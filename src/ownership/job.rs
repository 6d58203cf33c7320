//! What a release's Jobs may have created.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::field_managers;
use crate::object::{
    digest, json::Json, kinds, kinds::key, meta::Meta, names, rbac::Rbac, workload, workload::Workload,
};

/// Helm's times for a hook are by the client's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// A Job's run. Its arguments may be secret, so only their hashes are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: String,
    pub words: BTreeSet<String>,
    pub ran: Option<(Timestamp, Timestamp)>,
    /// If it is a hook that may create Secrets: when its revision began, by the server's clock.
    pub creates_secrets_from: Option<Timestamp>,
    /// The names of its images and commands.
    pub programs: BTreeSet<String>,
}

/// Short, so that it tells nothing of a password.
fn hash(word: &str) -> String {
    digest::sha256(word.as_bytes())[..6].to_owned()
}

impl Job {
    pub fn of(object: &Value) -> Option<Self> {
        if !matches!(object.kind(), "Job" | "Pod") || Meta::of(object).label(key::OUR_HOOK).is_some() {
            return None;
        }
        let pod = workload::pod_spec(object)?;
        let programs = kinds::containers(pod).flat_map(workload::programs).map(str::to_owned).collect();
        let texts = kinds::containers(pod).flat_map(workload::texts);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)));
        let words: BTreeSet<_> = words.filter(|word| names::is_dns_name(word)).map(hash).collect();
        let job = Self { name: object.name().to_owned(), words, ran: None, creates_secrets_from: None, programs };
        Some(job).filter(|job| !job.words.is_empty())
    }

    /// `rbac` is that of the revision that `began` then.
    pub fn run_as_hook(self, hook: &Value, rbac: &Rbac, began: Timestamp, ran: Option<(Timestamp, Timestamp)>) -> Self {
        let may_create = Workload::of(hook).is_some_and(|Workload { id, account, .. }| {
            let grants = rbac.grants(&account);
            grants.iter().any(|grant| grant.reaches(id.namespace()) && grant.rule.allows("create", "", "secrets"))
        });
        Self { ran, creates_secrets_from: may_create.then_some(began), ..self }
    }

    pub fn names(&self, word: &str) -> bool {
        self.words.contains(&hash(word))
    }

    pub fn ran_when(&self, time: Timestamp) -> bool {
        self.ran.is_some_and(|(started, ended)| {
            time.duration_since(started) >= -CLOCK_SLACK && time.duration_since(ended) <= CLOCK_SLACK
        })
    }

    pub fn may_have_made(&self, secret: &Meta) -> bool {
        self.creates_secrets_from.is_some_and(|began| secret.created >= began) && self.ran_when(secret.created)
    }

    /// A Secret from the revision's first second may have been made just before it, for the Job to read.
    pub fn made(&self, secret: &Meta) -> bool {
        let is_its_own =
            |manager: &str| self.programs.iter().any(|program| field_managers::writes_as(program, manager));
        self.may_have_made(secret)
            && Some(secret.created) > self.creates_secrets_from
            && field_managers::of(secret).next().is_some()
            && field_managers::of(secret).all(is_its_own)
    }
}

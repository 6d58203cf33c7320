//! What a release's Jobs may have created.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    authorship,
    footprint::{last_step, repository},
};
use crate::{
    cluster::Meta,
    object::{digest, json::Json, kinds, kinds::key, names, rbac},
};

/// Helm's times for a hook are by the client's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// A Job's run. Its arguments may be secret, so only their hashes are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub name: String,
    words: BTreeSet<String>,
    ran: Option<(Timestamp, Timestamp)>,
    /// If it is a hook that may create Secrets: when its revision began, by the server's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    creates_secrets_from: Option<Timestamp>,
    /// The names of its images and commands.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    programs: BTreeSet<String>,
}

/// Short, so that it tells nothing of a password.
fn hash(word: &str) -> String {
    digest::sha256(word.as_bytes())[..6].to_owned()
}

impl Job {
    pub fn of(object: &Value) -> Option<Self> {
        if !matches!(object.kind(), "Job" | "Pod") || !object["metadata"]["labels"][key::OUR_HOOK].is_null() {
            return None;
        }
        let (mut texts, mut programs) = (Vec::new(), BTreeSet::new());
        for container in kinds::containers(&kinds::pod_template(object)?["spec"]) {
            texts.extend(container["command"].texts().chain(container["args"].texts()));
            texts.extend(container["env"].list().iter().map(|entry| entry["value"].text()));
            programs.insert(last_step(&repository(container["image"].text())));
            programs.extend(container["command"][0].as_str().map(last_step));
        }
        let words = texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)));
        let words: BTreeSet<_> = words.filter(|word| names::is_dns_name(word)).map(hash).collect();
        let job = Self { name: object.name().to_owned(), words, ran: None, creates_secrets_from: None, programs };
        Some(job).filter(|job| !job.words.is_empty())
    }

    /// `objects` are those of the revision that `began` then.
    pub fn run_as_hook(
        self,
        hook: &Value,
        objects: &[&Value],
        began: Timestamp,
        ran: Option<(Timestamp, Timestamp)>,
    ) -> Self {
        let namespace = hook["metadata"]["namespace"].text();
        let account = kinds::pod_template(hook).map_or("", |template| kinds::service_account_of(&template["spec"]));
        let grants = rbac::grants(objects, (namespace, account));
        let may_create = grants.iter().any(|grant| grant.reaches(namespace) && grant.allows("create", "", "secrets"));
        Self { ran, creates_secrets_from: may_create.then_some(began), ..self }
    }

    pub fn names(&self, word: &str) -> bool {
        self.words.contains(&hash(word))
    }

    pub fn may_have_made(&self, secret: &Meta) -> bool {
        let Some((began, (started, ended))) = self.creates_secrets_from.zip(self.ran) else { return false };
        secret.created >= began
            && secret.created.duration_since(started) >= -CLOCK_SLACK
            && secret.created.duration_since(ended) <= CLOCK_SLACK
    }

    /// A Secret from the revision's first second may have been made just before it, for the Job to read.
    pub fn made(&self, secret: &Meta) -> bool {
        let is_its_own = |author: &str| self.programs.iter().any(|program| authorship::writes_as(program, author));
        self.may_have_made(secret)
            && Some(secret.created) > self.creates_secrets_from
            && authorship::authors(secret).next().is_some()
            && authorship::authors(secret).all(is_its_own)
    }
}

//! What became of each object, and the verdict.

use std::{collections::HashMap, path::PathBuf};

use serde::Serialize;

use super::{Basis, Entry, Fate, Plan, Stage, world::World};
use crate::{
    cluster::{BlindSpot, Meta},
    object::{json::Json, kinds, kinds::ObjectId},
    spec::API_VERSION,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Clean,
    Leaked,
    Unverified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Removed,
    Kept,
    Leaked,
    Suspect,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub id: ObjectId,
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub api_version: &'static str,
    pub release: String,
    pub namespace: String,
    pub verdict: Verdict,
    /// Nothing was done, and `removed` is what would be.
    pub dry_run: bool,
    /// The namespaces that were listed, if not all could be.
    pub scope: Option<Vec<String>>,
    pub objects: Vec<Line>,
    pub blind_spots: Vec<BlindSpot>,
    pub warnings: Vec<String>,
    pub backup: Option<PathBuf>,
    /// For `--report`.
    pub plan: Plan,
}

/// Why an object that was to go is still there, and who is likely to blame.
pub fn why_stuck(object: &Meta) -> String {
    if object.finalizers.is_empty() {
        return "it is still being deleted".into();
    }
    let authors = object.status_authors.iter().chain(&object.authors).map(|author| author.name.as_str());
    let controller = authors.into_iter().find(|name| !super::authorship::is_human(name));
    let domain = || format!("the controller of {}", object.finalizers[0].split('/').next().unwrap_or_default());
    let controller = controller.map_or_else(domain, |name| format!("`{name}`"));
    format!(
        "held by the finalizer {}, which {controller} should remove (see --strip-finalizers)",
        object.finalizers.join(", ")
    )
}

impl Report {
    /// `failures` are by UID. With `dry_run`, what is to go counts as removed.
    pub fn new(plan: &Plan, world: &World, failures: &HashMap<String, String>, dry_run: bool) -> Self {
        let mut warnings = warnings(plan, world);
        let mut line = |entry: &Entry| {
            let (outcome, reason) = match (world.object(&entry.uid), entry.fate) {
                (None, _) if world.snapshot.unreadable.contains(&entry.id) => {
                    (Outcome::Suspect, "it could not be read".to_owned())
                }
                (None, Fate::Remove) => (Outcome::Removed, entry.evidence.clone()),
                (None, _) => {
                    let held_data = entry.fate == Fate::Keep
                        && (entry.id.kind == kinds::CLAIM || matches!(entry.basis, Basis::Resource | Basis::Crd));
                    warnings.extend(
                        held_data.then(|| format!("the {} was to be kept, but something else deleted it", entry.id)),
                    );
                    (Outcome::Removed, "something else deleted it".to_owned())
                }
                (Some(_), Fate::Remove) if dry_run => (Outcome::Removed, entry.evidence.clone()),
                (Some(object), Fate::Remove) => {
                    let stuck = object.deleting.then(|| why_stuck(object));
                    (
                        Outcome::Leaked,
                        failures
                            .get(&entry.uid)
                            .cloned()
                            .or(stuck)
                            .unwrap_or_else(|| format!("still there: {}", entry.evidence)),
                    )
                }
                (Some(_), Fate::Keep) => (Outcome::Kept, entry.rule.clone()),
                (Some(_), Fate::Suspect | Fate::Ask) => (Outcome::Suspect, entry.reason().to_owned()),
            };
            Line { id: entry.id.clone(), outcome, reason }
        };
        let is_news =
            |entry: &&Entry| !plan.history.contains(&entry.uid) || world.snapshot.unreadable.contains(&entry.id);
        let objects: Vec<_> = plan.entries.iter().filter(is_news).map(&mut line).collect();
        let mut blind_spots = world.snapshot.blind_spots.clone();
        if plan.unrecorded {
            let cause = "nothing says what it held. If it was installed, give a saved report with --report, or its \
                         chart with --chart or -f";
            blind_spots
                .push(BlindSpot { what: format!("the release {}", plan.footprint.release), cause: cause.into() });
        }
        let has = |outcome| objects.iter().any(|line| line.outcome == outcome);
        let verdict = match (has(Outcome::Leaked), has(Outcome::Suspect) || !blind_spots.is_empty() || dry_run) {
            (true, _) => Verdict::Leaked,
            (false, true) => Verdict::Unverified,
            (false, false) => Verdict::Clean,
        };
        warnings.extend(
            plan.basis
                .iter()
                .map(|basis| format!("the release has no record in the cluster, so this rests on {basis}")),
        );
        let release = plan.footprint.release.clone();
        let scope = world.snapshot.scope.clone();
        Self {
            api_version: API_VERSION,
            release: release.name,
            namespace: release.namespace,
            verdict,
            dry_run,
            scope,
            objects,
            blind_spots,
            warnings,
            backup: None,
            plan: plan.clone(),
        }
    }
}

/// What is kept, but will be of less use without what goes.
pub fn warnings(plan: &Plan, world: &World) -> Vec<String> {
    let goes = |kind: &str, namespace: &str, name: &str| {
        plan.with(Fate::Remove).any(|entry| entry.id.key() == ("", kind, namespace, name))
    };
    let mut warnings = Vec::new();
    for crd in plan
        .with(Fate::Keep)
        .filter(|entry| entry.stage == Stage::Crd)
        .filter_map(|entry| world.crds.get(&entry.id.name))
    {
        let service = &crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"];
        if goes("Service", service["namespace"].text(), service["name"].text()) {
            let stored = kinds::storage_version(crd);
            warnings.push(format!(
                "the CRD {} stays and its conversion webhook goes: its resources can then be read only as {stored}",
                crd.name()
            ));
        }
    }
    for gate in plan.with(Fate::Keep).filter(|entry| entry.stage == Stage::Gate && entry.basis != Basis::Shared) {
        warnings.push(format!("the {} stays without its backend, and may reject requests", gate.id));
    }
    warnings
}

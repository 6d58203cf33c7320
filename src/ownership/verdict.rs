//! What became of each object, and the verdict.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use super::{
    field_managers,
    object_name::ObjectName,
    plan::{Action, Entry, Plan, Relation, Stage},
    rule::{Rule, Strength},
    saving::Saving,
    snapshot::{Conversion, Snapshot},
};
use crate::object::{
    kinds,
    kinds::ObjectId,
    listing::{Hidden, Lookup},
    meta::Meta,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    Leaked,
    Unverified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Removed,
    Kept,
    Leaked,
    Suspect,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub id: ObjectId,
    pub outcome: Outcome,
    pub reason: String,
    pub strength: Strength,
    pub rule: Rule,
    /// For a suspect: the command that deletes it too.
    pub remedy: Option<String>,
}

/// What stands between a report and the verdict clean, apart from leaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Suspects,
    /// Nothing says what the release held.
    Inventory,
    /// Something could not be read that the caller may read, or should be able to.
    BlindSpots,
    /// The caller may list only some namespaces.
    Scope,
}

pub struct Report {
    pub verdict: Verdict,
    pub doubts: BTreeSet<Doubt>,
    /// Nothing was done, and `Removed` is what would be.
    pub dry_run: bool,
    /// The namespaces that were listed, if not all could be.
    pub scope: Option<Vec<String>>,
    pub objects: Vec<Line>,
    /// What could not be seen, each with the cause.
    pub blind_spots: Vec<(String, String)>,
    pub warnings: Vec<String>,
    pub backup: Option<PathBuf>,
    /// Of a dry run: what its backup would hold.
    pub saves: Option<Saving>,
    pub plan: Plan,
}

/// Why an object that was to be deleted is still there, and who is likely to blame.
pub fn why_stuck(object: &Meta) -> String {
    if object.finalizers.is_empty() {
        return "it is still being deleted".into();
    }
    let holders: Vec<_> = object.finalizers.iter().map(|finalizer| blame(object, finalizer)).collect();
    format!("held by {} (see --strip-finalizers)", holders.join(", and by "))
}

/// Whoever wrote the rest of the object need not know of this finalizer, so only those who added it are named.
fn blame(object: &Meta, finalizer: &str) -> String {
    let managers = object.managers.iter().chain(&object.status_managers);
    let adders = managers.filter(|manager| manager.fields.has_finalizer(finalizer));
    let adder = adders.map(|manager| manager.name.as_str()).min_by_key(|name| field_managers::is_human(name));
    let domain = finalizer.split('/').next().unwrap_or(finalizer);
    let remover = match adder {
        Some(tool) if field_managers::is_human(tool) => {
            format!("`{tool}` added, and which the controller of {domain}, if there is one,")
        }
        Some(program) => format!("its controller, probably `{program}`,"),
        None => format!("the controller of {domain}"),
    };
    format!("the finalizer {finalizer}, which {remover} should remove")
}

/// Why an object is there that was made while the uninstall deleted others like it.
pub fn why_back(object: &Meta) -> String {
    match object.managers.first() {
        Some(manager) => {
            format!("`{}` keeps creating such objects: stop it, and run the uninstall again", manager.name)
        }
        None => "something keeps creating such objects: stop it, and run the uninstall again".into(),
    }
}

impl Report {
    /// `failures` say, by UID, why a deletion was refused. With `dry_run`, what is to be deleted counts as removed.
    pub fn new(plan: &Plan, snapshot: &Snapshot, failures: &HashMap<String, String>, dry_run: bool) -> Self {
        let is_news = |entry: &&Entry| !plan.history.contains(&entry.uid) || snapshot.unreadable.contains(&entry.id);
        let line = |entry: &Entry| {
            let (outcome, reason) = outcome(entry, snapshot, failures.get(&entry.uid), dry_run);
            let is_doubtful = entry.action == Action::Suspect && outcome == Outcome::Suspect;
            let remedy =
                is_doubtful.then(|| format!("{} --include {}", plan.command(), ObjectName::of(&entry.id).quoted()));
            let (strength, rule) = (entry.evidence.strength(), entry.evidence.rule);
            Line { id: entry.id.clone(), outcome, reason, strength, rule, remedy }
        };
        let objects: Vec<_> = plan.entries.iter().filter(is_news).map(line).collect();
        let blind_spots = blind_spots(plan, snapshot);
        let has = |outcome| objects.iter().any(|line| line.outcome == outcome);
        let verdict = match (has(Outcome::Leaked), has(Outcome::Suspect) || !blind_spots.is_empty() || dry_run) {
            (true, _) => Verdict::Leaked,
            (false, true) => Verdict::Unverified,
            (false, false) => Verdict::Clean,
        };
        Self {
            scope: snapshot.scope().map(<[_]>::to_vec),
            warnings: warnings(plan, snapshot),
            doubts: doubts(plan, snapshot, &objects),
            backup: None,
            saves: (dry_run && !plan.choices.is_unsaved).then(|| Saving::of(plan, snapshot)),
            plan: plan.clone(),
            verdict,
            dry_run,
            objects,
            blind_spots,
        }
    }

    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Line> {
        self.objects.iter().filter(move |line| line.outcome == outcome)
    }
}

fn outcome(entry: &Entry, snapshot: &Snapshot, failure: Option<&String>, dry_run: bool) -> (Outcome, String) {
    let reason = entry.reason().to_owned();
    match (snapshot.look_up(&entry.id, &entry.uid), &entry.action) {
        (Lookup::Unknown, _) => (Outcome::Suspect, "it could not be read".into()),
        (Lookup::Absent, Action::Delete) => (Outcome::Removed, reason),
        (Lookup::Absent, _) => (Outcome::Removed, "something else deleted it".into()),
        (Lookup::Found(_), Action::Delete) if dry_run => (Outcome::Removed, reason),
        (Lookup::Found(object), Action::Delete) => match failure {
            Some(failure) => (Outcome::Leaked, failure.clone()),
            None if object.deleting => (Outcome::Leaked, why_stuck(object)),
            None => (Outcome::Leaked, format!("still there: {reason}")),
        },
        (Lookup::Found(_), Action::Keep(_)) => (Outcome::Kept, reason),
        (Lookup::Found(_), Action::Suspect | Action::Ask(_)) => (Outcome::Suspect, reason),
    }
}

fn doubts(plan: &Plan, snapshot: &Snapshot, objects: &[Line]) -> BTreeSet<Doubt> {
    let spots = snapshot.blind_spots().iter().map(|spot| match spot.hidden {
        Hidden::OutsideScope(_) | Hidden::Forbidden(_) if snapshot.scope().is_some() => Doubt::Scope,
        _ => Doubt::BlindSpots,
    });
    let has_suspects = objects.iter().any(|line| line.outcome == Outcome::Suspect);
    spots.chain(has_suspects.then_some(Doubt::Suspects)).chain(plan.unrecorded.then_some(Doubt::Inventory)).collect()
}

fn blind_spots(plan: &Plan, snapshot: &Snapshot) -> Vec<(String, String)> {
    let mut spots: Vec<_> =
        snapshot.blind_spots().iter().map(|spot| (spot.hidden.name().to_owned(), spot.cause.clone())).collect();
    if plan.unrecorded {
        let cause = "nothing says what it held. If it was installed, give a saved report with --report, or its chart \
                     with --chart or -f";
        spots.push((format!("the release {}", plan.inventory.release), cause.into()));
    }
    spots
}

/// What is kept, but will be of less use without what is deleted, or has not stayed.
fn warnings(plan: &Plan, snapshot: &Snapshot) -> Vec<String> {
    let mut warnings = Vec::new();
    for kept in plan.kept() {
        let id = &kept.id;
        let conversion = snapshot.conversions.get(id.name.as_str()).filter(|_| kept.is(Relation::Crd));
        if let Some(Conversion { service, storage_version }) = conversion
            && plan.deleted().any(|entry| entry.id.key() == service.key())
        {
            warnings.push(format!(
                "the CRD {} is kept and its conversion webhook is deleted: its custom resources can then be read only as {storage_version}",
                id.name
            ));
        }
        if kept.stage == Stage::Webhook && !kept.is(Relation::Shared) {
            warnings.push(format!("the {id} is kept without its backend, and may reject requests"));
        }
        let held_data = id.kind == kinds::CLAIM || kept.is(Relation::Resource) || kept.is(Relation::Crd);
        if held_data && matches!(snapshot.look_up(id, &kept.uid), Lookup::Absent) && !plan.history.contains(&kept.uid) {
            warnings.push(format!("the {id} was to be kept, but something else deleted it"));
        }
    }
    let rests_on = |source| format!("the release has no record in the cluster, so this rests on {source}");
    warnings.extend(plan.rests_on.iter().map(rests_on));
    warnings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_finalizer_is_blamed_on_whoever_added_it() {
        let manager = |name: &str, finalizer: &str| {
            let finalizers = json!({".": {}, format!("v:\"{finalizer}\""): {}});
            json!({"manager": name, "fieldsV1": {"f:metadata": {"f:finalizers": finalizers}, "f:spec": {}}})
        };
        let managers =
            [manager("kubectl-patch", "b.test/y"), manager("helm", "a.test/x"), manager("operator", "a.test/x")];
        for (finalizers, expected) in [
            (vec!["a.test/x"], "a.test/x, which its controller, probably `operator`, should remove"),
            (vec!["b.test/y"], "b.test/y, which `kubectl-patch` added, and which the controller of b.test, if"),
            (vec!["c.test/z"], "c.test/z, which the controller of c.test should remove"),
            (vec!["c.test/z", "a.test/x"], "c.test should remove, and by the finalizer a.test/x, which its controller"),
        ] {
            let why = why_stuck(&Meta::of(&json!({"metadata": {"finalizers": finalizers, "managedFields": managers}})));
            assert!(why.contains(expected), "{why}");
            assert_eq!(why.contains("operator"), finalizers.contains(&"a.test/x"), "{why}");
        }
    }
}

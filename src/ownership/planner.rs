//! From an inventory and a snapshot to a plan. It repeats until nothing more follows.

use std::collections::{HashMap, HashSet};

use super::{
    evidence,
    facts::Facts,
    inventory::Inventory,
    plan::{Action, Entry, Evidence, Plan, Relation, Stage},
    policy,
    snapshot::Snapshot,
};
use crate::object::{kinds::key, meta::Meta, tracking};

/// What becomes of an object that needs the user's decision.
#[derive(Clone, Copy, PartialEq)]
pub enum Questions {
    Ask,
    /// The user has agreed to a plan that did not have it.
    Keep,
}

/// How many other releases would reconcile the same custom resources.
pub fn count_overlapping(plan: &Plan, snapshot: &Snapshot) -> usize {
    Facts::new(&plan.inventory, &plan.choices, snapshot).overlapping_releases().count()
}

/// Brings the plan up to date. Evidence is remembered by UID, because removal destroys it. What the plan keeps stays
/// kept, so that nothing is deleted that the user saw as kept.
pub fn update(plan: &mut Plan, snapshot: &Snapshot, questions: Questions) {
    let earlier = std::mem::take(&mut plan.entries);
    let settle = |inventory: &Inventory, keys, applications| {
        let mut facts = Facts::new(inventory, &plan.choices, snapshot);
        (facts.keys, facts.applications) = (keys, applications);
        settle(facts, &earlier, questions)
    };
    let mut entries = settle(&plan.inventory, HashMap::new(), HashSet::new());
    // What a workload mounts is evidence too, and is known to matter only once that workload is deleted.
    let deleted = entries.iter().filter(|entry| entry.is_deleted());
    let known = plan.inventory.mounts.len();
    plan.inventory.mounts.extend(deleted.filter_map(|entry| snapshot.workloads.get(&entry.uid)?.mounts.clone()));
    if plan.inventory.mounts.len() > known {
        entries = settle(&plan.inventory, HashMap::new(), HashSet::new());
    }
    let keys = policy::keys_to_kept_volumes(&plan.inventory, snapshot, &entries);
    let applications = policy::kept_applications(&plan.inventory, &entries);
    let has_more_to_keep = !keys.is_empty() || !applications.is_empty();
    if has_more_to_keep && !plan.choices.is_undoing() {
        entries = settle(&plan.inventory, keys, applications);
    }
    entries.sort_by(|a, b| (a.stage, &a.id.kind, &a.id, &a.uid).cmp(&(b.stage, &b.id.kind, &b.id, &b.uid)));
    plan.entries = entries;
}

fn settle<'a>(mut facts: Facts<'a>, earlier: &'a [Entry], questions: Questions) -> Vec<Entry> {
    let snapshot = facts.snapshot;
    let remembered: HashMap<_, _> = earlier.iter().map(|entry| (entry.uid.as_str(), entry)).collect();
    for unseen in earlier.iter().filter(|entry| snapshot.seen(&entry.uid).is_none()) {
        facts.record(&unseen.uid, &unseen.id, unseen.clone());
    }
    let mut open: Vec<_> = snapshot.objects().filter(|object| object.label(key::BOOKKEEPING).is_none()).collect();
    // Each round sees only what the earlier ones decided, so the order of the objects does not matter. What is deleted
    // only ever grows, so this ends.
    loop {
        facts.find_occupied_namespaces();
        let decide = |object: &&'a Meta| {
            Some((*object, entry(&facts, object, remembered.get(object.uid.as_str()).copied(), questions)?))
        };
        let decided: Vec<_> = open.iter().filter_map(decide).collect();
        let before = (facts.entries.len(), open.len());
        open.iter().for_each(|object| drop(facts.entries.remove(object.uid.as_str())));
        decided.into_iter().for_each(|(object, entry)| facts.record(&object.uid, &object.id, entry));
        open.retain(|object| !facts.is_deleted(&object.uid));
        if facts.entries.len() <= before.0 && open.len() == before.1 {
            return facts.entries.into_values().collect();
        }
    }
}

fn entry(facts: &Facts, object: &Meta, earlier: Option<&Entry>, questions: Questions) -> Option<Entry> {
    if let Some(kept) = earlier.filter(|earlier| earlier.is_kept() && earlier.stage < Stage::Crd) {
        return Some(kept.clone());
    }
    let evidence = evidence::best(facts, object, earlier)?;
    let action = match policy::decide(facts, object, &evidence) {
        Some(Action::Delete) if facts.choices.is_unsaved && evidence.rule.needs_backup() => Action::Suspect,
        Some(Action::Ask(question)) if questions == Questions::Keep => {
            Action::Keep(format!("it appeared during the uninstall, and {question}"))
        }
        Some(action) => action,
        None if object.deleting && earlier.is_some_and(Entry::is_deleted) => Action::Delete,
        None => return None,
    };
    let owner = object.owners.iter().find_map(|owner| facts.entries.get(owner.uid.as_str()));
    Some(Entry {
        id: object.id.clone(),
        uid: object.uid.clone(),
        stage: own_stage(facts, object, &evidence).or(owner.or(earlier).map(|it| it.stage)).unwrap_or(Stage::Leftover),
        owner: owner.map(|owner| owner.uid.clone()).or(earlier.and_then(|earlier| earlier.owner.clone())),
        evidence,
        action,
    })
}

/// `None` if it is deleted with its owner.
fn own_stage(facts: &Facts, object: &Meta, evidence: &Evidence) -> Option<Stage> {
    let (group, kind) = (object.id.group(), object.id.kind.as_str());
    match (evidence.relation, kind) {
        (Relation::Crd, _) => Some(Stage::Crd),
        _ if facts.inventory.conventions.deleted_after_crds.contains(&(group, kind)) => Some(Stage::Crd),
        _ if object.id.is("", "Namespace") || tracking::is_part(&object.id, &facts.inventory.release) => {
            Some(Stage::Namespace)
        }
        _ if facts.crd_of(group, kind).is_some() => Some(Stage::Resource),
        (_, "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" | "APIService") => Some(Stage::Webhook),
        (Relation::Record | Relation::Installed, _) => Some(Stage::Release),
        _ => None,
    }
}

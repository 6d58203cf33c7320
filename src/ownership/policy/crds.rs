//! A CRD takes all its resources along, so it is deleted only if it is the release's and nothing needs it.

use std::collections::BTreeSet;

use super::{keep, keep_policy};
use crate::{
    object::{kinds::some_of, meta::Meta},
    ownership::{
        choices::CrdDecision,
        facts::Facts,
        inventory::{CrdUse, Source},
        other_installs,
        other_installs::Neighbour,
        plan::Action,
        reconciles::{Reconciles, reconciles_anywhere, reports_on},
        usage::State,
    },
};

/// Where other releases say that they use a CRD.
const RECORDS: [&str; 3] = ["secrets", "configmaps", "clusterserviceversions.operators.coreos.com"];

pub fn decide(facts: &Facts, crd: &Meta) -> Option<Action> {
    let inventory = facts.inventory;
    let used = inventory.crd(&crd.id.name)?;
    let Some(rule) = not_ours(facts, crd, used).or_else(|| still_needed(facts, crd)) else {
        return Some(Action::Delete);
    };
    if inventory.conventions.deletes_crds && inventory.has_installer_labels(crd) && !facts.choices.is_undoing() {
        let installer = inventory.conventions.name;
        return Some(Action::Ask(format!(
            "{rule}, but {installer} deletes a CRD with its extension. Remove what keeps it"
        )));
    }
    Some(keep(rule))
}

/// One that evidence of another sort relates to the release. Its resources are in no plan.
pub fn unlisted(facts: &Facts, crd: &Meta) -> Action {
    keep(still_needed(facts, crd).unwrap_or_else(|| "nothing shows that the release created it (see --include)".into()))
}

fn not_ours(facts: &Facts, crd: &Meta, used: &CrdUse) -> Option<String> {
    let (inventory, choices) = (facts.inventory, facts.choices);
    if let Some(created) = &choices.undoing {
        return (!created.contains(&used.name)).then(|| "it was there before the install".into());
    }
    if choices.includes(&crd.id, inventory.home()) {
        return facts.other_holder(crd);
    }
    if choices.crds == Some(CrdDecision::Keep) {
        return Some("--crds says keep".into());
    }
    if let Some(dispute) = inventory.disputed.get(&crd.uid) {
        return Some(dispute.reason.clone());
    }
    if inventory.declared && !inventory.inferred_crds.contains(&used.name) {
        return (!facts.manages(used)).then(|| "this package neither created nor adopted it".into());
    }
    if let Some(holder) = facts.other_holder(crd) {
        return Some(holder);
    }
    let is_annotated = inventory.holds(crd);
    if !is_annotated && facts.shipped(&crd.id).all(|shipped| shipped.source == Source::Manifest) {
        return Some("the release does not own it".into());
    }
    if choices.crds == Some(CrdDecision::Delete) {
        return None;
    }
    if facts.predates_apply(crd) {
        return Some("it was there before the release was applied (see --crds)".into());
    }
    let came_with_package = inventory.conventions.packages_own_crds && !facts.is_old_for_certain(crd);
    if !is_annotated && !came_with_package {
        return Some("nothing shows that only this release needs it (see --crds)".into());
    }
    keep_policy(facts, crd).map(|policy| format!("{policy} (see --crds)"))
}

fn still_needed(facts: &Facts, crd: &Meta) -> Option<String> {
    let (name, snapshot) = (crd.id.name.as_str(), facts.snapshot);
    if let Some(user) = other_user(facts, crd) {
        return Some(format!("{user} uses it"));
    }
    let staying = snapshot.resources_of(name).filter(|resource| !facts.is_deleted(&resource.uid));
    let staying: BTreeSet<_> = staying.map(|resource| &resource.id).collect();
    if !staying.is_empty() {
        return Some(format!("custom resources of it are kept: {}", some_of(staying)));
    }
    let hidden = [name].into_iter().chain(RECORDS).find(|resource| !snapshot.covers(resource, None));
    Some(format!(
        "{} could not be listed, so something may still need it",
        hidden.or(other_installs::hidden_by(snapshot))?
    ))
}

fn other_user(facts: &Facts, crd: &Meta) -> Option<String> {
    let name = &crd.id.name;
    let users = facts
        .other_releases
        .iter()
        .filter(|other| other.state != State::Done && other.uses.iter().any(|used| name == used));
    let shippers = facts.snapshot.shipped_by_others.iter().filter(|(_, id)| id.key() == crd.id.key());
    if let Some(release) = users.map(|other| &other.release).chain(shippers.map(|(release, _)| release)).min() {
        return Some(format!("the release {release}"));
    }
    let uses = |other: &&Neighbour| {
        reports_on(&other.grants, name)
            || (other.is_same_operator && reconciles_anywhere(&other.grants, name) != Reconciles::No)
    };
    let other = facts.neighbours.iter().filter(|other| !other.has_marker).find(uses)?;
    Some(format!("the {}", other.id))
}

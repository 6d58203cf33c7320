//! Custom resources of the release's CRDs.

use super::{by_flag, elsewhere, keep};
use crate::{
    object::{kinds, kinds::key, listing::Lookup, meta::Meta, release::Watched},
    ownership::{
        choices::Decision,
        facts::Facts,
        inventory::{CrdUse, Source},
        other_installs,
        other_installs::Neighbour,
        plan::{Action, Evidence, Relation},
        reconciles::{Reconciles, reconciles, reports_on},
        snapshot::Snapshot,
    },
    spec::OnUninstall,
};

/// One of someone else's CRD, in which this release has no part.
pub fn is_bystander(facts: &Facts, resource: &Meta, crd: &CrdUse) -> bool {
    let inventory = facts.inventory;
    let is_untouched = resource.finalizers.is_empty()
        && resource.label(key::INSTANCE) != Some(&inventory.release.name)
        && resource.owners.is_empty();
    inventory.declared && !facts.manages(crd) && (is_untouched || !inventory.watched.covers(resource.id.namespace()))
}

pub fn decide(facts: &Facts, resource: &Meta, evidence: &Evidence, crd: &CrdUse) -> Action {
    let is_shipped = matches!(evidence.relation, Relation::Installed | Relation::Named);
    let is_dependent = !resource.owners.is_empty();
    if facts.choices.is_undoing() {
        return if is_shipped || is_dependent { Action::Delete } else { keep("the install did not create it") };
    }
    if let Some(rule) = told_to_keep(facts, crd).or_else(|| unseen_risk(facts, resource)) {
        return keep(rule);
    }
    if is_shipped {
        return Action::Delete;
    }
    if let Some(rule) = out_of_reach(facts, resource) {
        return keep(rule);
    }
    if crd.on_uninstall == OnUninstall::Block && facts.choices.resources.is_none() {
        return by_flag(None, "resources", "its CRD has onUninstall: block");
    }
    match (is_dependent, facts.inventory.declared) {
        (true, _) => Action::Delete,
        (false, true) => of_our_package(facts, resource, crd),
        (false, false) => of_any_package(facts, resource, crd),
    }
}

fn doubt(facts: &Facts, situation: &str) -> Action {
    by_flag(facts.choices.elsewhere, "elsewhere", situation)
}

fn told_to_keep(facts: &Facts, crd: &CrdUse) -> Option<String> {
    match (facts.choices.resources, crd.on_uninstall) {
        (Some(Decision::Keep), _) => Some("--resources says keep".into()),
        (None, OnUninstall::Keep) => Some("its CRD has onUninstall: keep (see --resources)".into()),
        _ => None,
    }
}

/// What a blind spot could hide that speaks against deleting it.
fn unseen_risk(facts: &Facts, resource: &Meta) -> Option<String> {
    if resource.deleting || facts.snapshot.blind_spots().is_empty() {
        return None;
    }
    if facts.choices.volumes != Some(Decision::Delete) && may_own_unseen_claim(facts.snapshot, resource.id.namespace())
    {
        return Some(
            "not all that it may own could be listed, so a PersistentVolumeClaim might be deleted with it (see --volumes)".into(),
        );
    }
    Some(format!("{} could not be listed, so another release may watch it", facts.releases_hidden_by()?))
}

fn may_own_unseen_claim(snapshot: &Snapshot, namespace: Option<&str>) -> bool {
    let is_unseen = |group: &str, kind: &str| !snapshot.sees(group, kind, namespace);
    let is_in_reach = |object: &&Meta| namespace.is_none() || object.id.namespace() == namespace;
    let mut claims = snapshot.objects().filter(|object| object.id.kind == kinds::CLAIM).filter(is_in_reach);
    is_unseen("", kinds::CLAIM)
        || claims.any(|claim| claim.owners.iter().any(|owner| is_unseen(owner.group(), &owner.kind)))
}

fn out_of_reach(facts: &Facts, resource: &Meta) -> Option<String> {
    let (watched, namespace) = (&facts.inventory.watched, resource.id.namespace());
    if *watched != Watched::Unknown {
        if let Some(other) = facts.other_watcher(namespace) {
            return Some(format!(
                "the release {other} also watches it; it is deleted only if that one is uninstalled meanwhile"
            ));
        }
        if !watched.covers(namespace) {
            return Some("the release does not watch its namespace".into());
        }
    }
    if !facts.is_at_home(resource) && resource.owners.is_empty() && elsewhere(facts) == Some(Decision::Keep) {
        return Some("it is outside the release's namespace, and --elsewhere or uninstall.elsewhere says keep".into());
    }
    None
}

fn of_our_package(facts: &Facts, resource: &Meta, crd: &CrdUse) -> Action {
    let is_marked = resource.label(key::INSTANCE) == Some(&facts.inventory.release.name)
        || resource.finalizers.iter().any(|name| crd.finalizers.contains(name));
    if facts.manages(crd) || is_marked {
        return Action::Delete;
    }
    let situation = "its CRD is someone else's, and its finalizer may be this operator's";
    match (facts.choices.elsewhere, facts.inventory.values.stranded) {
        (None, Some(Decision::Keep)) => keep(format!("{situation}, and uninstall.stranded says keep")),
        (None, Some(Decision::Delete)) => Action::Delete,
        _ => doubt(facts, situation),
    }
}

/// Nothing declares what such a release reconciles, so its RBAC must show that.
fn of_any_package(facts: &Facts, resource: &Meta, crd: &CrdUse) -> Action {
    let (inventory, namespace) = (facts.inventory, resource.id.namespace());
    let certainty = reconciles(&inventory.grants, &crd.name, namespace);
    if certainty == Reconciles::No {
        return keep("the release does not reconcile it");
    }
    if let Some(situation) = other_controller(facts, crd, namespace) {
        return if facts.is_at_home(resource) { doubt(facts, &situation) } else { keep(situation) };
    }
    if !facts.is_at_home(resource) && inventory.watched == Watched::Unknown {
        return doubt(facts, "it is outside the release's namespace");
    }
    match facts.live_crd(&crd.name) {
        Lookup::Found(live) if facts.other_holder(live).is_some() => doubt(facts, "its CRD belongs to another release"),
        Lookup::Found(live) if is_replaced(facts, live) => {
            doubt(facts, "its CRD is no longer the one that the release installed")
        }
        Lookup::Unknown => doubt(facts, "its CRD could not be read, and may belong to another release"),
        _ if certainty == Reconciles::Perhaps && !inventory.conventions.packages_own_crds => {
            doubt(facts, "the release may only use its kind, and not reconcile it")
        }
        _ => Action::Delete,
    }
}

fn is_replaced(facts: &Facts, crd: &Meta) -> bool {
    facts.is_shipped_in(&crd.id, Source::Manifest)
        && !facts.is_shipped_in(&crd.id, Source::Folder)
        && !facts.inventory.holds(crd)
}

fn other_controller(facts: &Facts, crd: &CrdUse, namespace: Option<&str>) -> Option<String> {
    let reaches = |other: &&Neighbour| reconciles(&other.grants, &crd.name, namespace) != Reconciles::No;
    let controls = |other: &&Neighbour| other.is_same_operator || reports_on(&other.grants, &crd.name);
    if let Some(other) = facts.neighbours.iter().filter(controls).find(reaches) {
        return Some(format!("the {} also reconciles it", other.id));
    }
    if let Some(other) = facts.other_watcher(namespace) {
        return Some(format!("the release {other} also reconciles it"));
    }
    let hidden = other_installs::hidden_by(facts.snapshot)?;
    Some(format!("{hidden} could not be listed, so another install may reconcile it"))
}

//! Evidence from owner references, be they valid or not.

use crate::{
    object::{
        listing::Lookup,
        meta::{Meta, Owner},
    },
    ownership::{
        facts::Facts,
        other_installs,
        plan::{Evidence, Relation},
        reconciles::{Reconciles, reconciles},
        rule::Rule,
    },
};

pub fn owned(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_deleted = |owner: &&Owner| facts.is_deleted(&owner.uid) || was_our_resource(facts, object, owner);
    let owner = object.owners.iter().find(is_deleted)?;
    if facts.staying_owner(object).is_some() {
        return None;
    }
    let is_new_owner =
        |owner: &Meta| owner.created > object.created && Some(owner.created) >= facts.inventory.installed_at;
    let is_adopted = facts.is_old(object) && facts.snapshot.seen(&owner.uid).is_some_and(is_new_owner);
    let relation = if is_adopted { Relation::Adopted } else { Relation::Owned };
    Rule::Owned.shows(relation, format!("owned by the {} {}", owner.kind, owner.name))
}

/// The object may have been made after its owner, a custom resource of ours, was deleted.
fn was_our_resource(facts: &Facts, object: &Meta, owner: &Owner) -> bool {
    let (inventory, namespace) = (facts.inventory, object.id.namespace());
    let Some(crd) = facts.crd_of(owner.group(), &owner.kind) else { return false };
    let is_watched = inventory.watched.covers(namespace) || facts.is_at_home(object) || namespace.is_none();
    let is_ours_alone = || {
        facts.other_installs().next().is_none()
            && facts.other_watcher(namespace).is_none()
            && other_installs::hidden_by(facts.snapshot).or(facts.releases_hidden_by()).is_none()
    };
    matches!(facts.snapshot.owner(owner), Lookup::Absent)
        && reconciles(&inventory.grants, &crd.name, namespace) != Reconciles::No
        && is_watched
        && !facts.is_old(object)
        && is_ours_alone()
}

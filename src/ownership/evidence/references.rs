//! Evidence from what an object points at.

use crate::{
    object::{kinds::ObjectId, listing::Lookup, meta::Meta, rbac::Account, workload::Mounts},
    ownership::{
        facts::Facts,
        field_managers, leases,
        plan::{Evidence, Relation},
        rule::Rule,
        snapshot::Reference,
    },
};

pub fn stateful_set_claim(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let made = |set: &&Mounts| {
        set.made(&object.id) && facts.had(&ObjectId::new("apps/v1", "StatefulSet", Some(&set.namespace), &set.name))
    };
    let set = facts.inventory.mounts.iter().find(made)?;
    Rule::StatefulSetClaim.shows(Relation::Attached, format!("a PersistentVolumeClaim of the StatefulSet {}", set.name))
}

/// A webhook configuration, an APIService or a binding.
pub fn refers_to_release(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let reference = facts.snapshot.references.get(&object.uid)?;
    let is_our_account =
        |account: &Account| facts.had(&ObjectId::core("ServiceAccount", &account.namespace, &account.name));
    let (ours, what): (Vec<bool>, _) = match reference {
        Reference::Webhooks(webhooks) => (
            webhooks.iter().map(|(_, service)| service.as_ref().is_some_and(|service| facts.had(service))).collect(),
            "calls the release's Service",
        ),
        Reference::Backend(service) => (vec![facts.had(service)], "is served by the release's Service"),
        Reference::Subjects(subjects) => (
            subjects.iter().map(|subject| subject.as_ref().is_some_and(is_our_account)).collect(),
            "binds the release's ServiceAccount",
        ),
        Reference::Holder(_) | Reference::Claim { .. } => return None,
    };
    match (ours.contains(&true), ours.contains(&false), reference) {
        (false, ..) => None,
        (true, false, _) => Rule::RefersToRelease.shows(Relation::Attached, format!("it {what}")),
        (true, true, Reference::Subjects(_)) => {
            Rule::RefersToRelease.shows(Relation::Shared, format!("it {what}, but others too"))
        }
        (true, true, _) => Rule::RefersToRelease
            .shows(Relation::Weak, format!("it {what}, but others too: remove that webhook from it")),
    }
}

/// Kubernetes deletes these with their Service, though they have no owner reference.
pub fn endpoints(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_it = object.id.is("", "Endpoints")
        && !field_managers::of(object).any(field_managers::is_human)
        && facts.had(&ObjectId { kind: "Service".into(), ..object.id.clone() });
    if !is_it {
        return None;
    }
    Rule::Endpoints.shows(Relation::Owned, "it lists the pods of the release's Service")
}

pub fn held_lease(facts: &Facts, lease: &Meta) -> Option<Evidence> {
    let Reference::Holder(holder) = facts.snapshot.references.get(&lease.uid)? else { return None };
    let is_ours = facts.deleted_ids().any(|pod| leases::is_pod(holder, &lease.id, pod))
        || facts.inventory.shipped.iter().any(|shipped| leases::is_pod_of(holder, &lease.id, &shipped.id));
    if !is_ours {
        return None;
    }
    match facts.other_maker(lease) {
        Lookup::Found(other) => Rule::HeldLease.shows(Relation::Shared, format!("the {other} may use this Lease too")),
        Lookup::Unknown => {
            Rule::HeldLease.shows(Relation::Weak, "held by the release's pod, and other installs could not be seen")
        }
        Lookup::Absent => Rule::HeldLease.shows(Relation::Attached, "held by the release's pod"),
    }
}

/// A PersistentVolume whose claim is deleted.
pub fn bound_volume(facts: &Facts, volume: &Meta) -> Option<Evidence> {
    let Reference::Claim { uid, .. } = facts.snapshot.references.get(&volume.uid)? else { return None };
    let claim = facts.entries.get(uid.as_str()).filter(|claim| claim.is_deleted())?;
    Rule::BoundVolume.shows(Relation::Attached, format!("the volume of the {}", claim.id))
}

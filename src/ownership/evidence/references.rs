//! Evidence from what an object points at.

use crate::{
    object::{kinds::ObjectId, listing::Lookup, meta::Meta, rbac::Account, workload::Mounts},
    ownership::{
        facts::Facts,
        plan::{Evidence, Relation},
        snapshot::Reference,
    },
};

pub fn claim_of_stateful_set(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let made = |set: &&Mounts| {
        set.made(&object.id) && facts.had(&ObjectId::new("apps/v1", "StatefulSet", Some(&set.namespace), &set.name))
    };
    let set = facts.inventory.mounts.iter().find(made)?;
    Relation::Attached.because(format!("a claim of the StatefulSet {}", set.name))
}

/// A webhook configuration, an APIService or a binding.
pub fn to_services_or_accounts(facts: &Facts, object: &Meta) -> Option<Evidence> {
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
        Reference::Holder(_) => return None,
    };
    match (ours.contains(&true), ours.contains(&false), reference) {
        (false, ..) => None,
        (true, false, _) => Relation::Attached.because(format!("it {what}")),
        (true, true, Reference::Subjects(_)) => Relation::Shared.because(format!("it {what}, but others too")),
        (true, true, _) => Relation::Weak.because(format!("it {what}, but others too: remove that webhook from it")),
    }
}

/// Kubernetes keeps these beside a Service, with no owner reference.
pub fn endpoints(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_it = object.id.is("", "Endpoints")
        && object.managers.iter().all(|manager| manager.name == "kube-controller-manager")
        && facts.had(&ObjectId { kind: "Service".into(), ..object.id.clone() });
    if !is_it {
        return None;
    }
    Relation::Owned.because("it lists the pods of the release's Service")
}

pub fn held_lease(facts: &Facts, lease: &Meta) -> Option<Evidence> {
    let Reference::Holder(holder) = facts.snapshot.references.get(&lease.uid)? else { return None };
    let is_ours = facts.deleted_ids().any(|pod| is_pod(holder, &lease.id, pod))
        || facts.inventory.shipped.iter().any(|shipped| was_pod_of(holder, &lease.id, &shipped.id));
    if !is_ours {
        return None;
    }
    match facts.other_maker(lease) {
        Lookup::Found(other) => Relation::Shared.because(format!("the {other} may use this Lease too")),
        Lookup::Unknown => Relation::Weak.because("held by the release's pod, and other installs could not be seen"),
        Lookup::Absent => Relation::Attached.because("held by the release's pod"),
    }
}

/// Leader election writes the pod's name, alone or before a suffix.
fn is_pod(holder: &str, lease: &ObjectId, pod: &ObjectId) -> bool {
    let is_named = holder.strip_prefix(&pod.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '-']));
    // A StatefulSet's pod has a namesake in every other install.
    let is_unique = pod.name.rsplit('-').next().is_some_and(|suffix| suffix.len() == 5);
    pod.kind == "Pod" && is_named && (pod.namespace == lease.namespace || is_unique)
}

/// A Deployment's pods are `NAME-HASH-SUFFIX`, in an alphabet without vowels.
fn was_pod_of(holder: &str, lease: &ObjectId, workload: &ObjectId) -> bool {
    let is_generated = |step: &str| step.len() >= 5 && step.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    let rest = holder.split('_').next().and_then(|pod| pod.strip_prefix(&workload.name)?.strip_prefix('-'));
    workload.kind == "Deployment"
        && workload.namespace == lease.namespace
        && rest.and_then(|rest| rest.split_once('-')).is_some_and(|(set, pod)| is_generated(set) && is_generated(pod))
}

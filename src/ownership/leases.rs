//! Which pod a Lease's holder is.

use crate::object::kinds::ObjectId;

/// Leader election writes the pod's name, alone or before a suffix.
pub fn is_pod(holder: &str, lease: &ObjectId, pod: &ObjectId) -> bool {
    let is_named =
        holder.strip_prefix(pod.name.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '-']));
    // A StatefulSet's pod has a namesake in every other install.
    let is_unique = pod.name.rsplit('-').next().is_some_and(|suffix| suffix.len() == 5);
    pod.kind == "Pod" && is_named && (pod.namespace == lease.namespace || is_unique)
}

/// A Deployment's pods are `NAME-HASH-SUFFIX`, in an alphabet without vowels.
pub fn is_pod_of(holder: &str, lease: &ObjectId, workload: &ObjectId) -> bool {
    let is_generated = |step: &str| step.len() >= 5 && step.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    let rest = holder.split('_').next().and_then(|pod| pod.strip_prefix(workload.name.as_str())?.strip_prefix('-'));
    workload.kind == "Deployment"
        && workload.namespace == lease.namespace
        && rest.and_then(|rest| rest.split_once('-')).is_some_and(|(set, pod)| is_generated(set) && is_generated(pod))
}

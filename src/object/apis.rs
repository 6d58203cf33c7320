//! Which API versions each version of Kubernetes serves by default. A version of Kubernetes is its minor number.
//!
//! The numbers are those of `zz_generated.prerelease-lifecycle.go` in `k8s.io/api`, or where that comes first, of the
//! release whose `k8s.io/api` no longer has the type.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{common::Object, json::Json, kinds, resources};

/// Each API version with its kinds, and the Kubernetes that added them, if that is later than the oldest supported.
const STABLE: &[(&str, &str, u64)] = &[
    (
        "v1",
        "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume \
         PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
        0,
    ),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", 0),
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", 30),
    ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding", 36),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", 0),
    ("apiregistration.k8s.io/v1", "APIService", 0),
    ("apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", 0),
    ("authentication.k8s.io/v1", "TokenReview", 0),
    ("authentication.k8s.io/v1", "SelfSubjectReview", 28),
    (
        "authorization.k8s.io/v1",
        "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
        0,
    ),
    ("autoscaling/v1", "HorizontalPodAutoscaler", 0),
    ("autoscaling/v2", "HorizontalPodAutoscaler", 0),
    ("batch/v1", "CronJob Job", 0),
    ("certificates.k8s.io/v1", "CertificateSigningRequest", 0),
    ("certificates.k8s.io/v1", "ClusterTrustBundle PodCertificateRequest", 37),
    ("coordination.k8s.io/v1", "Lease", 0),
    ("discovery.k8s.io/v1", "EndpointSlice", 0),
    ("events.k8s.io/v1", "Event", 0),
    ("flowcontrol.apiserver.k8s.io/v1", "FlowSchema PriorityLevelConfiguration", 29),
    ("networking.k8s.io/v1", "Ingress IngressClass NetworkPolicy", 0),
    ("networking.k8s.io/v1", "IPAddress ServiceCIDR", 33),
    ("node.k8s.io/v1", "RuntimeClass", 0),
    ("policy/v1", "PodDisruptionBudget", 0),
    ("rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding Role RoleBinding", 0),
    ("resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", 34),
    ("resource.k8s.io/v1", "DeviceTaintRule", 37),
    ("scheduling.k8s.io/v1", "PriorityClass", 0),
    ("storage.k8s.io/v1", "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment", 0),
    ("storage.k8s.io/v1", "VolumeAttributesClass", 34),
    ("storagemigration.k8s.io/v1", "StorageVersionMigration", 37),
];

/// Each API version with its kinds, and the first Kubernetes without them.
const REMOVED: &[(&str, &str, u64)] = &[
    ("extensions/v1beta1", "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet", 16),
    ("apps/v1beta1", "ControllerRevision Deployment ReplicaSet StatefulSet", 16),
    ("apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", 16),
    ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", 22),
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 22),
    ("apiregistration.k8s.io/v1beta1", "APIService", 22),
    ("authentication.k8s.io/v1beta1", "TokenReview", 22),
    (
        "authorization.k8s.io/v1beta1",
        "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
        22,
    ),
    ("certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22),
    ("coordination.k8s.io/v1beta1", "Lease", 22),
    ("extensions/v1beta1", "Ingress", 22),
    ("networking.k8s.io/v1beta1", "Ingress IngressClass", 22),
    ("rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", 22),
    ("scheduling.k8s.io/v1beta1", "PriorityClass", 22),
    ("storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", 22),
    ("autoscaling/v2beta1", "HorizontalPodAutoscaler", 25),
    ("batch/v1beta1", "CronJob", 25),
    ("discovery.k8s.io/v1beta1", "EndpointSlice", 25),
    ("events.k8s.io/v1beta1", "Event", 25),
    ("node.k8s.io/v1beta1", "RuntimeClass", 25),
    ("policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy", 25),
    ("autoscaling/v2beta2", "HorizontalPodAutoscaler", 26),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema PriorityLevelConfiguration", 26),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27),
    ("flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema PriorityLevelConfiguration", 29),
    ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration", 32),
];

/// As [`REMOVED`], for those that a cluster served only if its admin switched them on.
const REMOVED_OPTIONAL: &[(&str, &str, u64)] = &[
    ("settings.k8s.io/v1alpha1", "PodPreset", 20),
    ("admissionregistration.k8s.io/v1alpha1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", 32),
    ("admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", 34),
    ("authentication.k8s.io/v1alpha1", "SelfSubjectReview", 32),
    ("authentication.k8s.io/v1beta1", "SelfSubjectReview", 33),
    ("certificates.k8s.io/v1alpha1", "PodCertificateRequest", 35),
    ("certificates.k8s.io/v1alpha1", "ClusterTrustBundle", 37),
    ("networking.k8s.io/v1alpha1", "ClusterCIDR", 29),
    ("networking.k8s.io/v1alpha1", "IPAddress ServiceCIDR", 33),
    ("networking.k8s.io/v1beta1", "IPAddress ServiceCIDR", 37),
    ("resource.k8s.io/v1alpha1", "ResourceClaim ResourceClaimTemplate", 27),
    ("resource.k8s.io/v1alpha2", "ResourceClaim ResourceClaimTemplate ResourceSlice", 31),
    ("resource.k8s.io/v1alpha3", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", 34),
    ("storage.k8s.io/v1alpha1", "VolumeAttributesClass", 35),
    ("storage.k8s.io/v1beta1", "VolumeAttributesClass", 37),
    ("storagemigration.k8s.io/v1alpha1", "StorageVersionMigration", 35),
];

/// Each API version, and each again with a kind after it, as a cluster tells them to a chart.
pub fn served_by(kubernetes: u64) -> BTreeSet<String> {
    let stable = STABLE.iter().filter(|(_, _, added)| *added <= kubernetes);
    let not_yet_removed = REMOVED.iter().filter(|(_, _, removed)| kubernetes < *removed);
    let mut served = BTreeSet::new();
    for (api, kinds, _) in stable.chain(not_yet_removed) {
        served.insert((*api).to_owned());
        served.extend(kinds.split_whitespace().map(|kind| format!("{api}/{kind}")));
    }
    served
}

/// Whether it is an alpha or beta version of one of Kubernetes's own groups, with or without a kind.
pub fn is_prerelease(api: &str) -> bool {
    let version = api.split('/').nth(1).unwrap_or_default();
    resources::is_builtin_group(kinds::group_of(api)) && (version.contains("alpha") || version.contains("beta"))
}

/// Whether the Kubernetes of some time served it by default.
pub fn was_ever_served(api: &str) -> bool {
    let is_it = |(known, kinds, _): &(&str, &str, u64)| match api.strip_prefix(known) {
        Some(rest) => rest.is_empty() || kinds.split_whitespace().any(|kind| rest.strip_prefix('/') == Some(kind)),
        None => false,
    };
    STABLE.iter().chain(REMOVED).any(is_it)
}

/// If the object's API version is gone: since when, and what took its place.
pub fn removal_of(object: &Value) -> Option<String> {
    let (api, kind) = (Object(object).api_version(), object.kind());
    let has_kind = |kinds: &str| kinds.split_whitespace().any(|known| known == kind);
    let of_kind = || REMOVED.iter().chain(REMOVED_OPTIONAL).filter(|(_, kinds, _)| has_kind(kinds));
    let gone = if let Some((_, _, removed)) = of_kind().find(|(known, ..)| *known == api) {
        format!("Kubernetes 1.{removed} and later do not serve")
    } else if api.contains("alpha") && of_kind().any(|(known, ..)| kinds::group_of(known) == kinds::group_of(api)) {
        // Most of the oldest alphas have no number on record.
        "Kubernetes no longer serves".to_owned()
    } else {
        return None;
    };
    let successor = STABLE.iter().rfind(|(_, kinds, _)| has_kind(kinds));
    let instead = successor.map_or("nothing replaces it".to_owned(), |(stable, ..)| format!("{stable} replaces it"));
    Some(format!("{gone} {api} {kind}, and {instead}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_api_is_served_from_the_version_that_added_it_until_the_one_that_removed_it() {
        for (api, first) in [
            ("flowcontrol.apiserver.k8s.io/v1", 29),
            ("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", 30),
            ("resource.k8s.io/v1", 34),
            ("admissionregistration.k8s.io/v1/MutatingAdmissionPolicy", 36),
            ("certificates.k8s.io/v1/ClusterTrustBundle", 37),
        ] {
            assert_eq!([first - 1, first].map(|minor| served_by(minor).contains(api)), [false, true], "{api}");
        }
        let flow_control = "flowcontrol.apiserver.k8s.io/v1beta3";
        assert_eq!([31, 32].map(|minor| served_by(minor).contains(flow_control)), [true, false]);
    }

    #[test]
    fn an_api_that_was_off_by_default_was_never_served() {
        let policy = "admissionregistration.k8s.io/v1beta1/ValidatingAdmissionPolicy";
        assert!(!served_by(29).contains(policy) && !was_ever_served(policy));
        assert!(is_prerelease("storagemigration.k8s.io/v1alpha1"));
    }
}

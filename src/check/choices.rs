//! Fields of Kubernetes that take one of a few words. Its schemas call them text, so the words are listed here.

use serde_json::Value;

use super::{Findings, rules};
use crate::{
    model::placeholder,
    object::{
        common::Object,
        json::{Json, child_pointer},
        kinds, resources,
    },
    problem::{Place, suggest},
};

const PULL_POLICIES: &str = "Always IfNotPresent Never";
const RESTART_POLICIES: &str = "Always OnFailure Never";
const MESSAGE_POLICIES: &str = "File FallbackToLogsOnError";
const PROFILES: &str = "RuntimeDefault Localhost Unconfined";
const NODE_OPERATORS: &str = "In NotIn Exists DoesNotExist Gt Lt";

/// By how a field's path ends, without the indexes of lists. The first that fits counts.
const CHOICES: &[(&str, &str)] = &[
    ("containers/imagePullPolicy", PULL_POLICIES),
    ("containers/restartPolicy", RESTART_POLICIES),
    ("containers/terminationMessagePolicy", MESSAGE_POLICIES),
    ("initContainers/imagePullPolicy", PULL_POLICIES),
    ("initContainers/restartPolicy", RESTART_POLICIES),
    ("initContainers/terminationMessagePolicy", MESSAGE_POLICIES),
    ("resizePolicy/restartPolicy", "NotRequired RestartContainer"),
    ("ports/protocol", "TCP UDP SCTP"),
    ("httpGet/scheme", "HTTP HTTPS"),
    ("volumeMounts/mountPropagation", "None HostToContainer Bidirectional"),
    ("volumeMounts/recursiveReadOnly", "Disabled IfPossible Enabled"),
    ("seccompProfile/type", PROFILES),
    ("appArmorProfile/type", PROFILES),
    ("securityContext/procMount", "Default Unmasked"),
    ("securityContext/fsGroupChangePolicy", "OnRootMismatch Always"),
    ("securityContext/seLinuxChangePolicy", "Recursive MountOption"),
    ("securityContext/supplementalGroupsPolicy", "Merge Strict"),
    ("spec/dnsPolicy", "ClusterFirst ClusterFirstWithHostNet Default None"),
    ("spec/os/name", "linux windows"),
    ("spec/preemptionPolicy", "PreemptLowerPriority Never"),
    ("spec/restartPolicy", RESTART_POLICIES),
    ("tolerations/effect", "NoSchedule PreferNoSchedule NoExecute"),
    ("tolerations/operator", "Equal Exists Gt Lt"),
    ("nodeSelectorTerms/matchExpressions/operator", NODE_OPERATORS),
    ("preference/matchExpressions/operator", NODE_OPERATORS),
    ("Selector/matchExpressions/operator", "In NotIn Exists DoesNotExist"),
    ("spec/selector/matchExpressions/operator", "In NotIn Exists DoesNotExist"),
    ("topologySpreadConstraints/whenUnsatisfiable", "DoNotSchedule ScheduleAnyway"),
    ("topologySpreadConstraints/nodeAffinityPolicy", "Honor Ignore"),
    ("topologySpreadConstraints/nodeTaintsPolicy", "Honor Ignore"),
    ("volumes/image/pullPolicy", PULL_POLICIES),
    ("hostPath/type", "Directory DirectoryOrCreate File FileOrCreate Socket CharDevice BlockDevice"),
    ("spec/accessModes", "ReadWriteOnce ReadWriteOncePod ReadOnlyMany ReadWriteMany"),
    ("spec/volumeMode", "Filesystem Block"),
    ("spec/strategy/type", "RollingUpdate Recreate"),
    ("spec/updateStrategy/type", "RollingUpdate OnDelete"),
    ("spec/podManagementPolicy", "OrderedReady Parallel"),
    ("persistentVolumeClaimRetentionPolicy/whenDeleted", "Retain Delete"),
    ("persistentVolumeClaimRetentionPolicy/whenScaled", "Retain Delete"),
    ("spec/completionMode", "NonIndexed Indexed"),
    ("spec/concurrencyPolicy", "Allow Forbid Replace"),
    ("spec/podReplacementPolicy", "TerminatingOrFailed Failed"),
    ("Service/spec/type", "ClusterIP NodePort LoadBalancer ExternalName"),
    ("Service/spec/sessionAffinity", "None ClientIP"),
    ("Service/spec/externalTrafficPolicy", "Cluster Local"),
    ("Service/spec/internalTrafficPolicy", "Cluster Local"),
    ("Service/spec/ipFamilies", "IPv4 IPv6"),
    ("Service/spec/ipFamilyPolicy", "SingleStack PreferDualStack RequireDualStack"),
    ("NetworkPolicy/spec/policyTypes", "Ingress Egress"),
    ("spec/unhealthyPodEvictionPolicy", "IfHealthyBudget AlwaysAllow"),
    ("Binding/roleRef/kind", "Role ClusterRole"),
    ("Binding/subjects/kind", "ServiceAccount User Group"),
    ("webhooks/failurePolicy", "Fail Ignore"),
    ("webhooks/matchPolicy", "Equivalent Exact"),
    ("webhooks/reinvocationPolicy", "Never IfNeeded"),
    ("webhooks/sideEffects", "None NoneOnDryRun"),
    ("webhooks/rules/operations", "CREATE UPDATE DELETE CONNECT *"),
    ("webhooks/rules/scope", "Cluster Namespaced *"),
];

/// Maps whose keys are the author's, and what the API server ignores.
const FREE_FORM: [&str; 4] = ["metadata", "data", "stringData", "status"];

/// An object of any kind. Only those of Kubernetes are checked.
pub fn check_object(object: &Value, place: &Place, findings: &mut Findings) {
    let group = kinds::group_of(Object(object).api_version());
    if resources::is_builtin_group(group) && object.kind() != kinds::CRD {
        check(object, object.kind(), object, place, findings);
    }
}

/// `path` is how the part's path ends in an object: `spec` for a pod, or `webhooks` for a webhook.
pub fn check(part: &Value, path: &str, owner: &Value, place: &Place, findings: &mut Findings) {
    visit(part, path, "", &mut |word, path, pointer| {
        let Some((_, choices)) = CHOICES.iter().find(|(end, _)| path.ends_with(end)) else { return };
        // Kubernetes reads empty text as unset.
        if word.is_empty() || placeholder::occurs_in(word) || choices.split(' ').any(|choice| choice == word) {
            return;
        }
        let field = path.rsplit('/').next().unwrap_or(path);
        let message = format!("`{word}` is not a choice for {field}. {}", suggest(word, choices.split(' ')));
        findings.add(rules::INVALID_CHOICE, owner, place.at(pointer), message);
    });
}

fn visit(value: &Value, path: &str, pointer: &str, found: &mut impl FnMut(&str, &str, &str)) {
    if let Some(word) = value.as_str() {
        found(word, path, pointer);
    }
    for (index, item) in value.list().iter().enumerate() {
        visit(item, path, &format!("{pointer}/{index}"), found);
    }
    for (key, item) in value.entries().filter(|(key, _)| !FREE_FORM.contains(&key.as_str()) && !key.contains('/')) {
        visit(item, &format!("{path}/{key}"), &child_pointer(pointer, key), found);
    }
}

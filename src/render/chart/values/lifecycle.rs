//! The values that steer a chart's CRDs, its uninstall and the pods of its hooks.

use serde_json::{Value, json};

use super::{
    super::setting::Setting,
    shapes::{image, resources, text_map},
};
use crate::{
    model::Model,
    object::{image::Image, json::object},
};

const SHELL_IMAGE: &str = "docker.io/library/busybox:1.37.0-musl";
const KUBECTL_IMAGE: &str = "registry.k8s.io/kubectl:v1.34.3";
pub const HOOK_IMAGES: [&str; 2] = [SHELL_IMAGE, KUBECTL_IMAGE];

/// What an empty tag means for each of the hooks' images.
pub fn hook_tags() -> Value {
    json!({"shell": Image::parse(SHELL_IMAGE).tag, "kubectl": Image::parse(KUBECTL_IMAGE).tag})
}

pub fn crd_policy(model: &Model) -> Vec<Setting> {
    let policies = ["auto", "adopt", "skip"];
    let properties = json!({
        "policy": {"enum": policies},
        "onUninstall": {"enum": ["delete", "keep", "block"]},
        "order": {"type": "integer"},
    });
    let one = json!({"type": "object", "additionalProperties": false, "properties": properties});
    let by_name = object(model.crds.iter().map(|crd| (crd.name(), one.clone())));
    // A base chart may have further CRDs under other values.
    let others = if model.spec.chart.base.is_some() { one } else { json!(false) };
    let overrides = json!({"type": ["object", "null"], "additionalProperties": others, "properties": by_name});
    vec![
        Setting::choice(
            "policy",
            "auto: create or upgrade ours, use another's. adopt: take over. skip: leave alone.",
            &policies,
        ),
        Setting::new(
            "overrides",
            "By CRD name: policy, onUninstall (delete, keep or block) and order.",
            json!({}),
            overrides,
        ),
        Setting::like(
            "checkSkipped",
            "On the upgrade from another chart, stops if Helm would delete a skipped CRD. It needs the right to read CRDs.",
            true,
        ),
    ]
}

pub fn crds(model: &Model, only: bool) -> Setting {
    let mut settings = crd_policy(model);
    settings.extend([
        Setting::like("only", "Installs the CRDs and nothing that runs.", only),
        Setting::like(
            "aggregateRoles",
            "Adds the resources to the view, edit and admin roles.",
            !only && model.spec.chart.aggregate_roles != Some(false),
        ),
    ]);
    Setting::group("crds", settings)
}

pub fn uninstall() -> Vec<Setting> {
    vec![
        Setting::choice(
            "elsewhere",
            "Resources outside the release's namespace: ask (stop first), keep or delete.",
            &["ask", "keep", "delete"],
        ),
        Setting::choice(
            "volumes",
            "Volumes that a deleted resource owns: ask (stop first), keep or delete.",
            &["ask", "keep", "delete"],
        ),
        Setting::choice("older", "Resources and operands older than the release: keep or delete.", &["keep", "delete"]),
        Setting::choice(
            "stranded",
            "Finalized resources under another's CRD: stop, keep or delete.",
            &["stop", "keep", "delete"],
        ),
        Setting::like("underArgoCD", "Deletes also under Argo CD, even if an Application goes without cascade.", false),
    ]
}

pub fn hook_pods(model: &Model) -> Vec<Setting> {
    let restricted = json!({
        "runAsNonRoot": true,
        "runAsUser": 65532,
        "runAsGroup": 65532,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    vec![
        Setting::like("deadlineSeconds", "How long a hook may take in all.", 1800),
        Setting::like("patienceSeconds", "How long a hook waits without progress.", 90),
        text_map("podLabels", "Labels of the hooks' pods."),
        text_map("podAnnotations", "Annotations of the hooks' pods."),
        Setting::like("podSecurityContext", "On OpenShift, the default user is left out.", restricted),
        resources(
            &json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}}),
        ),
        Setting::repeat("shellImage", "", image(model, SHELL_IMAGE, None)),
        Setting::repeat("kubectlImage", "", image(model, KUBECTL_IMAGE, None)),
    ]
}

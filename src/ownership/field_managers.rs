//! What `managedFields` tell of who made an object. A manager's name is self-declared, so it is read with doubt.

use crate::object::meta::Meta;

/// Names that many programs write under.
const GENERIC: &str = "manager controller controller-manager operator main app server bin run start entrypoint webhook agent \
    unknown sh bash env python python3 java node dotnet tini dumb-init busybox go-http-client openapi-generator \
    swagger-codegen fabric8-kubernetes-client okhttp vertx-webclient kopf node-fetch before-first-apply";
/// Tools with which people, or their pipelines, write.
const HUMAN: [&str; 14] = [
    "kubectl",
    "oc",
    "helm",
    "kustomize",
    "kapp",
    "argocd",
    "terraform",
    "pulumi",
    "k9s",
    "mozilla",
    "curl",
    "dashboard",
    "headlamp",
    "dunnage",
];
pub const AGGREGATOR: &str = "clusterrole-aggregation-controller";
const KUBERNETES: [&str; 6] =
    [AGGREGATOR, "kube-controller-manager", "kube-scheduler", "kubelet", "kube-apiserver", "k3s"];

pub fn is_generic(name: &str) -> bool {
    GENERIC.split_whitespace().any(|generic| generic.eq_ignore_ascii_case(name))
}

/// Whether `manager` is the field manager of this program and few others, as `kubectl-create` is kubectl's.
pub fn writes_as(program: &str, manager: &str) -> bool {
    let rest = manager.strip_prefix(program).filter(|_| !program.is_empty() && !is_generic(program));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '/']))
}

pub fn is_human(name: &str) -> bool {
    let first = name.split(['-', '/', '.', ' ']).next().unwrap_or(name);
    HUMAN.iter().any(|tool| tool.eq_ignore_ascii_case(first))
}

/// Its field managers, apart from Kubernetes itself.
pub fn of(object: &Meta) -> impl Iterator<Item = &str> {
    object.managers.iter().map(|manager| manager.name.as_str()).filter(|name| !KUBERNETES.contains(name))
}

/// Whether it has field managers, and no person is among them.
pub fn made_by_program(object: &Meta) -> bool {
    of(object).next().is_some() && !of(object).any(is_human)
}

/// These kinds can be created without a field, and then their creator leaves no trace.
pub fn may_have_hidden_creator(object: &Meta) -> bool {
    let written_at_creation =
        object.managers.iter().any(|manager| manager.time.duration_since(object.created).as_secs() <= 1);
    ["ConfigMap", "ServiceAccount", "Lease", "Role", "ClusterRole", "Endpoints"].contains(&object.id.kind.as_str())
        && !written_at_creation
}

//! What `managedFields` tell of who made an object. A manager's name is self-declared, so it is read with doubt.

use crate::object::meta::{Manager, Meta};

/// Names that many programs write under.
const GENERIC: &str = "manager controller controller-manager operator main app server bin run start entrypoint webhook agent \
    unknown sh bash env python python3 java node dotnet tini dumb-init busybox go-http-client openapi-generator \
    swagger-codegen fabric8-kubernetes-client okhttp vertx-webclient kopf kr8s pykube-ng python-httpx python-requests \
    ansible-operator shell-operator node-fetch before-first-apply";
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
/// Those of kubectl's commands that create nothing.
const EDITORS: [&str; 7] = ["annotate", "label", "edit", "patch", "set", "rollout", "scale"];
pub const AGGREGATOR: &str = "clusterrole-aggregation-controller";
const KUBERNETES: [&str; 6] =
    [AGGREGATOR, "kube-controller-manager", "kube-scheduler", "kubelet", "kube-apiserver", "k3s"];

pub fn is_generic(name: &str) -> bool {
    GENERIC.split_whitespace().any(|generic| generic.eq_ignore_ascii_case(name))
}

/// Whether they differ only in case and punctuation, as `WidgetOperator` and `widget-operator` do.
pub fn is_same_name(program: &str, manager: &str) -> bool {
    let letters = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    letters(program).eq(letters(manager)) && letters(program).next().is_some()
}

/// Whether `manager` is the field manager of this program and few others, as `kubectl-create` is kubectl's.
pub fn writes_as(program: &str, manager: &str) -> bool {
    let rest = manager.strip_prefix(program).filter(|_| !program.is_empty() && !is_generic(program));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '/']))
}

pub fn is_named_after(program: &str, manager: &str) -> bool {
    is_same_name(program, manager) || writes_as(program, manager)
}

pub fn is_human(name: &str) -> bool {
    let first = name.split(['-', '/', '.', ' ']).next().unwrap_or(name);
    HUMAN.iter().any(|tool| tool.eq_ignore_ascii_case(first))
}

pub fn is_kubernetes(name: &str) -> bool {
    KUBERNETES.contains(&name)
}

/// Its field managers, apart from Kubernetes itself.
pub fn writers(object: &Meta) -> impl Iterator<Item = &Manager> {
    object.managers.iter().filter(|manager| !is_kubernetes(&manager.name))
}

/// The names of its [`writers`].
pub fn of(object: &Meta) -> impl Iterator<Item = &str> {
    writers(object).map(|manager| manager.name.as_str())
}

/// Whether it has field managers, and no person is among them.
pub fn made_by_program(object: &Meta) -> bool {
    of(object).next().is_some() && !of(object).any(is_human)
}

/// A manager's time is that of its last change, so a creator that wrote again is not known by this.
fn wrote_at_creation(object: &Meta, manager: &Manager) -> bool {
    manager.time.duration_since(object.created).as_secs() <= 1
}

/// Whether `other` created it, as far as can be told, and `ours` only changed it.
pub fn is_likelier_creator(object: &Meta, other: &Manager, ours: &[&Manager]) -> bool {
    if other.name.strip_prefix("kubectl-").is_some_and(|command| EDITORS.contains(&command)) {
        return false;
    }
    if other.fields.content != ours.iter().any(|manager| manager.fields.content) {
        return other.fields.content;
    }
    !ours.iter().any(|manager| wrote_at_creation(object, manager))
        && (wrote_at_creation(object, other) || is_human(&other.name))
}

/// These kinds can be created without a field, and then their creator leaves no trace.
pub fn may_have_hidden_creator(object: &Meta) -> bool {
    ["ConfigMap", "ServiceAccount", "Lease", "Role", "ClusterRole", "Endpoints"].contains(&object.id.kind.as_str())
        && !object.managers.iter().any(|manager| wrote_at_creation(object, manager))
}

//! What a workload may do, as Kubernetes would decide it.

use serde_json::{Value, json};

use crate::{
    model::placeholder::NAMESPACE,
    object::{
        aggregation::ClusterRoles,
        common::Object,
        json::Json,
        kinds, rbac,
        rbac::{Grant, PolicyRule},
        roles::{Binding, Role},
    },
};

/// Kubernetes's own roles for users, as far as they tell what an operator may watch. Each of the last three also takes
/// the rules of the package's roles that are labelled for it.
fn builtin_roles() -> Vec<Value> {
    let label = |role: &str| json!({format!("{}/aggregate-to-{role}", kinds::RBAC): "true"});
    let role = |name: &str, labels: Value| json!({"kind": "ClusterRole", "metadata": {"name": name, "labels": labels}});
    let (mut all, mut reader) = (role("cluster-admin", Value::Null), role("system:aggregate-to-view", label("view")));
    all["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    reader["rules"] = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]}]);
    let mut roles = vec![all, reader];
    for (name, labels) in [("view", label("edit")), ("edit", label("admin")), ("admin", Value::Null)] {
        let mut aggregated = role(name, labels);
        aggregated["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": label(name)}]});
        roles.push(aggregated);
    }
    roles
}

/// An object without a namespace is in the release's.
fn namespace_of(object: &Value) -> &str {
    Object(object).namespace().unwrap_or(NAMESPACE)
}

/// What `objects` grant to a ServiceAccount of the release's namespace, by its name or through a group.
pub fn grants_of(objects: &[Value], account: &str) -> Vec<Grant> {
    let builtin = builtin_roles();
    let cluster_roles = ClusterRoles::among(builtin.iter().chain(objects));
    let mut grants = Vec::new();
    for binding in objects.iter().filter(|object| rbac::is_binding(object)) {
        let (view, namespace) = (Binding(binding), namespace_of(binding));
        if !view.subjects().iter().any(|subject| subject.includes(NAMESPACE, account, namespace)) {
            continue;
        }
        let rules = if view.role_kind() == "ClusterRole" {
            cluster_roles.get(view.role_name()).map(|role| cluster_roles.rules(role))
        } else {
            let wanted = ("Role", view.role_name(), namespace);
            objects.iter().find(|it| (it.kind(), it.name(), namespace_of(it)) == wanted).map(|role| Role(role).rules())
        };
        let reach = (binding.kind() == "RoleBinding").then(|| namespace.to_owned());
        let rules = rules.into_iter().flatten().map(|rule| PolicyRule::of(rule.0));
        grants.extend(rules.map(|rule| Grant { namespace: reach.clone(), rule }));
    }
    grants
}

//! What a service account may do, worked out from roles and bindings.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::Json;

/// A policy rule, and the namespace where it holds: everywhere if that is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub namespace: String,
    pub rule: Value,
}

impl Grant {
    pub fn allows(&self, verb: &str, group: &str, resource: &str) -> bool {
        let has = |field: &str, wanted: &str| self.rule[field].texts().any(|given| given == wanted || given == "*");
        has("verbs", verb) && has("apiGroups", group) && has("resources", resource)
    }

    /// Whether the rule spells out the group, which a wildcard does not.
    pub fn names_group(&self, group: &str) -> bool {
        self.rule["apiGroups"].texts().any(|given| given == group)
    }

    pub fn reaches(&self, namespace: &str) -> bool {
        self.namespace.is_empty() || self.namespace == namespace
    }
}

pub fn is_binding(object: &Value) -> bool {
    matches!(object.kind(), "RoleBinding" | "ClusterRoleBinding")
}

/// The namespace and name of a binding's subject, if it is a service account.
pub fn account_of<'a>(subject: &'a Value, binding: &'a Value) -> Option<(&'a str, &'a str)> {
    let given = subject["namespace"].as_str().filter(|namespace| !namespace.is_empty());
    (subject.kind() == "ServiceAccount")
        .then(|| (given.unwrap_or(binding["metadata"]["namespace"].text()), subject["name"].text()))
}

/// What the bindings among `objects` grant to one service account by name.
pub fn grants(objects: &[&Value], account: (&str, &str)) -> Vec<Grant> {
    let binds = |binding: &Value| binding["subjects"].list().iter().any(|s| account_of(s, binding) == Some(account));
    let mut grants = Vec::new();
    for binding in objects.iter().filter(|object| is_binding(object) && binds(object)) {
        let namespace = if binding.kind() == "RoleBinding" { binding["metadata"]["namespace"].text() } else { "" };
        let role = objects.iter().find(|role| {
            role.kind() == binding["roleRef"].kind()
                && role.name() == binding["roleRef"]["name"].text()
                && (role.kind() == "ClusterRole" || role["metadata"]["namespace"].text() == namespace)
        });
        let rules = role.into_iter().flat_map(|role| role["rules"].list());
        grants.extend(rules.map(|rule| Grant { namespace: namespace.to_owned(), rule: rule.clone() }));
    }
    grants
}

/// Binds a service account to the role of that kind and name. Empty namespaces are left out.
pub fn binding(role_kind: &str, name: &str, namespace: &str, account: (&str, &str)) -> Value {
    json!({
        "apiVersion": super::kinds::RBAC_API,
        "kind": format!("{role_kind}Binding"),
        "metadata": json!({"name": name, "namespace": namespace}).without_blanks(),
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": name},
        "subjects": [json!({"kind": "ServiceAccount", "name": account.1, "namespace": account.0}).without_blanks()],
    })
}

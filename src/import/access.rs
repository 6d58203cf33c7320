//! What a workload may do, as Kubernetes would decide it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use serde_json::{Value, json};

use crate::{
    model::placeholder::NAMESPACE,
    object::{
        aggregation::ClusterRoles,
        common::Object,
        json::Json,
        kinds, rbac,
        rbac::{Grant, PolicyRule},
        roles::{Accounts, Binding, Role, Subject},
    },
};

static BUILTIN_ROLES: LazyLock<Vec<Value>> = LazyLock::new(builtin_roles);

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

/// The roles and bindings of an input.
pub struct Access<'a> {
    cluster_roles: ClusterRoles<'a>,
    /// By namespace and name.
    roles: HashMap<(&'a str, &'a str), &'a Value>,
    /// By the name of a ServiceAccount among their subjects, or `None` for a group. Each has its position.
    bindings: HashMap<Option<&'a str>, BTreeMap<usize, &'a Value>>,
}

impl<'a> Access<'a> {
    pub fn among(objects: &'a [Value]) -> Self {
        let (mut roles, mut bindings) = (HashMap::new(), HashMap::<_, BTreeMap<_, _>>::new());
        for role in objects.iter().filter(|object| object.kind() == "Role") {
            roles.entry((namespace_of(role), role.name())).or_insert(role);
        }
        for (position, binding) in objects.iter().enumerate().filter(|(_, object)| rbac::is_binding(object)) {
            for accounts in Binding(binding).subjects().into_iter().filter_map(Subject::accounts) {
                let name = match accounts {
                    Accounts::One { name, .. } => Some(name),
                    Accounts::AllIn(_) | Accounts::All => None,
                };
                bindings.entry(name).or_default().insert(position, binding);
            }
        }
        Self { cluster_roles: ClusterRoles::among(BUILTIN_ROLES.iter().chain(objects)), roles, bindings }
    }

    /// What a ServiceAccount of the release's namespace is granted, by its name or through a group.
    pub fn grants_of(&self, account: &str) -> Vec<Grant> {
        let bindings: &HashMap<Option<&str>, _> = &self.bindings;
        let candidates = [Some(account), None].into_iter().filter_map(|name| bindings.get(&name)).flatten();
        let mut grants = Vec::new();
        for binding in candidates.collect::<BTreeMap<_, _>>().into_values() {
            let (view, namespace) = (Binding(binding), namespace_of(binding));
            if !view.subjects().iter().any(|subject| subject.includes(NAMESPACE, account, namespace)) {
                continue;
            }
            let rules = if view.role_kind() == "ClusterRole" {
                self.cluster_roles.get(view.role_name()).map(|role| self.cluster_roles.rules(role))
            } else {
                self.roles.get(&(namespace, view.role_name())).map(|role| Role(role).rules())
            };
            let reach = (binding.kind() == "RoleBinding").then(|| namespace.to_owned());
            let rules = rules.into_iter().flatten().map(|rule| PolicyRule::of(rule.0));
            grants.extend(rules.map(|rule| Grant { namespace: reach.clone(), rule }));
        }
        grants
    }
}

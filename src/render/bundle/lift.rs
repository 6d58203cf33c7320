//! A ClusterRoleBinding must name its ServiceAccount's namespace, which a bundle does not know. So one that binds a
//! ClusterRole of the package becomes the CSV's `clusterPermissions`.

use serde_json::{Value, json};

use crate::{
    model::{Object, placeholder::NAMESPACE},
    object::{
        common,
        csv::Permission,
        json::Json,
        roles::{Binding, Role, Subject},
    },
};

fn is_bound_by(role: &Value, binding: &Value) -> bool {
    role.kind() == "ClusterRole"
        && Binding(binding).role_kind() == "ClusterRole"
        && Binding(binding).role_name() == role.name()
}

/// The role among `all` that this binds, if it is such a binding.
pub fn role_of<'a>(binding: &Value, all: &[&'a Value]) -> Option<&'a Value> {
    let is_own = |subject: &Subject| subject.kind() == "ServiceAccount" && subject.namespace() == Some(NAMESPACE);
    let subjects = Binding(binding).subjects();
    if binding.kind() != "ClusterRoleBinding" || subjects.is_empty() || !subjects.iter().all(is_own) {
        return None;
    }
    all.iter().copied().find(|role| is_bound_by(role, binding) && Role(role).aggregation_rule().is_null())
}

/// Takes such bindings, and the roles that only they use, out of `objects`. Gives the entries for the CSV.
pub fn cluster_permissions(objects: &mut Vec<&Object>) -> Vec<Value> {
    let all: Vec<&Value> = objects.iter().map(|extra| &extra.object).collect();
    let role_of = |binding: &Value| role_of(binding, &all);
    let mut entries: Vec<Value> = Vec::new();
    for (binding, role) in all.iter().filter_map(|binding| Some((binding, role_of(binding)?))) {
        for account in Binding(binding).subjects().into_iter().map(Subject::name) {
            let index =
                entries.iter().position(|entry| Permission(entry).service_account() == account).unwrap_or_else(|| {
                    entries.push(json!({"serviceAccountName": account, "rules": []}));
                    entries.len() - 1
                });
            for rule in Role(role).rules() {
                entries[index].push_to("rules", rule.0.clone());
            }
        }
    }
    let is_spent = |role: &Value| {
        let mut bindings = all.iter().filter(|binding| is_bound_by(role, binding)).peekable();
        let is_aggregated = common::Object(role).labels().entries().any(|(label, _)| label.contains("aggregate-to"));
        bindings.peek().is_some() && bindings.all(|binding| role_of(binding).is_some()) && !is_aggregated
    };
    objects.retain(|extra| role_of(&extra.object).is_none() && !is_spent(&extra.object));
    entries
}

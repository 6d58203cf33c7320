//! A ClusterRoleBinding must name its account's namespace, which a bundle does not know. So one that binds a
//! ClusterRole of the package becomes the CSV's `clusterPermissions`.

use serde_json::{Value, json};

use crate::{
    model::{Object, placeholder::NAMESPACE},
    object::json::Json,
};

/// Takes such bindings, and the roles that only they use, out of `objects`. Gives the entries for the CSV.
pub fn cluster_permissions(objects: &mut Vec<&Object>) -> Vec<Value> {
    let all: Vec<&Value> = objects.iter().map(|extra| &extra.object).collect();
    let is_bound_by = |role: &Value, binding: &Value| {
        role.kind() == "ClusterRole"
            && binding["roleRef"].kind() == "ClusterRole"
            && binding["roleRef"]["name"] == role.name()
    };
    let role_of = |binding: &Value| {
        let is_own = |subject: &Value| subject.kind() == "ServiceAccount" && subject["namespace"] == NAMESPACE;
        let is_liftable = binding.kind() == "ClusterRoleBinding"
            && !binding["subjects"].is_blank()
            && binding["subjects"].list().iter().all(is_own);
        all.iter().copied().find(|role| is_liftable && is_bound_by(role, binding) && role["aggregationRule"].is_null())
    };
    let mut entries: Vec<Value> = Vec::new();
    for (binding, role) in all.iter().filter_map(|binding| Some((binding, role_of(binding)?))) {
        for account in binding["subjects"].list().iter().map(|subject| &subject["name"]) {
            let index = entries.iter().position(|entry| entry["serviceAccountName"] == *account).unwrap_or_else(|| {
                entries.push(json!({"serviceAccountName": account, "rules": []}));
                entries.len() - 1
            });
            role["rules"].list().iter().for_each(|rule| entries[index].push_to("rules", rule.clone()));
        }
    }
    let is_spent = |role: &Value| {
        let mut bindings = all.iter().filter(|binding| is_bound_by(role, binding)).peekable();
        let is_aggregated = role["metadata"]["labels"].entries().any(|(label, _)| label.contains("aggregate-to"));
        bindings.peek().is_some() && bindings.all(|binding| role_of(binding).is_some()) && !is_aggregated
    };
    objects.retain(|extra| role_of(&extra.object).is_none() && !is_spent(&extra.object));
    entries
}

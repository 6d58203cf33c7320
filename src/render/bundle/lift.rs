//! A ClusterRoleBinding must name its ServiceAccount's namespace, which a bundle does not know. So one that binds a
//! ClusterRole of the package becomes the CSV's `clusterPermissions`.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    model::{Object, placeholder::NAMESPACE},
    object::{
        common,
        json::Json,
        roles::{Binding, Role, Subject},
    },
};

/// The package's ClusterRoles that have rules of their own, by name.
pub struct ClusterRoles<'a>(HashMap<&'a str, &'a Value>);

impl<'a> ClusterRoles<'a> {
    pub fn among(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let is_plain = |role: &&Value| role.kind() == "ClusterRole" && Role(role).aggregation_rule().is_null();
        Self(objects.into_iter().filter(is_plain).map(|role| (role.name(), role)).collect())
    }

    /// The role that this binds, if it is such a binding.
    pub fn bound_by(&self, binding: &Value) -> Option<&'a Value> {
        let is_own = |subject: &Subject| subject.kind() == "ServiceAccount" && subject.namespace() == Some(NAMESPACE);
        let subjects = Binding(binding).subjects();
        if binding.kind() != "ClusterRoleBinding" || subjects.is_empty() || !subjects.iter().all(is_own) {
            return None;
        }
        self.0.get(Binding(binding).role_name()).copied().filter(|_| Binding(binding).role_kind() == "ClusterRole")
    }
}

/// Takes such bindings, and the roles that only they use, out of `objects`. Gives the entries for the CSV.
pub fn cluster_permissions(objects: &mut Vec<&Object>) -> Vec<Value> {
    let all: Vec<&Value> = objects.iter().map(|extra| &extra.object).collect();
    let roles = ClusterRoles::among(all.iter().copied());
    let mut rules_by_account = IndexMap::<_, Vec<_>>::new();
    // By the role's name, whether each of its bindings is lifted.
    let mut is_lifted = HashMap::new();
    for binding in all.iter().filter(|binding| Binding(binding).role_kind() == "ClusterRole") {
        let role = roles.bound_by(binding);
        *is_lifted.entry(Binding(binding).role_name()).or_insert(true) &= role.is_some();
        let Some(role) = role else { continue };
        for account in Binding(binding).subjects().into_iter().map(Subject::name) {
            rules_by_account.entry(account).or_default().extend(Role(role).rules().into_iter().map(|rule| rule.0));
        }
    }
    let is_spent = |role: &Value| {
        let is_aggregated = common::Object(role).labels().entries().any(|(label, _)| label.contains("aggregate-to"));
        role.kind() == "ClusterRole" && is_lifted.get(role.name()) == Some(&true) && !is_aggregated
    };
    objects.retain(|extra| roles.bound_by(&extra.object).is_none() && !is_spent(&extra.object));
    let entry = |(account, rules)| json!({"serviceAccountName": account, "rules": rules});
    rules_by_account.into_iter().map(entry).collect()
}

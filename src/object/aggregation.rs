//! ClusterRoles that take their rules from others, by those others' labels.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    common::Object,
    json::Json,
    kinds,
    roles::{PolicyRule, Role},
};

/// A package's ClusterRoles, by name.
pub struct ClusterRoles<'a> {
    by_name: IndexMap<&'a str, &'a Value>,
    /// Of all that aggregate.
    selectors: Vec<&'a Value>,
}

pub fn is_aggregated(role: &Value) -> bool {
    !Role(role).aggregation_rule().is_null()
}

fn selectors_of(role: &Value) -> &[Value] {
    Role(role).aggregation_rule()["clusterRoleSelectors"].list()
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |term: &Value| {
        let label = &labels[term["key"].text()];
        match term["operator"].text() {
            "In" => term["values"].list().contains(label),
            "NotIn" => !term["values"].list().contains(label),
            "Exists" => !label.is_null(),
            _ => label.is_null(),
        }
    };
    selector["matchLabels"].entries().all(|(key, value)| labels[key] == *value)
        && selector["matchExpressions"].list().iter().all(holds)
}

/// Whether it can select roles that every cluster has: by their labels, or by a lack of labels.
fn selects_builtin(selector: &Value) -> bool {
    let named = selector["matchExpressions"].list().iter().map(|term| term["key"].text());
    let mut keys = selector["matchLabels"].entries().map(|(key, _)| key.as_str()).chain(named);
    let is_builtin = |key: &str| {
        let role = key.strip_prefix(kinds::RBAC).and_then(|rest| rest.strip_prefix("/aggregate-to-"));
        matches!(role, Some("view" | "edit" | "admin")) || key == "kubernetes.io/bootstrapping"
    };
    selects(selector, &Value::Null) || keys.any(is_builtin)
}

impl<'a> ClusterRoles<'a> {
    /// Objects of other kinds are passed over.
    pub fn among(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let roles = objects.into_iter().filter(|object| object.kind() == "ClusterRole");
        let by_name: IndexMap<_, _> = roles.map(|role| (role.name(), role)).collect();
        Self { selectors: by_name.values().flat_map(|role| selectors_of(role)).collect(), by_name }
    }

    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.by_name.get(name).copied()
    }

    /// The role, those that it selects, those that they select, and so on.
    fn members(&self, role: &'a Value) -> Vec<&'a Value> {
        let mut members = IndexMap::from([(role.name(), role)]);
        let mut next = 0;
        while let Some((_, &member)) = members.get_index(next) {
            for selector in selectors_of(member) {
                let selected = self.by_name.iter().filter(|(_, other)| selects(selector, Object(other).labels()));
                members.extend(selected.map(|(name, other)| (*name, *other)));
            }
            next += 1;
        }
        members.into_values().collect()
    }

    /// The roles whose own rules this one has. Kubernetes overwrites those that an aggregated role was written with.
    pub fn sources(&self, role: &'a Value) -> Vec<&'a Value> {
        self.members(role).into_iter().filter(|member| !is_aggregated(member)).collect()
    }

    /// As far as the package has them.
    pub fn rules(&self, role: &'a Value) -> Vec<PolicyRule<'a>> {
        self.sources(role).into_iter().flat_map(|source| Role(source).rules()).collect()
    }

    /// Whether its rules are known to come from outside the package, in whole or in part.
    pub fn draws_on_cluster(&self, role: &'a Value) -> bool {
        self.sources(role).is_empty() || self.members(role).into_iter().flat_map(selectors_of).any(selects_builtin)
    }

    /// Whether another role may take its rules.
    pub fn is_selected(&self, role: &Value) -> bool {
        let labels = Object(role).labels();
        labels.entries().any(|(label, _)| label.contains("aggregate-to"))
            || self.selectors.iter().any(|selector| selects(selector, labels))
    }
}

//! A workload's `roleFiles`: roles that a tool such as controller-gen writes from the operator's code.

use serde::Deserialize;
use serde_json::Value;

use super::Resolver;
use crate::{
    input::Located,
    object::{
        common::Object,
        json::{Json, strip_server_fields},
        kinds,
        kinds::RBAC_API,
        roles::Role,
    },
    problem::Place,
    spec::{self, Rule, schema, shape},
};

/// `read_roles` has reported those that are malformed.
pub(super) fn rules_of(role: &Value) -> Vec<Rule> {
    Role(role).rules().into_iter().map(|rule| Rule::deserialize(rule.0).unwrap_or_default()).collect()
}

impl Resolver<'_> {
    pub(super) fn read_roles(&mut self, workload: &spec::Workload, place: &Place) -> Vec<Located> {
        let mut roles = Vec::new();
        for (index, path) in workload.role_files.iter().enumerate() {
            for (object, place) in self.read_objects(path, place.at(format!("roleFiles/{index}"))) {
                roles.extend(self.role(object, place));
            }
        }
        self.warn_of_other_namespaces(&roles);
        roles
    }

    fn role(&mut self, mut object: Value, place: Place) -> Option<Located> {
        if Object(&object).api_version() != RBAC_API || !matches!(object.kind(), "Role" | "ClusterRole") {
            let cause = format!("{} {} is not a Role or a ClusterRole of {RBAC_API}", object.kind(), object.name());
            let remedy = "Name a file of roles alone. Accounts and bindings are generated; others go in `objects`.";
            self.problems.error(place, cause, remedy);
            return None;
        }
        if !Role(&object).aggregation_rule().is_null() {
            let remedy = "Put this role and a binding to it in `objects`.";
            self.problems.error(place.at("aggregationRule"), "only a cluster knows an aggregated role's rules", remedy);
            return None;
        }
        strip_server_fields(&mut object);
        if let Some(schema) = schema::builtin_schema(RBAC_API, object.kind()) {
            shape::check(&mut object, &schema, &place, &self.spec.newer_fields, &mut self.problems);
        }
        Some(Located { object, place })
    }

    /// A Role's namespace is most often a stand-in for the operator's own, such as `system`. Only one can be that.
    fn warn_of_other_namespaces(&mut self, roles: &[Located]) {
        let mut own = None;
        for Located { object, place } in roles.iter().filter(|role| role.object.kind() == "Role") {
            let Some(namespace) = kinds::namespace_of(object) else { continue };
            if namespace.starts_with("kube-") || *own.get_or_insert(namespace) != namespace {
                let cause = format!("this Role's rules are granted in the release's namespace, and not in {namespace}");
                let remedy = "If the operator needs them there, add such a Role and its binding to `objects`.";
                self.problems.warn(place.at("metadata/namespace"), cause, remedy);
            }
        }
    }
}

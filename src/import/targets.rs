//! What only the chart can hold gets `target: helm`. Whether a bundle is any use without it, only the author knows,
//! so the spec is then for Helm only, and one edit gives the bundle.

use serde_json::{Value, json};

use super::{Draft, Need, draft::WorkloadEntry, stub};
use crate::{
    Target,
    model::placeholder,
    object::{
        aggregation::{ClusterRoles, is_aggregated},
        common::Object,
        json::Json,
        kinds,
        roles::{Accounts, Binding, Subject},
    },
    render::bundle::{lift, rules::KINDS},
};

/// Kinds that watch or scale an operator, which works without them.
const ACCESSORIES: [&str; 3] = ["PodMonitor", "Probe", "HorizontalPodAutoscaler"];

/// Why a bundle cannot hold this object.
fn obstacle(object: &Value, roles: &ClusterRoles) -> Option<String> {
    let names_namespace = object.to_string().contains(placeholder::NAMESPACE);
    let cause = if kinds::is_hook(object) {
        "OLM runs no hooks"
    } else if !KINDS[2..].contains(&object.kind()) {
        "a bundle cannot hold their kinds"
    } else if Object(object).has_namespace_field() {
        "a bundle cannot reach another namespace"
    } else if !placeholder::values_used(object).is_empty() {
        "a bundle cannot ask for the values that they need"
    } else if !names_namespace || object.kind() == "RoleBinding" {
        return None;
    } else if object.kind() == "ClusterRoleBinding" {
        return lift::granted_role(roles, object).err();
    } else {
        "a bundle does not know the namespace that they name"
    };
    Some(cause.to_owned())
}

impl Draft {
    /// `replaced` are the indexes of what OLM makes itself.
    pub(super) fn add_by_target(&mut self, objects: Vec<Value>, replaced: &[usize]) {
        let roles = ClusterRoles::among(&objects);
        let mut targets = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let obstacle = obstacle(object, &roles);
            let is_replaced = replaced.contains(&index);
            if is_replaced || kinds::is_test_hook(object) {
                // The bundle misses nothing.
            } else if ACCESSORIES.contains(&object.kind()) {
                self.changed("These have `target: helm`, since no bundle can hold them.", object);
            } else if let Some(cause) = &obstacle {
                self.bundle_would_lack(cause, object);
            } else {
                self.note_fixed_permissions(object, &roles);
            }
            targets.push((is_replaced || obstacle.is_some()).then_some(Target::Helm));
        }
        self.objects.extend(objects.into_iter().zip(targets));
        // The first is the operator, which is in every package.
        for index in 1..self.view().workloads().len() {
            let workload = WorkloadEntry(&self.spec["workloads"][index]);
            let about = stub(workload.kind(), workload.object_name().text());
            if workload.kind() != "Deployment" {
                self.bundle_would_lack("a bundle cannot hold their kinds", &about);
                self.spec["workloads"][index]["target"] = json!(Target::Helm);
            }
        }
    }

    /// Where a bundle's permissions cannot follow the cluster as the binding's do.
    fn note_fixed_permissions(&mut self, binding: &Value, roles: &ClusterRoles) {
        let is_group = |subject: Subject| matches!(subject.accounts(), Some(Accounts::AllIn(placeholder::NAMESPACE)));
        if Binding(binding).subjects().into_iter().any(is_group) {
            let what = "These bind every ServiceAccount of the namespace, and in a bundle only those that it ships.";
            self.note_on_bundle(Need::Changed, what, Some(binding));
        }
        if binding.kind() == "ClusterRoleBinding" && lift::granted_role(roles, binding).is_ok_and(is_aggregated) {
            let what = "These bind an aggregated ClusterRole. A bundle grants the rules that it takes from the \
                        package's own roles, and none that others add later.";
            self.note_on_bundle(Need::Changed, what, Some(binding));
        }
    }

    fn bundle_would_lack(&mut self, cause: &str, object: &Value) {
        self.lacking.push((super::notes::reference(object), cause.to_owned()));
    }
}

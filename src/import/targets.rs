//! What only the chart can hold gets `target: helm`. Whether a bundle is any use without it, only the author knows,
//! so the spec is then for Helm only, and one edit gives the bundle.

use serde_json::{Value, json};

use super::{Draft, Need, draft::WorkloadEntry, stub};
use crate::{
    Target,
    model::placeholder,
    object::{common::Object, json::Json, kinds, kinds::key},
    render::bundle::{lift::ClusterRoles, rules::KINDS},
};

/// Kinds that watch or scale an operator, which works without them.
const ACCESSORIES: [&str; 3] = ["PodMonitor", "Probe", "HorizontalPodAutoscaler"];

pub(super) const HELM_ONLY: &str = "The spec is for Helm only";

/// Why a bundle cannot hold this object.
fn obstacle(object: &Value, roles: &ClusterRoles) -> Option<&'static str> {
    let names_namespace = object.to_string().contains(placeholder::NAMESPACE);
    if kinds::is_hook(object) {
        Some("OLM runs no hooks")
    } else if !KINDS[2..].contains(&object.kind()) {
        Some("a bundle cannot hold their kinds")
    } else if Object(object).has_namespace_field() {
        Some("a bundle cannot reach another namespace")
    } else if !placeholder::values_used(object).is_empty() {
        Some("a bundle cannot ask for the values that they need")
    } else if !names_namespace || object.kind() == "RoleBinding" || roles.bound_by(object).is_some() {
        None
    } else if object.kind() == "ClusterRoleBinding" {
        Some(
            "a bundle can bind, cluster-wide, only its own ServiceAccounts to a ClusterRole of the package that is not \
             aggregated (write such rules in the workload's `clusterRules`)",
        )
    } else {
        Some("a bundle does not know the namespace that they name")
    }
}

impl Draft {
    /// `replaced` are the indexes of what OLM makes itself.
    pub(super) fn add_by_target(&mut self, objects: Vec<Value>, replaced: &[usize]) {
        let roles = ClusterRoles::among(&objects);
        let mut targets = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let obstacle = obstacle(object, &roles);
            let is_replaced = replaced.contains(&index);
            if is_replaced || object.annotation(key::HOOK).starts_with("test") {
                // The bundle misses nothing.
            } else if ACCESSORIES.contains(&object.kind()) {
                self.changed("A bundle cannot hold these, so only the chart has them.", object);
            } else if let Some(cause) = obstacle {
                self.bundle_would_lack(cause, object);
            }
            targets.push((is_replaced || obstacle.is_some()).then_some(Target::Helm));
        }
        self.objects.extend(objects.into_iter().zip(targets));
        // The first is the operator, which is in every package.
        for index in 1..self.view().workloads().len() {
            let workload = WorkloadEntry(&self.spec["workloads"][index]);
            if workload.kind() != "Deployment" {
                let about = stub(workload.kind(), workload.object_name().text());
                self.bundle_would_lack("a bundle cannot hold their kinds", &about);
                self.spec["workloads"][index]["target"] = json!(Target::Helm);
            }
        }
    }

    fn bundle_would_lack(&mut self, cause: &str, object: &Value) {
        self.lacking.push((super::notes::reference(object), cause.to_owned()));
        let what = format!(
            "{HELM_ONLY}, because {cause}. These have `target: helm`: if the operator works without \
             them, remove `targets` to get a bundle."
        );
        self.note(Need::Decide, what, Some(object));
    }
}

//! Whether something that is still installed keeps an object, which is then no leftover.

use super::{
    controllers::{Controller, Controllers, is_kubernetes_own},
    installers::Mark,
    wiring::Runner,
};
use crate::{
    object::{
        kinds::key,
        listing::Lookup,
        meta::{Meta, Owner},
    },
    ownership::field_managers,
};

const PACKAGE_LABELS: [&str; 3] = [key::INSTANCE, "app.kubernetes.io/part-of", "app.kubernetes.io/name"];

impl Controllers<'_> {
    /// Whether something that is still there keeps this object, as far as can be seen. It is then no leftover.
    pub fn is_maintained(&self, object: &Meta) -> bool {
        if is_kubernetes_own(object) || self.is_held(object) {
            return true;
        }
        // What an installer says outweighs what only looks alike.
        Mark::of(object).is_none() && (!self.facts.sees_workloads(None) || self.goes_with_a_workload(object))
    }

    /// Whether an installer or an owner that is still there has it.
    pub fn is_held(&self, object: &Meta) -> bool {
        self.facts.installers.may_hold(object) || object.owners.iter().any(|owner| self.is_live_owner(owner))
    }

    fn is_live_owner(&self, owner: &Owner) -> bool {
        let has_controller = |crd| matches!(self.of_crd(crd), Controller::Present);
        !matches!(self.facts.snapshot.owner(owner), Lookup::Absent)
            && self.facts.crd_of(owner.group(), &owner.kind).is_none_or(has_controller)
    }

    /// As when kubectl applied both, or the workload wrote it.
    fn goes_with_a_workload(&self, object: &Meta) -> bool {
        let workloads = &self.facts.workloads;
        let package = PACKAGE_LABELS.iter().find_map(|key| Some((key, object.label(key)?)));
        let shares_label = |runner: &&Runner| {
            let workload = self.facts.snapshot.seen(&runner.uid);
            package.zip(workload).is_some_and(|((key, value), workload)| workload.label(key) == Some(value))
        };
        let still_runs = |manager: &str| {
            let mut programs = workloads.iter().flat_map(|runner| &runner.workload.programs);
            !field_managers::is_generic(manager) && programs.any(|it| field_managers::is_named_after(it, manager))
        };
        workloads.iter().any(shares_label)
            || (field_managers::made_by_program(object) && field_managers::of(object).all(still_runs))
    }
}

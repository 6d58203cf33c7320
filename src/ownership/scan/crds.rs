//! CRDs whose operator is gone. One that never had an operator is somebody's data.

use std::collections::BTreeSet;

use super::{
    controllers::{Controller, Controllers},
    facts::{Facts, group_of, is_under},
    finding::{Finding, Rule, Severity, Undecided},
    installers::Mark,
    remedy::Remedy,
};
use crate::{
    object::{kinds::some_of, meta::Meta, olm},
    ownership::field_managers,
};

pub fn find(controllers: &Controllers) -> (Vec<Finding>, Vec<Undecided>) {
    let facts = controllers.facts;
    // One that is being deleted is either about to go, or stuck.
    let is_unused = |crd: &&Meta| {
        !crd.deleting
            && *controllers.of_crd(crd) != Controller::Present
            && facts.snapshot.covers(&crd.id.name, None)
            && facts.installers.sees_all()
            && !controllers.is_maintained(crd)
    };
    let unused: Vec<_> = facts.crds.iter().copied().filter(is_unused).collect();
    let operated: BTreeSet<_> =
        unused.iter().filter(|crd| had_operator(controllers, crd)).map(|crd| group_of(crd)).collect();
    let (mut findings, mut undecided) = (Vec::new(), Vec::new());
    for crd in unused {
        let doubt = match controllers.of_crd(crd) {
            _ if !operated.contains(group_of(crd)) => "nothing shows that it ever had a controller".to_owned(),
            Controller::Perhaps(who) if !has_lost_installer(facts, crd) => who.clone(),
            _ => {
                findings.push(abandoned(controllers, crd));
                continue;
            }
        };
        let resources = facts.resources_of(&crd.id.name).len();
        undecided.push(Undecided { name: crd.id.name.to_string(), resources, reason: doubt });
    }
    (findings, undecided)
}

/// Of a CRD that nothing maintains, so that any mark on it is of an installer that is gone.
fn has_lost_installer(facts: &Facts, crd: &Meta) -> bool {
    Mark::of(crd).is_some()
        || facts.installers.has_lost_release(crd)
        || crd.labels().any(|(key, _)| key.split_once('/').is_some_and(|(domain, _)| domain == olm::GROUP))
}

fn had_operator(controllers: &Controllers, crd: &Meta) -> bool {
    let facts = controllers.facts;
    let was_reconciled = |resource: &&Meta| {
        let mut reporters = resource.managers.iter().filter(|it| it.fields.status).chain(&resource.status_managers);
        !resource.finalizers.is_empty() || reporters.any(|manager| !field_managers::is_human(&manager.name))
    };
    // Kubernetes's own add-on APIs come with many clusters, and their controllers with the control plane.
    let is_standard = is_under(group_of(crd), "k8s.io");
    has_lost_installer(facts, crd)
        || controllers.had_account(crd)
        || (!is_standard && facts.wiring.with_status.contains(crd.id.name.as_str()))
        || (!is_standard && facts.resources_of(&crd.id.name).iter().any(was_reconciled))
}

fn abandoned(controllers: &Controllers, crd: &Meta) -> Finding {
    let facts = controllers.facts;
    let resources = facts.resources_of(&crd.id.name);
    let namespaces: BTreeSet<_> = resources.iter().filter_map(|resource| resource.id.namespace()).collect();
    let mut counted = format!("{} resource{}", resources.len(), if resources.len() == 1 { "" } else { "s" });
    if !namespaces.is_empty() {
        counted += &format!(" in {}", some_of(&namespaces));
    }
    let mut reason = format!("no workload reconciles or uses it, and it has {counted}");
    if let Some(mark) = Mark::of(crd) {
        let verb = if crd.asks_to_be_kept() { "was kept on purpose by" } else { "came with" };
        reason += &format!(". It {verb} {}, which is gone", mark.describe());
    }
    let remedy = removal(controllers, crd, &counted).unwrap_or_else(|doubt| {
        reason += &format!(". Look before you delete it: {doubt}");
        facts.commands.list(&crd.id.name)
    });
    // Deleting their namespace would hang.
    let has_finalizers = resources.iter().any(|resource| !resource.finalizers.is_empty());
    let severity = if has_finalizers { Severity::Risky } else { Severity::Clutter };
    let finding = Finding::new(crd, Rule::AbandonedCrd, reason, remedy).touching(namespaces);
    Finding { resources: Some(resources.len()), severity, ..finding }
}

/// Or why deleting it cannot be advised.
fn removal(controllers: &Controllers, crd: &Meta, counted: &str) -> Result<Remedy, String> {
    let facts = controllers.facts;
    if let Controller::Perhaps(who) | Controller::Idle(who) = controllers.of_crd(crd) {
        return Err(who.clone());
    }
    let resources = facts.resources_of(&crd.id.name);
    if let Some(held) = resources.iter().find(|resource| controllers.is_held(resource)) {
        return Err(format!("the {} belongs to something that is still installed", held.id));
    }
    if !resources.is_empty() && facts.may_hide_dependents() {
        return Err("its resources may own what could not be listed".into());
    }
    let dependents = facts.dependents(resources);
    if let Some(used) = controllers.first_in_use(&dependents) {
        return Err(format!("that would take along the {}, which is in use", used.id));
    }
    let mut destroys = format!("the CRD and its {counted}{}", facts.describe_owned(&dependents));
    if resources.iter().any(|resource| !resource.finalizers.is_empty()) {
        destroys += ". Finalizers will hold the deletion up: scan again for their remedy";
    }
    Ok(facts.commands.delete(&crd.id, destroys))
}

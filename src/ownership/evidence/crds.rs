//! Evidence on CRDs, and on their resources.

use crate::{
    object::meta::Meta,
    ownership::{
        facts::Facts,
        plan::{Evidence, Relation},
        reconciles::{Reconciles, reconciles_anywhere, reports_on},
        rule::Rule,
        usage::State,
    },
};

pub fn recorded_crd(facts: &Facts, crd: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    inventory.crd(&crd.id.name)?;
    if facts.snapshot.shows_maker(inventory, crd) {
        return Rule::RecordedCrd.shows(Relation::Crd, "a CRD that was made for the release");
    }
    let is_marked = inventory.holds(crd) || inventory.has_installer_labels(crd);
    Rule::RecordedCrd.shows(Relation::Crd, "a CRD of the release").filter(|_| is_marked)
}

pub fn inferred_crd(facts: &Facts, crd: &Meta) -> Option<Evidence> {
    facts.inventory.inferred_crds.get(crd.id.name.as_str())?;
    Rule::InferredCrd.shows(Relation::Crd, "a CRD that came with the release, by who wrote it and when")
}

pub fn packaged_crd(facts: &Facts, crd: &Meta) -> Option<Evidence> {
    facts.inventory.crd(&crd.id.name)?;
    Rule::PackagedCrd.shows(Relation::Crd, "a CRD of the release")
}

/// One that the inventory lacks, although the release's RBAC is that of its controller.
pub fn reconciled_crd(facts: &Facts, crd: &Meta) -> Option<Evidence> {
    let (inventory, name) = (facts.inventory, &crd.id.name);
    let is_open = !inventory.declared && !facts.choices.is_undoing();
    if !is_open || reconciles_anywhere(&inventory.grants, name) != Reconciles::Yes || is_accounted_for(facts, crd) {
        return None;
    }
    let resources = facts.snapshot.resources_of(name).count();
    let seen = match resources {
        0 => "the release's RBAC reconciles it".to_owned(),
        _ => format!("the release's RBAC reconciles it and its resources ({resources})"),
    };
    let may_be_shipped = inventory.may_lack_crds() && crd.written_by_helm();
    let is_young = !facts.is_old(crd) && !facts.is_old_for_certain(crd);
    let may_be_made = is_young && facts.may_create(&inventory.grants, &crd.id) && !facts.is_known_unmade(crd);
    let loses_controller = inventory.may_lack_crds() && resources > 0 && reports_on(&inventory.grants, name);
    if may_be_shipped || loses_controller {
        let doubt = "and Helm's record omits the CRDs of subcharts (--chart settles it)";
        return Rule::ReconciledCrd.shows(Relation::Weak, format!("{seen}, {doubt}"));
    }
    if may_be_made {
        return Rule::ReconciledCrd.shows(Relation::Weak, format!("{seen}, and the operator may have created it"));
    }
    Rule::ReconciledCrd.shows(Relation::Shared, format!("{seen}, but something else installed it"))
}

fn is_accounted_for(facts: &Facts, crd: &Meta) -> bool {
    let name = &crd.id.name;
    crd.release().is_some()
        || !crd.owners.is_empty()
        || facts.snapshot.shipped_by_others.iter().any(|(_, id)| id.key() == crd.id.key())
        || facts
            .other_releases
            .iter()
            .any(|other| other.state != State::Done && other.uses.iter().any(|used| name == used))
        || facts.neighbours.iter().any(|other| reports_on(&other.grants, name))
}

pub fn declared_resource(facts: &Facts, _: &Meta) -> Option<Evidence> {
    Rule::DeclaredResource
        .shows(Relation::Resource, "a resource of the release's CRD")
        .filter(|_| facts.inventory.declared)
}

pub fn reconciled_resource(_: &Facts, _: &Meta) -> Option<Evidence> {
    Rule::ReconciledResource.shows(Relation::Resource, "a resource of the release's CRD")
}

//! What a gone operator made without an owner reference. Its field manager is learnt from its resources.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    controllers::{Controller, Controllers},
    facts::Facts,
    finding::{Finding, Rule},
    installers::Mark,
};
use crate::{
    object::meta::Meta,
    ownership::{field_managers, leases, snapshot::Reference},
};

/// `found` are the findings so far, which say which CRDs have lost their operator.
pub fn find(controllers: &Controllers, found: &[Finding]) -> Vec<Finding> {
    let facts = controllers.facts;
    let crd_of = |finding: &Finding| match finding.rule {
        Rule::AbandonedCrd => facts.snapshot.seen(&finding.object.uid),
        Rule::StuckFinalizer => facts.crd_of(finding.object.id.group(), &finding.object.id.kind),
        _ => None,
    };
    let crds = found.iter().filter_map(crd_of).filter(|crd| *controllers.of_crd(crd) == Controller::Gone);
    let crds: BTreeMap<_, _> = crds.map(|crd| (&crd.id.name, crd)).collect();
    // What could not be listed may show that the same program still serves another kind.
    if crds.is_empty() || facts.may_hide_dependents() {
        return Vec::new();
    }
    let live = facts.crds.iter().filter(|crd| *controllers.of_crd(crd) != Controller::Gone);
    let still_writing: BTreeSet<_> = live.flat_map(|crd| managers_of(facts, crd)).collect();
    let (mut gone, mut sets) = (BTreeMap::new(), Vec::new());
    for crd in crds.into_values() {
        gone.extend(
            managers_of(facts, crd).into_iter().filter(|name| !still_writing.contains(name)).map(|name| (name, crd)),
        );
        let owned = facts.dependents(facts.resources_of(&crd.id.name));
        sets.extend(owned.into_iter().filter(|object| object.id.is("apps", "StatefulSet")).map(|set| (set, crd)));
    }
    let is_loose = |object: &&Meta| {
        object.owners.is_empty()
            && !object.deleting
            && !object.asks_to_be_kept()
            && Mark::of(object).is_none()
            && facts
                .crd_of(object.id.group(), &object.id.kind)
                .is_none_or(|crd| *controllers.of_crd(crd) != Controller::Gone)
    };
    let loose = facts.snapshot.objects().filter(is_loose);
    loose.filter_map(|object| written(controllers, object, &gone).or_else(|| volume(facts, object, &sets))).collect()
}

/// The field managers that reported on a CRD's resources, or made what those own. A name that many share says nothing.
fn managers_of<'a>(facts: &Facts<'a>, crd: &Meta) -> BTreeSet<&'a str> {
    let resources = facts.resources_of(&crd.id.name);
    let reporters = resources
        .iter()
        .flat_map(|it| it.managers.iter().filter(|manager| manager.fields.status).chain(&it.status_managers));
    let owned = facts
        .dependents(resources)
        .into_iter()
        .filter(|it| it.owners.iter().any(|owner| resources.iter().any(|one| one.uid == owner.uid)));
    let makers = owned.flat_map(field_managers::writers).filter(|manager| manager.fields.content);
    let is_telling = |name: &&str| {
        !(field_managers::is_human(name) || field_managers::is_generic(name) || field_managers::is_kubernetes(name))
    };
    reporters.chain(makers).map(|manager| manager.name.as_str()).filter(is_telling).collect()
}

fn written(controllers: &Controllers, object: &Meta, gone: &BTreeMap<&str, &Meta>) -> Option<Finding> {
    let (facts, program) = (controllers.facts, field_managers::of(object).next()?);
    let crd = gone.get(program)?;
    if !field_managers::of(object).all(|name| gone.contains_key(name)) || controllers.is_maintained(object) {
        return None;
    }
    let mut reason = format!("only `{program}` wrote it, which served {} and is gone", crd.id.name);
    let remedy = match facts.snapshot.references.get(&object.uid) {
        Some(Reference::Holder(holder))
            if facts.resources_of("pods").iter().any(|pod| leases::is_pod(holder, &object.id, &pod.id)) =>
        {
            return None;
        }
        _ if object.id.is("coordination.k8s.io", "Lease") && facts.dependents(&[object]).is_empty() => {
            facts.commands.delete(&object.id, "the Lease, which no pod holds")
        }
        _ => {
            reason += ". Something may still use it";
            facts.commands.describe(&object.id)
        }
    };
    Some(Finding::new(object, Rule::OperatorGone, reason, remedy).left_with(crd))
}

/// A StatefulSet's claims are `TEMPLATE-SET-NUMBER`, and outlive it.
fn volume(facts: &Facts, claim: &Meta, sets: &[(&Meta, &Meta)]) -> Option<Finding> {
    if !claim.id.is("", "PersistentVolumeClaim") || field_managers::of(claim).next().is_some() {
        return None;
    }
    let (stem, _) = claim.id.name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok())?;
    let (set, crd) = sets
        .iter()
        .find(|(set, _)| set.id.namespace == claim.id.namespace && stem.ends_with(&format!("-{}", set.id.name)))?;
    let reason =
        format!("it holds the data of the {}, whose operator is gone, and is kept when that is deleted", set.id);
    Some(Finding::new(claim, Rule::OperatorGone, reason, facts.commands.describe(&claim.id)).left_with(crd))
}

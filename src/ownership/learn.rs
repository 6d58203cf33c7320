//! What the live cluster adds to a release's own account of itself.

use super::{
    field_managers,
    inventory::{Inventory, Source},
    reconciles::{Reconciles, reconciles},
    snapshot::Snapshot,
};
use crate::object::{kinds, meta::Meta};

/// Helm creates `crds/`, and dunnage all CRDs, this long before the release's first record at most.
pub const CRD_LEAD_SECONDS: i64 = 10;

/// Says whether it found further CRDs, which need another look.
pub fn learn(inventory: &mut Inventory, snapshot: &Snapshot) -> bool {
    inventory.add_grants(&snapshot.rbac);
    inventory.early_version = earliest_version(inventory, snapshot);
    let crds = snapshot.objects().iter().filter(|object| object.id.kind == kinds::CRD);
    let mut found: Vec<_> = crds.filter_map(|crd| Some((crd.id.clone(), unlisted_crd(inventory, crd)?))).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    let has_found = !found.is_empty();
    found.into_iter().for_each(|(id, source)| inventory.ship(id, source, false));
    learn_from_resources(inventory, snapshot);
    has_found
}

fn earliest_version(inventory: &Inventory, snapshot: &Snapshot) -> Option<u64> {
    let is_installed = |object: &&Meta| {
        object.id.kind != kinds::CRD
            && Some(object.created) >= inventory.installed_at
            && inventory.is_annotated_on(object)
    };
    let versions = snapshot.objects().iter().filter(is_installed).filter_map(|object| object.version);
    versions.chain(inventory.early_version).min()
}

/// How a CRD that the inventory lacks came with the release, if it did.
fn unlisted_crd(inventory: &Inventory, crd: &Meta) -> Option<Source> {
    if inventory.declared || inventory.crd(&crd.id.name).is_some() {
        return None;
    }
    if inventory.is_annotated_on(crd) {
        return Some(Source::Manifest);
    }
    let lead = inventory.installed_at?.as_second() - crd.created.as_second();
    let group = crd.id.name.split_once('.')?.1;
    // Helm's record omits a subchart's `crds/`, so they are known by who made them, and when.
    let is_from_subchart = inventory.has_subcharts
        && crd.release().is_none()
        && crd.written_by_helm()
        && (0..=CRD_LEAD_SECONDS).contains(&lead)
        && inventory.grants.iter().any(|grant| grant.rule.names_group(group));
    let is_own = |manager: &str| inventory.field_managers.contains(manager) && !field_managers::is_generic(manager);
    let is_from_operator = lead < 0 && field_managers::made_by_program(crd) && field_managers::of(crd).all(is_own);
    (is_from_subchart || is_from_operator).then_some(Source::Folder)
}

fn learn_from_resources(inventory: &mut Inventory, snapshot: &Snapshot) {
    for resource in snapshot.objects() {
        let Some(crd) = snapshot.resource_of(&resource.id).filter(|crd| inventory.crd(crd).is_some()) else { continue };
        inventory.resource_namespaces.insert(resource.id.namespace.clone());
        if !resource.status_managers.is_empty()
            && reconciles(&inventory.grants, crd, resource.id.namespace()) == Reconciles::Yes
        {
            let names = resource.status_managers.iter().map(|manager| manager.name.clone());
            inventory.status_managers.extend(names.filter(|name| !field_managers::is_human(name)));
        }
    }
}

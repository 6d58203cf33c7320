//! The operator's field managers, from what it demonstrably wrote.

use crate::{
    object::meta::{Meta, Owner},
    ownership::{
        field_managers,
        inventory::Inventory,
        leases,
        reconciles::{Reconciles, reconciles},
        snapshot::{Reference, Snapshot},
    },
};

pub fn learn(inventory: &mut Inventory, snapshot: &Snapshot) {
    for object in snapshot.objects() {
        if let Some(crd) = snapshot.crd_of(inventory, object.id.group(), &object.id.kind).map(|crd| crd.name.clone()) {
            inventory.resource_namespaces.insert(object.id.namespace().map(str::to_owned));
            let names = status_writers(object);
            if !names.is_empty() && reconciles(&inventory.grants, &crd, object.id.namespace()) == Reconciles::Yes {
                inventory.learnt_managers.status.extend(names);
            }
        }
        inventory.learnt_managers.operands.extend(maker_of_operand(inventory, snapshot, object));
        inventory.learnt_managers.leases.extend(holder_of_lease(inventory, snapshot, object));
    }
}

/// A CRD need not have the status as a subresource.
fn status_writers(resource: &Meta) -> Vec<String> {
    let inline = resource.managers.iter().filter(|manager| manager.fields.status);
    let names = resource.status_managers.iter().chain(inline).map(|manager| manager.name.to_string());
    names.filter(|name| !field_managers::is_human(name) && !field_managers::is_kubernetes(name)).collect()
}

/// The only writer of an object that one of the release's custom resources owns.
fn maker_of_operand(inventory: &Inventory, snapshot: &Snapshot, object: &Meta) -> Option<String> {
    let is_resource = |owner: &Owner| {
        let crd = snapshot.crd_of(inventory, owner.group(), &owner.kind);
        crd.is_some_and(|crd| reconciles(&inventory.grants, &crd.name, object.id.namespace()) != Reconciles::No)
    };
    let name = field_managers::of(object).next().filter(|_| !object.owners.is_empty())?;
    let is_it = !inventory.learnt_managers.operands.contains(name)
        && !field_managers::is_human(name)
        && field_managers::of(object).all(|other| other == name)
        && object.owners.iter().any(is_resource)
        && snapshot.allows(&inventory.grants, "create", &object.id);
    is_it.then(|| name.to_owned())
}

/// Whoever holds a Lease renews it, and so wrote it last.
fn holder_of_lease(inventory: &Inventory, snapshot: &Snapshot, lease: &Meta) -> Option<String> {
    let Reference::Holder(holder) = snapshot.references.get(&lease.uid)? else { return None };
    inventory.shipped.iter().find(|shipped| leases::is_pod_of(holder, &lease.id, &shipped.id))?;
    let programs = field_managers::writers(lease).filter(|manager| !field_managers::is_human(&manager.name));
    programs.max_by_key(|manager| (manager.fields.content, manager.time)).map(|manager| manager.name.to_string())
}

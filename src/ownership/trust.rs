//! How sure it is that a field manager is the release's operator and nobody else.

use std::collections::{BTreeSet, HashMap};

use super::{field_managers, inventory::Inventory, snapshot::Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// Others may write under this name too.
    Possible,
    /// It did one thing that the operator does, as a backup tool might also.
    Likely,
    /// It has the name of one of the release's programs, holds its Lease, or did two things that the operator does.
    Certain,
}

/// For each field manager in the cluster that may be the operator's.
pub fn by_manager<'a>(inventory: &Inventory, snapshot: &'a Snapshot) -> HashMap<&'a str, Trust> {
    let names: BTreeSet<_> = snapshot.objects().iter().flat_map(field_managers::of).collect();
    let programs = names.into_iter().filter(|name| !field_managers::is_human(name));
    programs.filter_map(|name| Some((name, trust(inventory, snapshot, name)?))).collect()
}

fn trust(inventory: &Inventory, snapshot: &Snapshot, name: &str) -> Option<Trust> {
    let (programs, learnt) = (&inventory.field_managers, &inventory.learnt_managers);
    let by_deeds = match (learnt.leases.contains(name), learnt.status.contains(name), learnt.operands.contains(name)) {
        (true, ..) | (_, true, true) => Some(Trust::Certain),
        (_, true, _) | (_, _, true) => Some(Trust::Likely),
        _ => None,
    };
    if by_deeds.is_none() && !programs.iter().any(|program| field_managers::is_named_after(program, name)) {
        return None;
    }
    if field_managers::is_generic(name) {
        return Some(Trust::Possible);
    }
    if programs.iter().any(|program| field_managers::is_same_name(program, name)) {
        return Some(Trust::Certain);
    }
    Some(by_deeds.filter(|_| !may_be_anothers_too(inventory, snapshot, name)).unwrap_or(Trust::Possible))
}

/// Whether it wrote what the release could not have, or that cannot be ruled out.
fn may_be_anothers_too(inventory: &Inventory, snapshot: &Snapshot, name: &str) -> bool {
    let began = inventory.installed_at.or(inventory.earlier_install);
    let mut writes = snapshot.objects().iter().filter_map(|object| {
        Some((&object.id, field_managers::writers(object).find(|manager| manager.name == name)?.time))
    });
    !snapshot.blind_spots().is_empty()
        || writes.any(|(id, time)| {
            began.is_some_and(|began| time < began)
                || !["create", "update", "patch"].iter().any(|verb| snapshot.allows(&inventory.grants, verb, id))
        })
}

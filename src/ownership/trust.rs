//! How sure it is that a field manager is the release's operator and nobody else.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    field_managers,
    inventory::{Inventory, LearntManagers},
    snapshot::Snapshot,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// Others may write under this name too.
    Possible,
    /// It alone wrote the status of the release's resources.
    Likely,
    /// It has the name of one of the release's programs, holds its Lease, or alone wrote statuses and operands.
    Certain,
}

/// For each field manager in the cluster that may be the operator's.
pub fn by_manager<'a>(inventory: &Inventory, snapshot: &'a Snapshot) -> HashMap<&'a str, Trust> {
    // Collecting into a `BTreeSet` would first hold every repetition.
    let names: HashSet<_> = snapshot.objects().flat_map(field_managers::of).collect();
    let programs = names.into_iter().filter(|name| !field_managers::is_human(name));
    programs.filter_map(|name| Some((name, trust(inventory, snapshot, name)?))).collect()
}

fn trust(inventory: &Inventory, snapshot: &Snapshot, name: &str) -> Option<Trust> {
    let (programs, learnt) = (&inventory.field_managers, &inventory.learnt_managers);
    if !learnt.includes(name) && !programs.iter().any(|program| field_managers::is_named_after(program, name)) {
        return None;
    }
    if field_managers::is_generic(name) {
        return Some(Trust::Possible);
    }
    if programs.iter().any(|program| field_managers::is_same_name(program, name)) {
        return Some(Trust::Certain);
    }
    Some(by_deeds(learnt, name).filter(|_| !may_be_anothers_too(inventory, snapshot, name)).unwrap_or(Trust::Possible))
}

/// Other tools write a status now and then, and often name a resource as an owner. So those count only for a manager
/// that nobody competes with.
fn by_deeds(learnt: &LearntManagers, name: &str) -> Option<Trust> {
    if learnt.leases.contains(name) {
        return Some(Trust::Certain);
    }
    let is_alone_in = |names: &BTreeSet<String>| names.len() == 1 && names.contains(name);
    let has_other_holder = learnt.leases.iter().any(|other| !field_managers::is_generic(other));
    if has_other_holder || !is_alone_in(&learnt.status) {
        return None;
    }
    Some(if is_alone_in(&learnt.operands) { Trust::Certain } else { Trust::Likely })
}

/// Whether it wrote what the release could not have, or that cannot be ruled out.
fn may_be_anothers_too(inventory: &Inventory, snapshot: &Snapshot, name: &str) -> bool {
    let began = inventory.installed_at.or(inventory.earlier_install);
    let mut writes = snapshot.objects().filter_map(|object| {
        Some((&object.id, field_managers::writers(object).find(|manager| manager.name == name)?.time))
    });
    !snapshot.blind_spots().is_empty()
        || writes.any(|(id, time)| {
            began.is_some_and(|began| time < began)
                || !["create", "update", "patch"].iter().any(|verb| snapshot.allows(&inventory.grants, verb, id))
        })
}

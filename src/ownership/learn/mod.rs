//! What the live cluster adds to a release's inventory.

mod crds;
mod managers;

pub use self::crds::LEAD_SECONDS as CRD_LEAD_SECONDS;
use super::{inventory::Inventory, plan::Plan, snapshot::Snapshot};
use crate::object::{kinds, meta::Meta};

/// Says whether it found further CRDs, which need another look.
pub fn learn(plan: &mut Plan, snapshot: &Snapshot) -> bool {
    let inventory = &mut plan.inventory;
    inventory.add_grants(&snapshot.rbac);
    inventory.early_version = earliest_version(inventory, snapshot);
    note_tracking(inventory, snapshot);
    managers::learn(inventory, snapshot);
    let has_found = crds::learn(inventory, &plan.choices, snapshot);
    if has_found {
        managers::learn(inventory, snapshot);
    }
    has_found
}

fn earliest_version(inventory: &Inventory, snapshot: &Snapshot) -> Option<u64> {
    let is_installed = |object: &&Meta| {
        object.id.kind != kinds::CRD && Some(object.created) >= inventory.installed_at && inventory.holds(object)
    };
    let versions = snapshot.objects().filter(is_installed).filter_map(|object| object.version);
    versions.chain(inventory.early_version).min()
}

/// What lacks a stamp was not the operator's, and that stays true once the policy is gone.
fn note_tracking(inventory: &mut Inventory, snapshot: &Snapshot) {
    if let Some(mut tracking) = snapshot.tracking(&inventory.release) {
        tracking.until = snapshot.objects().map(|object| object.created).max();
        inventory.tracking = Some(tracking);
    }
}

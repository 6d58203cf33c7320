//! Workloads outside the release that may be the same operator.

use super::{field_managers, inventory::Inventory, reconciles::reports_on, snapshot::Snapshot};
use crate::object::{
    kinds::ObjectId,
    meta::{Meta, Owner},
    rbac::Grant,
    workload::{Workload, last_step},
};

/// What must be seen to know of every other install.
const NEEDED: [&str; 7] = [
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "roles.rbac.authorization.k8s.io",
    "rolebindings.rbac.authorization.k8s.io",
    "clusterroles.rbac.authorization.k8s.io",
    "clusterrolebindings.rbac.authorization.k8s.io",
];

pub struct OtherInstall<'a> {
    pub id: &'a ObjectId,
    pub grants: Vec<Grant>,
    /// Its release says exactly what it still uses.
    pub has_marker: bool,
}

/// The first resource that could not be listed and might hide one.
pub fn hidden_by(snapshot: &Snapshot) -> Option<&'static str> {
    NEEDED.into_iter().find(|resource| !snapshot.covers(resource, None))
}

/// Those that run one of the release's images, or are controllers of a kind that it reconciles.
pub fn find<'a>(inventory: &Inventory, snapshot: &'a Snapshot) -> Vec<OtherInstall<'a>> {
    let reconciled: Vec<_> = inventory.crds.iter().filter(|crd| reports_on(&inventory.grants, &crd.name)).collect();
    let mut installs = Vec::new();
    for (uid, workload) in &snapshot.workloads {
        let Some(object) = snapshot.seen(uid).filter(|object| !is_ours(inventory, snapshot, object, workload)) else {
            continue;
        };
        let grants = snapshot.rbac.grants(&workload.account);
        let is_same = runs_image_of(inventory, workload) || reconciled.iter().any(|crd| reports_on(&grants, &crd.name));
        if is_same && !grants.is_empty() {
            let has_marker = snapshot.usages.iter().any(|usage| Some(&usage.release) == object.release().as_ref());
            installs.push(OtherInstall { id: &workload.id, grants, has_marker });
        }
    }
    installs.sort_by_key(|install| install.id);
    installs
}

fn is_ours(inventory: &Inventory, snapshot: &Snapshot, object: &Meta, workload: &Workload) -> bool {
    // An operator may run its own image as an operand.
    let is_resource =
        |owner: &Owner| snapshot.resource(owner.group(), &owner.kind).is_some_and(|crd| inventory.crd(crd).is_some());
    inventory.ships(&object.id)
        || object.owners.iter().any(is_resource)
        || (inventory.accounts.contains(&workload.account) && workload.account.name != "default")
}

/// A mirror puts a project before an image's path, or keeps only its last step.
pub fn runs_image_of(inventory: &Inventory, workload: &Workload) -> bool {
    let is_mirrored = |long: &str, short: &str| short.contains('/') && long.ends_with(&format!("/{short}"));
    let is_same = |ours: &str, theirs: &str| {
        ours == theirs
            || is_mirrored(ours, theirs)
            || is_mirrored(theirs, ours)
            || (last_step(ours) == last_step(theirs) && !field_managers::is_generic(last_step(ours)))
    };
    workload.images.iter().any(|theirs| inventory.images.iter().any(|ours| is_same(ours, theirs)))
}

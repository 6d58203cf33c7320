//! Workloads outside the release, and which of them are the same operator.

use super::{
    field_managers,
    inventory::Inventory,
    reconciles::{Reconciles, reconciles_anywhere, reports_on},
    snapshot::Snapshot,
};
use crate::object::{
    kinds::ObjectId,
    meta::Meta,
    rbac::{Account, Grant},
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

/// A workload outside the release whose ServiceAccount has rights.
pub struct Neighbour<'a> {
    pub id: &'a ObjectId,
    pub account: &'a Account,
    pub programs: &'a [String],
    pub grants: Vec<Grant>,
    /// Some of its roles were not read, as Kubernetes's own are not.
    pub has_further_roles: bool,
    /// Its release says exactly what it still uses.
    pub has_marker: bool,
    pub is_same_operator: bool,
}

impl Neighbour<'_> {
    pub fn may_write_as(&self, manager: &str) -> bool {
        self.programs
            .iter()
            .map(String::as_str)
            .chain([self.id.name.as_str()])
            .any(|program| field_managers::is_named_after(program, manager))
    }
}

/// The first resource that could not be listed and might hide one.
pub fn hidden_by(snapshot: &Snapshot) -> Option<&'static str> {
    NEEDED.into_iter().find(|resource| !snapshot.covers(resource, None))
}

pub fn neighbours<'a>(inventory: &Inventory, snapshot: &'a Snapshot) -> Vec<Neighbour<'a>> {
    let crds = inventory.crds.iter().map(|crd| crd.name.as_str());
    let reconciled: Vec<_> = crds.filter(|crd| reconciles_anywhere(&inventory.grants, crd) != Reconciles::No).collect();
    let mut neighbours = Vec::new();
    for (uid, workload) in &snapshot.workloads {
        let Some(object) = snapshot.seen(uid).filter(|object| !is_ours(inventory, snapshot, object, workload)) else {
            continue;
        };
        let grants = snapshot.rbac.grants(&workload.account);
        let has_further_roles = snapshot.rbac.missing_roles(&workload.account).next().is_some();
        if !grants.is_empty() || has_further_roles {
            neighbours.push(Neighbour {
                id: &workload.id,
                account: &workload.account,
                programs: &workload.programs,
                is_same_operator: !grants.is_empty() && is_same_operator(inventory, &reconciled, workload, &grants),
                has_marker: snapshot.usages.iter().any(|usage| Some(&usage.release) == object.release().as_ref()),
                has_further_roles,
                grants,
            });
        }
    }
    neighbours.sort_by_key(|neighbour| neighbour.id);
    neighbours
}

/// It reconciles the same kinds. Images count only where RBAC is too vague to show that, or there are no such kinds.
fn is_same_operator(inventory: &Inventory, reconciled: &[&str], workload: &Workload, grants: &[Grant]) -> bool {
    if reconciled.is_empty() {
        return runs_same_images(inventory, workload);
    }
    reconciled.iter().any(|crd| match reconciles_anywhere(grants, crd) {
        Reconciles::Yes if reports_on(grants, crd) && reports_on(&inventory.grants, crd) => true,
        Reconciles::Yes => runs_image_of(inventory, workload),
        Reconciles::Perhaps => runs_same_images(inventory, workload),
        Reconciles::No => false,
    })
}

fn is_ours(inventory: &Inventory, snapshot: &Snapshot, object: &Meta, workload: &Workload) -> bool {
    // An operator may run its own image as an operand.
    let is_operand = object.owners.iter().any(|owner| snapshot.is_resource_of(inventory, owner));
    let is_taken_over = inventory.conventions.annotates
        && object.written_by_helm()
        && object.release().is_some_and(|release| !inventory.is_release(&release));
    let has_our_account = inventory.accounts.contains(&workload.account) && workload.account.name != "default";
    is_operand || (!is_taken_over && (inventory.ships(&object.id) || has_our_account))
}

/// A mirror puts a project before an image's path, or keeps only its last step.
fn is_same_image(ours: &str, theirs: &str) -> bool {
    let is_mirrored = |long: &str, short: &str| short.contains('/') && long.ends_with(&format!("/{short}"));
    ours == theirs
        || is_mirrored(ours, theirs)
        || is_mirrored(theirs, ours)
        || (last_step(ours) == last_step(theirs) && !field_managers::is_generic(last_step(ours)))
}

pub fn runs_image_of(inventory: &Inventory, workload: &Workload) -> bool {
    workload.images.iter().any(|theirs| inventory.images.iter().any(|ours| is_same_image(ours, theirs)))
}

/// One side runs nothing that the other does not. Two programs with one sidecar each have an image of their own.
fn runs_same_images(inventory: &Inventory, workload: &Workload) -> bool {
    let (ours, theirs) = (&inventory.images, &workload.images);
    runs_image_of(inventory, workload)
        && (theirs.iter().all(|image| ours.iter().any(|our| is_same_image(our, image)))
            || ours.iter().all(|image| theirs.iter().any(|their| is_same_image(image, their))))
}

//! Whether a bundle's objects fit with those that OLM makes.

use serde_json::Value;

use super::{Findings, rules};
use crate::{
    object::{
        csv::Csv,
        olm_install::{self, Missing},
    },
    problem::Place,
};

/// A part of a bundle.
pub enum Part {
    /// By its index among the manifests.
    Manifest(usize),
    /// By its index among the ClusterServiceVersion's.
    Deployment(usize),
}

/// `manifests` has the ClusterServiceVersion first.
pub fn check(manifests: &[&Value], place_of: impl Fn(Part) -> Place, findings: &mut Findings) {
    let Some(&csv) = manifests.first() else { return };
    for collision in olm_install::collisions(Csv(csv), manifests) {
        let index = collision.object.unwrap_or(0);
        findings.add(rules::OLM_NAME_COLLISION, manifests[index], place_of(Part::Manifest(index)), collision.cause);
    }
    for Missing { index, deployment, kind, name } in olm_install::missing(Csv(csv), manifests) {
        let cause = format!("the Deployment {deployment} needs the {kind} {name}");
        findings.add(rules::OLM_MISSING_OBJECT, csv, place_of(Part::Deployment(index)), cause);
    }
}

//! What earlier uninstalls left, as shown by one snapshot and no inventory. `docs/scan.md` has the rules.
//!
//! Each rule rests on something being absent, so it gives no finding where that could not be listed.

mod backends;
mod bindings;
mod controllers;
mod crds;
mod facts;
mod finalizers;
mod finding;
mod holders;
mod installers;
mod maintained;
mod operators;
mod output;
mod releases;
mod remedy;
mod wiring;

use std::collections::HashSet;

use jiff::Timestamp;

use self::{controllers::Controllers, facts::Facts};
pub use self::{
    finding::{Finding, Severity, Undecided},
    wiring::Wiring,
};
use super::snapshot::Snapshot;
use crate::object::listing::BlindSpot;

pub struct Request<'a> {
    /// Only what concerns this namespace is reported. The whole cluster is still the evidence.
    pub namespace: Option<&'a str>,
    /// The server's time before the first list.
    pub began: Timestamp,
    /// The flags with which kubectl and dunnage reach the cluster that was scanned.
    pub cluster_flags: &'a [String],
}

pub struct Scan {
    /// Those of one operator together, and the worst first.
    pub findings: Vec<Finding>,
    pub undecided: Vec<Undecided>,
    pub blind_spots: Vec<BlindSpot>,
}

pub fn scan(snapshot: &Snapshot, wiring: &Wiring, request: &Request) -> Scan {
    let facts = Facts::new(snapshot, wiring, request);
    let controllers = Controllers::new(&facts);
    let mut findings = backends::find(&controllers);
    findings.extend(finalizers::find(&controllers, &findings));
    let (abandoned, mut undecided) = crds::find(&controllers);
    findings.extend(abandoned);
    findings.extend(bindings::find(&controllers));
    findings.extend(releases::find_pending(&facts));
    let named: HashSet<_> = findings.iter().map(|finding| finding.object.uid.clone()).collect();
    let loose = releases::find_orphans(&controllers).chain(output::find(&controllers, &findings));
    findings.extend(loose.filter(|finding| !named.contains(&finding.object.uid)));
    // What it needs may have been created after that kind was listed.
    findings.retain(|finding| finding.object.created <= request.began);
    operators::group(&facts, &mut findings);
    if let Some(namespace) = request.namespace {
        findings.retain(|finding| finding.concerns(namespace));
        undecided.retain(|crd| facts.resources_of(&crd.name).iter().any(|object| object.id.is_in(namespace)));
    }
    Scan { findings, undecided, blind_spots: snapshot.blind_spots().to_vec() }
}

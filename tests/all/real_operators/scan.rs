//! What `scan` says after a plain `helm uninstall`, held against what kubectl sees.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{
    bystanders,
    listing::{Listing, Object},
    operators::{self, Operator},
    restore::Restorer,
};
use crate::support::{Helm, Sandbox, eventually, is_left_to_full_run, items, pages::shell};

#[test]
fn dask() {
    if !is_left_to_full_run() {
        check(&operators::DASK);
    }
}

#[test]
fn prometheus() {
    check(&operators::PROMETHEUS);
}

#[test]
fn keda() {
    check(&operators::KEDA);
}

#[test]
fn gatekeeper() {
    check(&operators::GATEKEEPER);
}

#[test]
fn secondary_scheduler() {
    check(&operators::SECONDARY_SCHEDULER);
}

#[track_caller]
pub fn assert_quiet(sandbox: &Sandbox) {
    let report = sandbox.run("dunnage scan -o json").json();
    assert!(items(&report["findings"]).is_empty(), "{report:#}");
}

/// A finding names an object, its CRD, or an owner of it. Endpoints go with the Service of their name.
fn is_covered(object: &Object, listing: &Listing, findings: &[Value], crds: &[Value]) -> bool {
    let is_crd_named = |crd: &Value| findings.iter().any(|finding| finding["name"] == crd["metadata"]["name"]);
    let service = listing.objects().filter(|service| object.is_endpoints_of(service));
    let mut owners = object.owners.iter().filter_map(|uid| listing.get(uid)).chain(service);
    findings.iter().any(|finding| object.is_named_by(finding))
        || crds.iter().any(|crd| object.is_defined_by(crd) && is_crd_named(crd))
        || owners.any(|owner| is_covered(owner, listing, findings, crds))
}

fn new_objects<'a>(now: &'a Listing, before: &'a Listing) -> impl Iterator<Item = &'a Object> {
    now.objects().filter(|object| before.get(&object.uid).is_none())
}

/// The garbage collector looks for new kinds every 30 s, and may wait as long to list one whose CRD was deleted before.
/// If a CRD goes sooner, what its resources owned stays for good.
const COLLECTOR_DELAY: Duration = Duration::from_secs(65);

fn check(operator: &Operator) {
    if !operator.is_given() {
        return;
    }
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let _restorer = Restorer::new(&sandbox);
    sandbox.ok("dunnage scan").says("No leftovers were found.");
    bystanders::create_namespaces(&sandbox);
    operator.prepare(&sandbox);
    let before = Listing::settled(&sandbox);
    operator.install_with_helm(&sandbox);
    let installed = Instant::now();
    operator.put_to_work(&sandbox);
    assert_quiet(&sandbox);

    sandbox.ok(&format!("helm uninstall {} -n {}", operator.release, operator.namespace));
    let left = Listing::collected(&sandbox);
    let report = sandbox.run("dunnage scan -o json").exits(3).json();
    let (findings, crds) = (items(&report["findings"]), sandbox.get("crds"));
    println!("{}", sandbox.run("dunnage scan").stdout);
    for finding in findings {
        assert!(new_objects(&left, &before).any(|object| object.is_named_by(finding)), "it is no leftover: {finding}");
        if let Some(count) = finding["resources"].as_u64() {
            let listed = sandbox.get(&format!("{} -A", finding["name"].as_str().unwrap()));
            assert_eq!(items(&listed["items"]).len() as u64, count, "{finding}");
        }
        assert_eq!(finding["operator"], findings[0]["operator"]);
    }
    let (named, missed): (Vec<_>, Vec<_>) =
        new_objects(&left, &before).partition(|object| is_covered(object, &left, findings, items(&crds["items"])));
    let missed: Vec<_> = missed.iter().map(|object| object.to_string()).collect();
    println!("{}: {} findings cover {} leftovers, and miss {missed:#?}", operator.name, findings.len(), named.len());

    std::thread::sleep(COLLECTOR_DELAY.saturating_sub(installed.elapsed()));
    // These remedies only look, and leave the deletion to a person.
    for finding in findings.iter().filter(|finding| finding["rule"] == "operator-gone" && finding["destroys"].is_null())
    {
        shell(
            &sandbox,
            &finding["remedy"].as_str().unwrap().replace("describe", "delete --wait=false --ignore-not-found"),
        )
        .ok();
    }
    eventually("the remedies have removed all that the findings cover", || {
        for finding in items(&sandbox.run("dunnage scan -o json").json()["findings"]) {
            // An earlier remedy may have taken this object along.
            shell(&sandbox, finding["remedy"].as_str().unwrap());
        }
        let now = Listing::of(&sandbox);
        named.iter().all(|object| now.get(&object.uid).is_none())
    });
    assert_quiet(&sandbox);
    let after = Listing::of(&sandbox);
    let lost: Vec<_> = new_objects(&before, &after).map(Object::to_string).collect();
    assert!(lost.is_empty(), "bystanders are lost: {lost:#?}");
    assert!(missed.is_empty(), "{missed:#?}");
}

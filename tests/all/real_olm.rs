//! OLM's own programs, where `DUNNAGE_TEST_OLM` names a folder of them. `docs/testing.md` says what it holds.

mod controllers;
mod descheduler;
mod opm;

use std::path::PathBuf;

use serde_json::json;

use self::controllers::{Olm, Registry};
use crate::{
    olm::{
        INSTALL, LEFTOVER,
        script::{Apis, play_v0, try_bundles, while_playing},
    },
    support::{Helm, Sandbox, charts, items, skip},
};

const FOLDER: &str = "DUNNAGE_TEST_OLM";
/// Only this version has these, so an upgrade must be allowed to delete them.
const EARLY: &str = "objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: early}}}]";
const NARROWER: &str = "crds: {'0': {definition: {spec: {versions: {'0': {schema: {openAPIV3Schema: \
                        {properties: {spec: {properties: {replicas: {maximum: 3}}}}}}}}}}}}";

/// Without it, the test says that it is skipped.
fn part(path: &str) -> Option<PathBuf> {
    let found = std::env::var_os(FOLDER).map(|folder| PathBuf::from(folder).join(path)).filter(|found| found.exists());
    found.ok_or_else(|| skip(&format!("{FOLDER} names no folder with {path}"))).ok()
}

/// The example operator at `version`, in `VERSION.yaml` and in the registry.
fn publish(sandbox: &Sandbox, registry: &Registry, version: &str, changes: &str) {
    sandbox.spec(version, &format!("version: {version}\n{changes}"));
    let spec = format!("{version}.yaml");
    // The cluster has the images of two versions.
    sandbox.write_exactly(&spec, sandbox.read(&spec).replace("${dunnage.version}", "0.1.0"));
    sandbox.ok(&format!("dunnage publish -f {spec} --to oci://{}/team --plain-http --allow-breaking", registry.host));
}

fn flags(registry: &Registry, via: &str, version: &str) -> String {
    format!("a -n @ -f {version}.yaml --via {via} --catalog {}/team/@-catalog:latest --timeout 100s", registry.host)
}

#[test]
fn v1_installs_upgrades_over_several_edges_refuses_and_uninstalls() {
    let Some(sandbox) = part("bin/catalogd").and_then(|_| Sandbox::alone(Helm::Four)) else { return };
    let registry = Registry::start(&sandbox);
    let _olm = Olm::v1(&sandbox, &registry);
    sandbox.apply(&charts::config_map("@", "bystander", ""));
    let before = sandbox.listing();
    let upgrade = |version: &str, more: &str| {
        sandbox.run(&format!("dunnage upgrade {} --yes {more}", flags(&registry, "olm-v1", version)))
    };
    let installed = || sandbox.get("clusterextension/a")["status"]["install"]["bundle"]["version"].take();

    publish(&sandbox, &registry, "0.1.0", EARLY);
    sandbox.ok(&format!("dunnage install {}", flags(&registry, "olm-v1", "0.1.0")));
    sandbox.widget("@", "one");
    let uid = sandbox.uid("-n @ widgets.@.test/one");
    for version in ["0.2.0", "0.3.0", "0.4.0"] {
        publish(&sandbox, &registry, version, "");
    }
    upgrade("0.3.0", "").ok();
    assert_eq!(installed(), "0.3.0");
    assert_eq!(sandbox.get("clusterextension/a")["spec"]["source"]["catalog"]["version"], "0.3.0");
    assert!(!sandbox.exists("-n @ configmap/early"));
    assert!(!sandbox.get("-n @ role/a-installer").to_string().contains("early"));
    upgrade("0.2.0", "").refuses("cannot go back");

    publish(&sandbox, &registry, "0.5.0", NARROWER);
    upgrade("0.5.0", "").refuses("--allow-breaking");
    // Here the spec hides the change from dunnage, so the refusal is OLM's own.
    let honest = sandbox.read("0.5.0.yaml");
    sandbox.write_exactly("0.5.0.yaml", sandbox.read("0.4.0.yaml").replace("0.4.0", "0.5.0"));
    upgrade("0.5.0", "").refuses("OLM refuses to change a CRD");
    assert_eq!(installed(), "0.4.0");
    sandbox.write_exactly("0.5.0.yaml", honest);
    upgrade("0.5.0", "--allow-breaking").ok();
    assert_eq!(installed(), "0.5.0");
    assert!(sandbox.get("clusterextension/a")["spec"]["install"].is_null());
    assert_eq!(sandbox.uid("-n @ widgets.@.test/one"), uid);

    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
}

/// Gives the CatalogSource's spec.
fn pull_under_v0(crds: &str) -> Option<serde_json::Value> {
    let (crds, sandbox) = (part("bin/catalog").and(part(crds))?, Sandbox::alone(Helm::Four)?);
    let registry = Registry::start(&sandbox);
    let _olm = Olm::v0(&sandbox, &registry, crds);
    let before = sandbox.listing();
    let flags = |version: &str| format!("{} --opm-image {}/tools:1", flags(&registry, "olm", version), registry.host);
    publish(&sandbox, &registry, "0.1.0", LEFTOVER);
    sandbox.ok(&format!("dunnage install {}", flags("0.1.0")));
    sandbox.widget("@", "one");
    let uid = sandbox.uid("-n @ widgets.@.test/one");
    for version in ["0.2.0", "0.3.0", "0.4.0"] {
        publish(&sandbox, &registry, version, "");
    }
    sandbox.ok(&format!("dunnage upgrade {} --yes", flags("0.3.0")));
    let csvs = sandbox.get("-n @ csv");
    assert_eq!(items(&csvs["items"]).iter().map(|csv| &csv["spec"]["version"]).collect::<Vec<_>>(), [&json!("0.3.0")]);
    assert_eq!(sandbox.uid("-n @ widgets.@.test/one"), uid);
    let source = sandbox.get("-n @ catalogsource/a-catalog")["spec"].take();
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
    Some(source)
}

#[test]
fn v0_pulls_the_catalog_and_the_bundles_that_publish_pushed() {
    let Some(source) = pull_under_v0("crds/newest") else { return };
    assert!(source["image"].as_str().unwrap().contains("@sha256:"), "{source}");
}

#[test]
fn v0_gets_a_catalog_server_where_its_crds_demand_a_cache() {
    let Some(source) = pull_under_v0("crds/4.19") else { return };
    assert!(source["image"].is_null() && source["address"].is_string(), "{source}");
}

#[test]
fn the_crds_of_each_release_of_v0_take_what_we_send() {
    let Some((releases, sandbox)) = part("crds").zip(Sandbox::alone(Helm::Four)) else { return };
    sandbox.package("out", LEFTOVER);
    for release in std::fs::read_dir(releases).unwrap() {
        let _apis = Apis::of(&sandbox, release.unwrap().path());
        try_bundles(&sandbox);
        let before = sandbox.listing();
        while_playing(&sandbox, &format!("dunnage install a -f out.yaml {INSTALL}"), || {
            play_v0(&sandbox, "out", "Succeeded")
        })
        .ok();
        sandbox.ok("dunnage uninstall a -n @ --yes");
        sandbox.assert_as_before(&before, &[]);
    }
}

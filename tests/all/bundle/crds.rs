//! What the bundle says of its CRDs, and how they are converted.

use dunnage::{Crd, CrdListing, Descriptor, Kind, Spec, Workload};
use serde_json::{Value, json};

use super::csv;
use crate::support::{Workspace, charts, yaml};

/// `v1` has the field `depth`, and `v2` has `field`.
fn two_versions(field: &str) -> Value {
    let version = |name: &str, field: &str| {
        let spec = json!({"type": "object", "properties": {field: {"type": "integer", "description": name}}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        json!({"name": name, "served": true, "storage": name == "v2", "schema": schema})
    };
    let mut crd = yaml(&charts::crd("Thing").replace('@', "a"));
    crd["spec"]["versions"] = json!([version("v1", "depth"), version("v2", field)]);
    crd
}

#[test]
fn a_conversion_webhook_for_one_package_does_not_leave_the_other_unconverted() {
    let workspace = Workspace::new();
    let generate = |crd: &Value, target: &str, more: &str| {
        let webhook = format!("{{name: a.b.c, type: conversion, path: /, crds: [things.a.test], target: {target}}}");
        let watch = "{namespaces: none, all: true}";
        workspace
            .spec("spec", &format!("{{watch: {watch}, crds: [{{definition: {crd}}}], webhooks: [{webhook}], {more}}}"));
        workspace.run("dunnage generate -f spec.yaml")
    };
    let mut differing = two_versions("metres");
    generate(&differing, "helm", "").refuses("webhooks[0]: the bundle would have v1 and v2 of things.a.test");
    generate(&differing, "olm", "").refuses("the chart would have v1 and v2").says("prune");
    generate(&differing, "helm", "targets: [helm]").ok();
    generate(&two_versions("depth"), "helm", "").ok().says("safe only if they mean the same");
    let mut served_by = |client: Value| {
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
        differing["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        generate(&differing, "helm", "")
    };
    served_by(json!({"service": {"name": "a", "namespace": "old"}})).refuses("nothing to convert");
    served_by(json!({"url": "https://convert.example.com"})).ok().never_says("nothing to convert");
}

#[test]
fn a_crds_listing_is_laid_over_what_is_derived() {
    let workspace = Workspace::new();
    let with = |listing: &str| format!("crds: [{{definition: {}, listing: [{listing}]}}]", two_versions("metres"));
    let described = "{version: v2, description: Newer., specDescriptors: [{path: metres, x-descriptors: ['urn:a']}]}";
    workspace.package(
        "out",
        &with(&format!(
            "{described}, {{displayName: OpAMP Thing, description: Any., resources: [{{kind: Job, version: v1}}]}}"
        )),
    );
    let common = |version: &str, description: &str, descriptor: Value| {
        json!({
            "name": "things.a.test", "version": version, "kind": "Thing", "displayName": "OpAMP Thing",
            "description": description, "resources": [{"kind": "Job", "name": "", "version": "v1"}],
            "specDescriptors": [descriptor],
        })
    };
    let owned = json!([
        common("v2", "Newer.", json!({"path": "metres", "x-descriptors": ["urn:a"]})),
        common("v1", "Any.", json!({"path": "depth", "displayName": "Depth", "description": "v1"})),
    ]);
    assert_eq!(csv(&workspace, "out")["spec"]["customresourcedefinitions"]["owned"], owned);

    let newer = CrdListing::default().version("v2").description("Newer.");
    let crd = Crd::new(two_versions("metres"))
        .listing(
            CrdListing::default()
                .display_name("OpAMP Thing")
                .description("Any.")
                .resource(Kind::new("batch/v1", "Job")),
        )
        .listing(newer.spec_descriptor(Descriptor::new("metres").widget("urn:a")));
    let pod = json!({"containers": [{"name": "a", "image": "a"}]});
    let files = Spec::new("a", "1.0.0").crd(crd).workload(Workload::deployment("a", pod)).render().unwrap();
    let text = String::from_utf8_lossy(files.get("bundle/manifests/a.clusterserviceversion.yaml").unwrap());
    assert_eq!(yaml(&text)["spec"]["customresourcedefinitions"]["owned"], owned);

    for (listing, code, words) in [
        ("{version: v3}", 1, "things.a.test has no version `v3`"),
        ("{kind: Thin}", 1, "Did you mean `Thing`?"),
        ("{}, {}", 1, "listing[1]: an earlier entry"),
        ("{version: v2, specDescriptors: [{path: meters}]}", 0, "Did you mean `metres`?"),
    ] {
        workspace.spec("slip", &with(listing));
        workspace.run("dunnage generate -f slip.yaml").exits(code).says(words);
    }
}

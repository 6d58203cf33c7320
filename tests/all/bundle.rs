//! The OLM bundle and catalog as files.

mod crds;
mod values;

use serde_json::{Value, json};

use crate::support::{
    Workspace, documents, find, items, noise,
    small_spec::{self, write_spec},
    yaml,
};

fn csv(workspace: &Workspace, folder: &str) -> Value {
    yaml(&workspace.read(&format!("{folder}/bundle/manifests/widget-operator.clusterserviceversion.yaml")))
}

#[test]
fn what_a_bundle_cannot_express_is_an_error_with_a_way_out() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}";
    for (change, words) in [
        ("workloads: {'0': {kind: DaemonSet}}".to_owned(), "cannot hold a DaemonSet"),
        (format!("objects: [{{object: {job}}}]"), "cannot hold a Job"),
        ("hooks: [{name: a, events: [post-install], pod: {containers: [{name: a, image: a}]}}]".into(), "cannot hold a hook"),
        ("webhooks: [{name: a.b.c, type: conversion, path: /, crds: [widgets.example.com]}]".into(), "AllNamespaces is the one mode"),
        ("webhooks: [{name: a.b.c, type: mutating, path: /, rules: [{apiGroups: ['*']}]}]".into(), "every group"),
        ("objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '${dunnage.namespace}'}}}]".into(), "does not know its namespace"),
        ("olm: {skipRange: '^0.1'}".into(), "cannot read the range"),
        ("listing: {categories: [Databse]}".into(), "`Database`"),
    ] {
        let workspace = Workspace::new();
        workspace.spec("spec", &change);
        workspace.run("dunnage generate -f spec.yaml").refuses(words);
        workspace.package("helm", &format!("{change}\ntargets: [helm]"));
        assert!(!workspace.path("helm/bundle").exists());
    }
}

#[test]
fn a_bundle_too_large_for_olm_is_refused() {
    let (workspace, mut random) = (Workspace::new(), fastrand::Rng::with_seed(1));
    let noise = noise(&mut random, 1_100_000);
    workspace.spec("spec", &format!("{{targets: [olm], objects: [{{object: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {noise}}}}}}}]}}"));
    workspace.run("dunnage generate -f spec.yaml").refuses("OLM takes 1048576");
}

#[test]
fn rules_on_cluster_scoped_kinds_move_to_cluster_permissions() {
    let workspace = Workspace::new();
    workspace.package("out", "workloads: {'0': {rules: [{apiGroups: [''], resources: [pods, nodes], verbs: [get]}]}}");
    let install = &csv(&workspace, "out")["spec"]["install"]["spec"];
    assert_eq!(install["permissions"][0]["rules"][0]["resources"], json!(["pods"]));
    assert_eq!(install["clusterPermissions"][0]["rules"][0]["resources"], json!(["nodes"]));
}

#[test]
fn a_metrics_port_has_a_service_that_finds_the_pods() {
    let workspace = Workspace::new();
    workspace.package("out", "workloads: {'0': {metricsPort: 8080, selector: {app: pinned}}}");
    let path = "bundle/manifests/widget-operator-manager-metrics.service.yaml";
    let service = yaml(&workspace.read(&format!("out/{path}")));
    assert_eq!(service["spec"], json!({"selector": {"app": "pinned"}, "ports": [{"name": "metrics", "port": 8080}]}));
    let own = "{apiVersion: v1, kind: Service, metadata: {name: '${dunnage.fullname}-manager-metrics'}, spec: {ports: [{port: 1}]}}";
    workspace.package("own", &format!("{{workloads: {{'0': {{metricsPort: 8080}}}}, objects: [{{object: {own}}}]}}"));
    assert_eq!(yaml(&workspace.read(&format!("own/{path}")))["spec"], json!({"ports": [{"port": 1}]}));
}

#[test]
fn generate_says_why_olm_v1_would_refuse() {
    let workspace = Workspace::new();
    workspace.spec("spec", "{watch: {all: false}, olm: {dependencies: {other: '>=1.0.0'}}}");
    workspace.ok("dunnage generate -f spec.yaml").says("it does not support AllNamespaces, and it has dependencies");
}

#[test]
fn each_version_joins_the_catalog_under_one_head() {
    let workspace = Workspace::new();
    let channel = |folder: &str, name: &str| {
        let entries = documents(&workspace.read(&format!("{folder}/catalog/catalog.yaml")));
        let channel = entries.iter().find(|entry| entry["schema"] == "olm.channel" && entry["name"] == name).unwrap();
        items(&channel["entries"])
            .iter()
            .map(|entry| entry.to_string().replace("widget-operator.v", "").replace('"', ""))
            .collect::<Vec<_>>()
    };
    workspace.package("a", "");
    workspace.package("b", "{version: 0.3.0, olm: {previousCatalog: a/catalog/catalog.yaml, skipRange: '<0.3.0', channels: [stable, fast]}}");
    assert_eq!(channel("b", "stable"), ["{name:0.1.0}", "{name:0.3.0,replaces:0.1.0,skipRange:<0.3.0}"]);
    assert_eq!(channel("b", "fast"), ["{name:0.3.0,skipRange:<0.3.0}"]);
    assert_eq!(csv(&workspace, "b")["spec"]["replaces"], "widget-operator.v0.1.0");
    workspace.package(
        "c",
        "{version: 0.1.1, olm: {previousCatalog: b/catalog/catalog.yaml, deprecations: {0.1.0: It loses data.}}}",
    );
    assert_eq!(
        channel("c", "stable")[1..],
        ["{name:0.3.0,replaces:0.1.0,skipRange:<0.3.0,skips:[0.1.1]}", "{name:0.1.1,replaces:0.1.0}"]
    );
    assert!(workspace.read("c/catalog/catalog.yaml").contains("It loses data."));
    workspace.spec("d", "{version: 0.4.0, olm: {previousCatalog: b/catalog/catalog.yaml, replaces: 0.1.0}}");
    workspace.run("dunnage generate -f d.yaml").refuses("would have 2 heads");
}

#[test]
fn a_workload_runs_as_the_account_that_it_names_in_every_kind_of_package() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let run_as = |manager: &str, agent: &str| {
        let account = |name: &str| format!("serviceAccountName: '${{dunnage.serviceAccount.{name}}}'");
        let agent = format!("{{name: agent, pod: {{{}, containers: [{{name: a, image: a}}]}}}}", account(agent));
        let manager = format!("{{name: manager, pod: {{{}, containers: [{{name: a, image: a}}]}}}}", account(manager));
        write_spec(&workspace, &format!("{{targets: [helm, olm, manifests], workloads: [{manager}, {agent}]}}"));
        workspace.run("dunnage generate")
    };
    run_as("manager", "manager").ok();
    let account = |deployment: &Value| deployment["spec"]["template"]["spec"]["serviceAccountName"].clone();
    for objects in [workspace.template("a dist/chart"), documents(&workspace.read("dist/manifests/install.yaml"))] {
        find(&objects, "ServiceAccount", "a-manager");
        assert_eq!(["manager", "agent"].map(|name| account(find(&objects, "Deployment", name))), ["a-manager"; 2]);
    }
    let install = small_spec::csv(&workspace)["spec"]["install"]["spec"].take();
    assert_eq!(items(&install["deployments"]).iter().map(account).collect::<Vec<_>>(), ["a-manager"; 2]);
    assert_eq!(install["permissions"], json!([{"serviceAccountName": "a-manager", "rules": []}]));
    run_as("agent", "manager").refuses("ServiceAccount of `manager` depends on itself");
}

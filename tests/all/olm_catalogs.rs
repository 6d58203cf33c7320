//! What opm and the community-operators pipeline demand of a bundle and its catalog.

use serde_json::{Value, json};

use crate::support::{Workspace, documents, items, yaml};

pub const LAST_OPENSHIFT: &str = r#"olm.properties: '[{"type": "olm.maxOpenShiftVersion", "value": "4.18"}]'"#;

#[test]
fn the_properties_of_the_annotation_reach_the_catalog() {
    let workspace = Workspace::new();
    workspace.package("out", &format!("olm: {{annotations: {{{LAST_OPENSHIFT}}}}}"));
    let bundle = documents(&workspace.read("out/catalog/catalog.yaml")).pop().unwrap();
    assert!(items(&bundle["properties"]).contains(&json!({"type": "olm.maxOpenShiftVersion", "value": "4.18"})));
    workspace.spec("dunnage", "olm: {annotations: {olm.properties: '[{\"type\": \"a\"}]'}}");
    workspace.run("dunnage generate").refuses("needs a `type` and a `value`");
}

#[test]
fn skipping_an_entry_that_leads_on_from_a_lower_one_is_refused() {
    let workspace = Workspace::new();
    workspace.package("one", "");
    workspace.package("two", "{version: 0.2.0, olm: {previousCatalog: one/catalog/catalog.yaml}}");
    let third =
        |edges: &str| format!("{{version: 0.3.0, olm: {{previousCatalog: two/catalog/catalog.yaml, {edges}}}}}");
    workspace.spec("dunnage", &third("replaces: 0.2.0, skips: [0.2.0]"));
    workspace.run("dunnage generate").refuses("would strand widget-operator.v0.1.0");
    workspace.package("three", &third("skips: [0.2.0]"));
    workspace.package("named", &third("skips: [widget-operator.v0.2.0]"));
    assert_eq!(workspace.read("named/catalog/catalog.yaml"), workspace.read("three/catalog/catalog.yaml"));
}

#[test]
fn a_bundle_may_hold_a_console_plugin() {
    let workspace = Workspace::new();
    workspace.package("out", "objects: [{target: olm, object: {apiVersion: console.openshift.io/v1, kind: ConsolePlugin, metadata: {name: a}}}]");
    workspace.ok("grep -r ConsolePlugin out/bundle/manifests");
    workspace.ok("dunnage check out/bundle");
}

#[test]
fn under_replaces_mode_each_bundle_replaces_the_one_before_it_in_its_channel() {
    let workspace = Workspace::new();
    let publish = |version: &str, olm: &str| -> Value {
        workspace.spec("dunnage", &format!("{{version: {version}, olm: {{{olm}}}}}"));
        workspace.ok("dunnage publish --to repo");
        let csv =
            format!("repo/operators/widget-operator/{version}/manifests/widget-operator.clusterserviceversion.yaml");
        yaml(&workspace.read(&csv))["spec"]["replaces"].take()
    };
    assert_eq!(publish("1.1.0", "replaces: 1.0.0"), "widget-operator.v1.0.0");
    assert_eq!(publish("1.1.5", "channels: [beta]"), Value::Null);
    assert_eq!(publish("1.2.0", ""), "widget-operator.v1.1.0");
    workspace.spec("dunnage", "version: 1.1.1");
    workspace.ok("dunnage publish --to repo").says("to list 1.1.1 in olm.skips");
    assert_eq!(publish("1.2.0", ""), "widget-operator.v1.1.0");
    assert_eq!(publish("1.3.0", "skips: [1.1.1]"), "widget-operator.v1.2.0");
    workspace.spec("dunnage", "{version: 1.3.5, olm: {channels: [stable, beta]}}");
    workspace.ok("dunnage publish --to repo").says("to list 1.1.5 in olm.skips");
    workspace.ok("rm repo/operators/widget-operator/ci.yaml");
    assert_eq!(publish("1.2.0", ""), "widget-operator.v1.1.0");
    workspace.write("repo/operators/widget-operator/ci.yaml", "updateGraph: semver-mode");
    assert_eq!(publish("1.4.0", ""), Value::Null);
}

#[test]
fn check_says_what_the_community_operators_pipeline_would_fail() {
    let workspace = Workspace::new();
    workspace.write("icon.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>");
    let listing = |changes: &str| {
        let whole = "icon: icon.svg, about: Makes widgets for whoever asks., maintainers: {Widgets: widgets@example.com}, \
                     links: {Home: 'https://example.com'}, minKubeVersion: 1.28.0, openshiftVersions: v4.15";
        format!("listing: {{{whole}}}\n---\n{changes}")
    };
    workspace.package("whole", &listing("{}"));
    for input in ["whole.yaml", "whole/bundle"] {
        workspace.ok(&format!("dunnage check {input} --operatorhub")).never_says("operatorhub");
    }
    let policy =
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}}}";
    for (changes, cause) in [
        ("listing: {maintainers: null, provider: Widgets}", "listing.maintainers"),
        ("listing: {links: null, repository: null}", "listing.links"),
        ("listing: {about: Too short.}", "20 characters"),
        ("listing: {icon: null}", "listing.icon"),
        ("listing: {openshiftVersions: null}", "com.redhat.openshift.versions"),
        ("listing: {openshiftVersions: v4.14-v4.18}", "OpenShift 4.14 counts as Kubernetes 1.27"),
        (&format!("objects: [{{object: {policy}}}]"), "NetworkPolicy"),
    ] {
        workspace.package("out", &listing(changes));
        for input in ["out.yaml", "out/bundle"] {
            workspace.ok(&format!("dunnage check {input}")).never_says("operatorhub");
            workspace.run(&format!("dunnage check {input} --operatorhub")).exits(1).says(cause);
        }
    }
}

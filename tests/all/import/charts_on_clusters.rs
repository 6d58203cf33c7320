//! A chart is read as a cluster would render it, and what it gives only elsewhere is imported or named.

use serde_json::{Value, json};

use super::{import, noted};
use crate::support::{Workspace, charts, find, yaml};

const BUDGET: &str = "kind: PodDisruptionBudget\nmetadata: {name: budget}\nspec: {maxUnavailable: 1}";

/// Writes the chart `op`, with an operator and these further templates.
fn write_chart(workspace: &Workspace, templates: &[&str]) {
    let operator = charts::deployment("a", 1, "true", "");
    charts::chart(
        workspace,
        "op",
        &[("templates/a.yaml", &operator), ("templates/b.yaml", &templates.join("\n---\n"))],
    );
}

fn import_chart(workspace: &Workspace, name: &str) -> Value {
    import(workspace, &workspace.path("op"), name)
}

/// A ConfigMap that the chart has while the condition holds.
fn only_if(condition: &str, name: &str, metadata: &str) -> String {
    let object = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, {metadata}}} }}");
    format!("{{{{ if {condition} }}}}\n{object}\n{{{{ end }}}}")
}

#[test]
fn it_sees_the_kinds_that_a_cluster_serves_and_no_removed_api() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "a".into();
    let has = |api: &str| format!(".Capabilities.APIVersions.Has \"{api}\"");
    let by_kind = format!(
        "apiVersion: policy/{{{{ {} | ternary \"v1\" \"v1beta1\" }}}}\n{BUDGET}",
        has("policy/v1/PodDisruptionBudget")
    );
    let removed = only_if(&has("policy/v1beta1"), "removed", "");
    let listed = only_if("has \"batch/v1beta1\" .Capabilities.APIVersions", "listed", "");
    write_chart(&workspace, &[&by_kind, &removed, &listed, &only_if(&has("a.test/v1/Thing"), "own", "")]);
    workspace.write("op/crds/thing.yaml", charts::crd("Thing"));
    workspace.ok("dunnage check op").never_says("removed-api");
    let notes = import_chart(&workspace, "new").to_string();
    let objects = workspace.read("new/objects.yaml");
    assert!(objects.contains("policy/v1\n") && objects.contains("name: own"), "{objects}");
    assert!(
        !objects.contains("removed") && !objects.contains("listed") && !notes.contains("gives these"),
        "{objects}{notes}"
    );
    workspace.ok("dunnage import op --keep-chart --out kept");
    workspace.ok("dunnage generate -f kept --out kept/dist");
    workspace.ok("dunnage check kept/dist/bundle");
}

#[test]
fn it_is_rendered_for_a_kubernetes_in_its_range_whose_floor_stays() {
    let Some(workspace) = Workspace::with_helm() else { return };
    write_chart(&workspace, &[&only_if("true", "'minor-{{ .Capabilities.KubeVersion.Minor }}'", "")]);
    let with_range = |range: &str| {
        workspace
            .write("op/Chart.yaml", format!("{{apiVersion: v2, name: op, version: 1.0.0, kubeVersion: '{range}'}}"))
    };
    with_range(">=1.28.0-0 <1.33.0-0");
    noted(&import_chart(&workspace, "old"), "installs on every later one");
    assert_eq!(yaml(&workspace.read("old/dist/chart/Chart.yaml"))["kubeVersion"], ">=1.28.0-0");
    assert!(workspace.read("old/objects.yaml").contains("minor-32"));
    workspace.ok("dunnage check op");
    workspace.ok("dunnage import op --keep-chart --out kept");
    workspace.ok("dunnage import op --kube-version v1.29 --out chosen").says("for Kubernetes 1.29");
    workspace.run("dunnage import op --kube-version new").exits(2).says("write it like 1.30");
    with_range(">= 1.40");
    assert!(!import_chart(&workspace, "future").to_string().contains("every later one"));
    assert!(workspace.read("future/objects.yaml").contains("minor-40"));
}

#[test]
fn what_another_cluster_would_get_is_named_with_the_flag_that_imports_it() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let version = |range: &str| format!("semverCompare \"{range}\" .Capabilities.KubeVersion.Version");
    let templates = [
        only_if(&version("<1.29-0"), "old", ""),
        only_if(&version(">=1.38-0"), "future", ""),
        only_if(".Capabilities.APIVersions.Has \"monitoring.example/v1\"", "monitor", ""),
        only_if("not (.Capabilities.APIVersions.Has \"route.example/v1/Route\")", "ingress", ""),
        only_if("true", "'dice-{{ randAlpha 9 | lower }}'", ""),
    ];
    write_chart(&workspace, &templates.each_ref().map(String::as_str));
    let notes = import_chart(&workspace, "new");
    for (words, name) in [
        ("only on Kubernetes 1.27", "old"),
        ("only on a Kubernetes after 1.34", "future"),
        ("import with --api-versions monitoring.example/v1", "monitor"),
        ("leaves these out on a cluster that serves route.example", "ingress"),
    ] {
        assert_eq!(*noted(&notes, words), json!([format!("ConfigMap {name}")]));
    }
    workspace.ok("dunnage import op --api-versions monitoring.example/v1 --out more").never_says("serves monitoring");
    assert!(workspace.read("more/objects.yaml").contains("name: monitor"));

    write_chart(
        &workspace,
        &[r#"{{ if not (.Capabilities.APIVersions.Has "certs.example/v1") }}{{ fail "no" }}{{ end }}"#],
    );
    noted(&import_chart(&workspace, "demanding"), "read for one that serves certs.example/v1");
}

#[test]
fn what_only_an_upgrade_renders_is_imported_or_named() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let hook = |events: &str| format!("annotations: {{helm.sh/hook: '{events}'}}");
    let templates = [
        only_if(".Release.IsUpgrade", "'{{ .Release.Name }}-migrate'", &hook("pre-install,pre-upgrade")),
        only_if(".Release.IsUpgrade", "later", ""),
        only_if(".Release.IsInstall", "seed", ""),
        only_if(".Release.IsInstall", "greet", &hook("post-install")),
        only_if("true", "mode", "labels: {first: '{{ .Release.IsInstall }}'}"),
    ];
    write_chart(&workspace, &templates.each_ref().map(String::as_str));
    let notes = import_chart(&workspace, "new");
    let rendered = workspace.template("prod new/dist/chart --is-upgrade");
    assert_eq!(find(&rendered, "ConfigMap", "prod-migrate")["metadata"]["annotations"]["helm.sh/hook"], "pre-upgrade");
    for (words, name) in [
        ("hooks only at an upgrade", "${dunnage.release}-migrate"),
        ("gives these only at an upgrade", "later"),
        ("leaves these out at an upgrade", "seed"),
        ("differently at an upgrade", "mode"),
    ] {
        assert_eq!(*noted(&notes, words), json!([format!("ConfigMap {name}")]));
    }

    write_chart(
        &workspace,
        &[&format!("{{{{ if .Release.IsUpgrade }}}}\napiVersion: policy/v1beta1\n{BUDGET}\n{{{{ end }}}}")],
    );
    workspace.run("dunnage check op").refuses("removed-api");
    write_chart(&workspace, &[r#"{{ if .Release.IsUpgrade }}{{ fail "Give the old password." }}{{ end }}"#]);
    noted(&import_chart(&workspace, "refusing"), "does not render as an upgrade");
}

#[test]
fn subcharts_are_read_also_from_archives_and_their_crds_need_adopting() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "a".into();
    write_chart(
        &workspace,
        &[&only_if("not (lookup \"v1\" \"Secret\" \"a\" \"a\")", "'run-{{ .Release.Revision }}'", "")],
    );
    let removed = only_if(".Capabilities.APIVersions.Has \"policy/v1beta1\"", "removed", "");
    charts::chart(&workspace, "defs", &[("crds/thing.yaml", &charts::crd("Thing")), ("templates/a.yaml", &removed)]);
    workspace.ok("helm package defs --destination op/charts");
    charts::chart(&workspace, "op/charts/extra", &[("templates/a.yaml", &only_if("true", "extra", ""))]);
    let dependencies = "[{name: defs, version: 1.0.0}, {name: extra, version: 1.0.0, condition: extra.enabled}]";
    workspace
        .write("op/Chart.yaml", format!("{{apiVersion: v2, name: op, version: 1.0.0, dependencies: {dependencies}}}"));
    workspace.write("op/values.yaml", "extra: {enabled: false}");
    workspace.write("op/templates/NOTES.txt", "Welcome.");
    let notes = import_chart(&workspace, "new");
    assert_eq!(*noted(&notes, "--set crds.policy=adopt"), json!(["CustomResourceDefinition things.a.test"]));
    assert_eq!(*noted(&notes, "subcharts give nothing"), json!(["subchart extra"]));
    for words in ["use `lookup`", "the release's revision"] {
        assert_eq!(*noted(&notes, words), json!(["template templates/b.yaml"]));
    }
    noted(&notes, "NOTES.txt");
    assert!(!workspace.read("new/objects.yaml").contains("removed"));
}

#[test]
fn a_crd_that_was_a_hook_is_one_no_longer_and_needs_adopting() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "a".into();
    let hook = "annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '1'}";
    write_chart(&workspace, &[&charts::crd("Thing").replace("metadata: {", &format!("metadata: {{{hook}, "))]);
    let notes = import_chart(&workspace, "new");
    for words in ["no longer Helm hooks", "--set crds.policy=adopt"] {
        assert_eq!(*noted(&notes, words), json!(["CustomResourceDefinition things.a.test"]));
    }
    assert!(!workspace.read("new/crds/things.a.test.yaml").contains("helm.sh/hook"));
}

//! `check`, on planted faults and on real operators.

mod against;
mod folders;
mod refusals;
mod words;

use std::collections::BTreeSet;

use crate::{
    import::{BUNDLES, MANIFESTS},
    support::{Output, Workspace, charts, corpus, items, project},
};

fn rules(output: &Output) -> String {
    let report = output.json();
    let open = items(&report["findings"]).iter().filter(|finding| finding["allowed"].is_null());
    Vec::from_iter(open.map(|finding| finding["rule"].as_str().unwrap()).collect::<BTreeSet<_>>()).join(" ")
}

#[test]
fn our_own_output_has_no_finding() {
    let Some(workspace) = Workspace::with_helm() else { return };
    for example in std::fs::read_dir(project("examples")).unwrap().map(|entry| entry.unwrap()) {
        let generated = project("bundles").join(example.file_name());
        for path in
            [example.path(), generated.join("chart"), generated.join("bundle")].iter().filter(|path| path.exists())
        {
            assert_eq!(rules(&Output::of(workspace.command("dunnage check -o json").arg(path)).ok()), "", "{path:?}");
        }
    }
}

#[test]
fn each_fault_of_a_chart_is_found_and_can_be_allowed() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "a".into();
    let workload = charts::deployment("a", 1, "true", "")
        .replace("run: a", "helm.sh/chart: a-1.0.0")
        .replace("name: main,", "name: main, resources: {requests: {cpu: 2, memory: 1Gi}, limits: {cpu: 1}},");
    let objects = [
        workload,
        charts::crd_with("Thing", "{type: object, properties: {size: {type: integer}}}"),
        charts::resource("Thing", "a", "a", "").replace("spec: {}", "spec: {size: big}"),
        charts::config_map("a", "hook", "annotations: {helm.sh/hook: pre-install}"),
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: fixed}}".into(),
    ];
    let untyped = charts::crd_with("Other", "{properties: {a: {}}}").replace("Namespaced", "Cluster");
    charts::chart(&workspace, "bad", &[("templates/a.yaml", &objects.join("\n---\n")), ("crds/other.yaml", &untyped)]);
    let found = "cluster-scoped-crd crd-deleted-on-uninstall crd-never-upgraded hook-debris invalid-crd invalid-sample name-collision request-above-limit request-without-limit version-in-selector";
    assert_eq!(rules(&workspace.run("dunnage check bad -o json").exits(1)), found);
    workspace.run("dunnage check bad").refuses("bad/crds/other.yaml").says("Give it a limit.");
    let allow = "--allow invalid-crd=known --allow request-above-limit=known --allow version-in-selector=known";
    let sarif = workspace.ok(&format!("dunnage check bad -o sarif {allow}")).json();
    let result = items(&sarif["runs"][0]["results"]).iter().find(|result| result["ruleId"] == "invalid-crd").unwrap();
    assert_eq!(
        (
            &result["suppressions"][0]["justification"],
            &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        ),
        (&"known".into(), &"bad/crds/other.yaml".into())
    );
    workspace.run(&format!("dunnage check bad --strict {allow}")).exits(1);
    workspace.run("dunnage check bad --allow invalid-crd").exits(2).says("give the reason");
}

#[test]
fn each_fault_of_a_spec_or_a_bundle_is_found() {
    let workspace = Workspace::new();
    let confined =
        "workloads: {'0': {rules: [], ownRules: [{apiGroups: [example.com], resources: [widgets], verbs: [watch]}]}}";
    workspace.spec("confined", confined);
    assert_eq!(rules(&workspace.run("dunnage check confined.yaml -o json").exits(1)), "install-mode");
    workspace.spec("allowed", &format!("{confined}\nallow: {{install-mode: It is a test.}}"));
    workspace.ok("dunnage check -f allowed.yaml").says("1 allowed");
    workspace.spec("typo", "verison: 1");
    assert_eq!(rules(&workspace.run("dunnage check typo.yaml -o json").exits(1)), "invalid-spec");

    workspace.package("out", "");
    let path = "out/bundle/manifests/widget-operator.clusterserviceversion.yaml";
    let csv = workspace
        .read(path)
        .replace("metadata.annotations['olm.targetNamespaces']", "metadata.namespace")
        .replace("Developer Tools", "Tools")
        .replace("- configmaps", "- nodes");
    workspace.write_exactly(path, csv);
    workspace.write("out/bundle/manifests/job.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: a}}");
    let output = workspace
        .run("dunnage check out/bundle -o json")
        .refuses("SingleNamespace and MultiNamespace and AllNamespaces");
    assert_eq!(rules(&output), "install-mode olm-bundle olm-listing olm-permission-scope");
    workspace.run("dunnage check out/bundle").says("warning[olm-listing]");
    workspace.run("dunnage check out/bundle --operatorhub").says("error[olm-listing]");
}

#[test]
fn real_crd_changes_get_their_known_answers() {
    let (Some(corpus), workspace) = (corpus(), Workspace::new()) else { return };
    for (name, words) in [
        ("ratelimitpolicy", "v1beta2 is no longer served"),
        ("clusterextension", "spec.packageName: the field is removed"),
        ("servicemonitor", "spec.endpoints: it is now required"),
        ("scaledobject", ""),
    ] {
        let folder = corpus.join("crd-history").join(name);
        Output::of(
            workspace
                .command("dunnage check")
                .arg(folder.join("new.yaml"))
                .arg("--against")
                .arg(folder.join("old.yaml")),
        )
        .exits(i32::from(!words.is_empty()))
        .says(words);
    }
}

#[test]
fn a_new_shape_needs_a_conversion_webhook_in_every_kind_of_package() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let version = |name: &str, is_stored: bool, field: &str| {
        let schema = format!("{{type: object, properties: {{{field}: {{type: integer}}}}}}");
        format!("{{name: {name}, served: true, storage: {is_stored}, schema: {{openAPIV3Schema: {schema}}}}}")
    };
    let package = |name: &str, versions: &str, webhooks: &str| {
        let mut crd = crate::support::yaml(&charts::crd("Thing").replace('@', "a"));
        crd["spec"]["versions"] = crate::support::yaml(&format!("[{versions}]"));
        let watch = "{namespaces: none, all: true}";
        workspace.package(name, &format!("{{watch: {watch}, crds: [{{definition: {crd}}}], webhooks: [{webhooks}]}}"));
    };
    let moved = format!("{}, {}", version("v1", false, "depth"), version("v2", true, "metres"));
    package("first", &version("v1", true, "depth"), "");
    package("bare", &moved, "");
    package("converted", &moved, "{name: convert.a.test, type: conversion, path: /, crds: [things.a.test]}");
    for form in [".yaml", "/chart", "/bundle"] {
        let check = |new: &str, old: &str| workspace.run(&format!("dunnage check {new}{form} --against {old}"));
        check("bare", "first.yaml")
            .refuses("v2 depth: the field is removed; v2 is now stored, and nothing converts from v1")
            .says("needs a conversion webhook");
        check("converted", "first.yaml").ok();
        check("converted", "converted/chart").ok();
        check("bare", &format!("converted{form}")).refuses("the conversion webhook is removed");
    }
}

/// Model-labelled: each finding was compared with the operator's files.
#[test]
fn the_corpus_raises_no_false_alarm() {
    let (Some(corpus), workspace) = (corpus(), Workspace::new()) else { return };
    let paths = MANIFESTS
        .map(|(name, _)| format!("manifests/{name}"))
        .into_iter()
        .chain(BUNDLES.map(|name| format!("bundles/{name}")));
    let found: Vec<_> = paths
        .map(|path| {
            format!(
                "{path}: {}",
                rules(&Output::of(workspace.command("dunnage check -o json").arg(corpus.join(&path))))
            )
        })
        .collect();
    let expected = [
        "manifests/submarine: no-resources",
        "manifests/yunikorn: hook-debris",
        "manifests/prometheus-operator: large-crd",
        "manifests/cert-manager: cluster-scoped-crd no-resources",
        "manifests/cloudnative-pg: cluster-scoped-crd large-crd",
        "manifests/keda: cluster-scoped-crd large-crd",
        "manifests/metallb: no-resources",
        "manifests/metallb-alerts: no-resources",
        "manifests/controller-rs: ",
        "bundles/descheduler: install-mode request-without-limit",
        "bundles/secondary-scheduler: install-mode request-without-limit",
        "bundles/opentelemetry: request-without-limit",
        "bundles/kuadrant: invalid-sample",
        "bundles/ocs: cluster-scoped-crd no-resources",
        "bundles/oadp: invalid-sample",
        "bundles/mongodb-atlas: invalid-sample request-without-limit",
    ];
    assert_eq!(found, expected);
    // This one is made for community-operators.
    Output::of(workspace.command("dunnage check --operatorhub").arg(corpus.join("bundles/opentelemetry"))).ok();
}

#[test]
fn an_annotation_allows_a_rule_for_a_specs_workload_and_a_bundles() {
    let workspace = Workspace::new();
    let allow = "{dunnage.dev/allow-version-in-selector: Pinned.}";
    let workload = format!("{{selector: {{app.kubernetes.io/version: '1'}}, annotations: {allow}}}");
    workspace.package("out", &format!("{{workloads: {{'0': {workload}}}, olm: {{annotations: {allow}}}}}"));
    for path in ["out.yaml", "out/bundle"] {
        workspace.ok(&format!("dunnage check {path}")).says("1 allowed");
    }
}

#[test]
fn a_schema_that_cannot_be_compiled_is_no_silent_pass() {
    let workspace = Workspace::new();
    workspace.ok("dunnage init");
    let schema =
        "{type: object, properties: {spec: {type: object, properties: {size: {type: integer, multipleOf: 0}}}}}";
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: widgets.example.com}}, \
         spec: {{group: example.com, names: {{kind: Widget, plural: widgets}}, scope: Namespaced, \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]}}}}"
    );
    let sample = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: large}}";
    workspace.write("widgets.crd.yaml", &crd);
    workspace.write("widget.yaml", sample);
    workspace.write("all.yaml", format!("{crd}\n---\n{sample}"));
    for line in ["dunnage generate", "dunnage check", "dunnage check all.yaml"] {
        workspace.run(line).says("values were not checked").says("size.multipleOf");
    }
}

//! `null`, zero and empty mean in a chart's values what they mean in other charts.

use serde_json::{Value, json};

use crate::support::{Workspace, find, yaml};

fn has(objects: &[Value], kind: &str) -> bool {
    objects.iter().any(|object| object["kind"] == kind)
}

#[test]
fn no_group_of_values_that_is_null_breaks_a_template() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "webhooks: [{name: a.b.c, type: validating, path: /, rules: [{apiGroups: [a]}]}]");
    let values = yaml(&workspace.read("out/chart/values.yaml"));
    let groups =
        values.as_object().unwrap().iter().filter(|(_, value)| value.as_object().is_some_and(|it| !it.is_empty()));
    let (images, others): (Vec<_>, Vec<_>) = groups.partition(|(_, value)| value.get("repository").is_some());
    assert!(others.len() > 8 && !images.is_empty());
    // These say what is kept, so they must not fall back to deleting.
    let guards = ["crds", "uninstall"];
    for name in guards {
        workspace.run(&format!("helm template a out/chart --set {name}=null")).refuses(&format!("`{name}` is null"));
    }
    let names = others.into_iter().map(|(name, _)| name.as_str()).filter(|name| !guards.contains(name));
    for name in names.chain(["serviceAccount.create", "metrics.service", "metrics.serviceMonitor"]) {
        assert!(has(&workspace.template(&format!("a out/chart --set {name}=null")), "Deployment"), "{name}");
    }
    workspace.run("helm template a out/chart --set image.repository=null").refuses("An image has no repository");
}

#[test]
fn null_removes_zero_counts_and_empty_is_unset() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "workloads: {'0': {pod: {containers: {'0': {image: 'example.com/op:fixed'}}}}}");
    let with = |values: &str| {
        workspace.write("values.yaml", values);
        workspace.template("a out/chart -f values.yaml")
    };
    let pod = |values: &str| find(&with(values), "Deployment", "manager")["spec"]["template"].clone();
    for tag in ["null", "''"] {
        assert_eq!(pod(&format!("image: {{tag: {tag}}}"))["spec"]["containers"][0]["image"], "example.com/op:fixed");
    }
    assert_eq!(pod("serviceAccount: {create: null}")["spec"]["serviceAccountName"], "default");
    let labels = pod("podLabels: {gone: null, blank: '', zero: 0}")["metadata"]["labels"].take();
    assert_eq!((labels.get("gone"), &labels["blank"], &labels["zero"]), (None, &json!(""), &json!("0")));
    let variables = pod("extraEnv: [{name: BLANK, value: null}]")["spec"]["containers"][0]["env"].take();
    assert_eq!(variables.as_array().unwrap().last(), Some(&json!({"name": "BLANK", "value": ""})));
    for (given, field, amount) in [("minAvailable: ''", "maxUnavailable", 1), ("minAvailable: 0", "minAvailable", 0)] {
        let rendered = with(&format!("podDisruptionBudget: {{enabled: true, {given}}}"));
        assert_eq!(find(&rendered, "PodDisruptionBudget", "")["spec"][field], amount);
    }
}

#[test]
fn an_empty_tag_of_a_hooks_image_means_the_one_that_the_chart_ships() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "");
    let images = |flags: &str| {
        let objects = workspace.template(&format!("a out/chart {flags}"));
        let pod = &find(&objects, "Job", "uninstall")["spec"]["template"]["spec"];
        ["initContainers", "containers"].map(|list| pod[list][0]["image"].as_str().unwrap().to_owned())
    };
    let with_tags = |tag: &str| images(&format!("--set hooks.shellImage.tag={tag},hooks.kubectlImage.tag={tag}"));
    for tag in ["null", ""] {
        assert_eq!(with_tags(tag), images(""));
    }
    assert!(with_tags("mine").iter().all(|image| image.ends_with(":mine")));
}

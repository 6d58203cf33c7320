//! Real operators on the real API server. Their images cannot be pulled, so their webhooks are dead.

use serde_json::{Value, json};

use crate::{
    import::{BUNDLES, MANIFESTS, import, objects_in},
    support::{Helm, Sandbox, charts, corpus, is_full_run, items, next_second, stream},
};

/// Kinds whose CRDs the sets do not bring.
const OUTSIDE: [&str; 2] = ["Gateway", "PrometheusRule"];

/// Keeps pods from being scheduled: one that the kubelet has begun takes many seconds to end.
struct Cordon<'a>(&'a Sandbox);

impl<'a> Cordon<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        sandbox.ok("kubectl cordon -l kubernetes.io/os");
        Self(sandbox)
    }
}

impl Drop for Cordon<'_> {
    fn drop(&mut self) {
        self.0.run("kubectl uncordon -l kubernetes.io/os");
    }
}

/// Their CRDs cost the API server minutes, so only a full run tries every operator.
fn stride() -> usize {
    if is_full_run() { 1 } else { 5 }
}

/// The least that a schema demands.
fn minimal(schema: &Value) -> Value {
    match (schema["enum"].get(0), schema["type"].as_str()) {
        (Some(first), _) => first.clone(),
        (_, Some("object")) => Value::Object(
            items(&schema["required"])
                .iter()
                .filter_map(Value::as_str)
                .map(|field| (field.into(), minimal(&schema["properties"][field])))
                .collect(),
        ),
        (_, Some("array")) => {
            (0..schema["minItems"].as_u64().unwrap_or(0)).map(|_| minimal(&schema["items"])).collect()
        }
        (_, Some("string")) => json!("a"),
        (_, Some("boolean")) => json!(false),
        _ => json!(1),
    }
}

#[test]
fn every_set_wrapped_as_an_ordinary_chart_uninstalls_to_the_cluster_before() {
    if crate::support::is_left_to_full_run() {
        return;
    }
    let (Some(corpus), Some(sandbox)) = (corpus(), Sandbox::alone(Helm::Four)) else { return };
    let _cordon = Cordon::new(&sandbox);
    let mut before = sandbox.listing();
    for (name, home) in MANIFESTS {
        let mut objects = objects_in(&sandbox, &corpus.join(format!("manifests/{name}/install.yaml")));
        objects.retain(|object| {
            !OUTSIDE.contains(&object["kind"].as_str().unwrap())
                && object["kind"] != "Namespace"
                && object["kind"] != "Job"
        });
        let (crds, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|object| object["kind"] == "CustomResourceDefinition");
        let moved = |objects: &[Value]| {
            stream(objects).replace(&format!(r#""namespace":"{home}""#), &sandbox.fill(r#""namespace":"@""#))
        };
        // A subchart's files are not in Helm's record, so the largest sets fit, and must be found without it.
        let holder = if moved(&crds).len() > 1_500_000 { format!("{name}/charts/crds") } else { name.to_owned() };
        charts::chart(&sandbox, name, &[]);
        charts::chart(
            &sandbox,
            &holder,
            &[("templates/empty.yaml", &charts::config_map("@", "from-the-crd-chart", ""))],
        );
        if !crds.is_empty() {
            sandbox.write_exactly(&format!("{holder}/crds/all.yaml"), moved(&crds));
        }
        // The webhooks come with a second revision, or they would reject the resources.
        let is_webhook = |object: &Value| object["kind"].as_str().unwrap().ends_with("WebhookConfiguration");
        let (webhooks, others): (Vec<_>, Vec<_>) = others.into_iter().partition(is_webhook);
        sandbox.write_exactly(&format!("{name}/templates/all.yaml"), moved(&others));
        sandbox.ok(&format!("helm install a {name} -n @"));
        next_second();
        let resource = |crd: &Value| {
            let version = items(&crd["spec"]["versions"]).iter().find(|version| version["storage"] == true).unwrap();
            let mut resource = minimal(&version["schema"]["openAPIV3Schema"]);
            resource["apiVersion"] =
                json!(format!("{}/{}", crd["spec"]["group"].as_str().unwrap(), version["name"].as_str().unwrap()));
            (resource["kind"], resource["metadata"]) =
                (crd["spec"]["names"]["kind"].clone(), json!({"name": "sample"}));
            resource
        };
        sandbox.write_exactly("resources.yaml", moved(&crds.iter().map(resource).collect::<Vec<_>>()));
        // Some schemas want more than `minimal` gives.
        let created = sandbox.run("kubectl create -n @ --validate=false -f resources.yaml").stdout.lines().count();
        assert!(created > 0 || crds.is_empty(), "{name}");
        if !webhooks.is_empty() {
            sandbox.write_exactly(&format!("{name}/templates/webhooks.yaml"), moved(&webhooks));
            sandbox.ok(&format!("helm upgrade a {name} -n @"));
        }
        sandbox.apply(
            &[
                charts::secret(&format!("{name}-webhook-ca"), ""),
                charts::config_map("@", &format!("a-{name}-leader"), ""),
            ]
            .join("\n---\n"),
        );
        before.and_planted(&sandbox, &[&format!("{name}-webhook-ca"), &format!("a-{name}-leader")]);
        let report =
            sandbox.ok("dunnage uninstall a -n @ --yes --crds delete --elsewhere delete --include-kept -o json").json();
        assert_eq!(
            items(&report["objects"])
                .iter()
                .filter(|line| line["name"] == "sample" && line["outcome"] == "removed")
                .count(),
            created,
            "{name}: {}",
            report["objects"]
        );
        sandbox.assert_as_before(&before, &[]);
    }
}

#[test]
fn every_set_applied_by_kubectl_uninstalls_to_the_cluster_before() {
    let (Some(corpus), Some(sandbox)) = (corpus(), Sandbox::alone(Helm::Four)) else { return };
    let _cordon = Cordon::new(&sandbox);
    let is_tried = |(name, _): &(&str, &str)| is_full_run() || *name == "keda";
    for (name, home) in MANIFESTS.into_iter().filter(is_tried) {
        let path = corpus.join(format!("manifests/{name}/install.yaml"));
        sandbox.write_exactly("install.yaml", std::fs::read(&path).unwrap());
        let is_home = |object: &Value| object["kind"] == "Namespace" && object["metadata"]["name"] == home;
        let needs_namespace = home != "default" && !objects_in(&sandbox, &path).iter().any(is_home);
        needs_namespace.then(|| sandbox.namespace(home));
        let before = sandbox.listing();
        // kubectl goes on after a kind that the cluster lacks, and after a dead webhook's refusal.
        sandbox.run(&format!("kubectl apply --server-side -n {home} -f install.yaml")).says("deployment.apps/");
        sandbox.ok(&format!("dunnage uninstall {name} -n {home} --manifests install.yaml --yes --include-kept"));
        sandbox.assert_settles(&before, &[]);
        needs_namespace.then(|| sandbox.ok(&format!("kubectl delete namespace {home}")));
    }
}

#[test]
fn every_imported_chart_installs_and_uninstalls_clean() {
    let (Some(corpus), Some(sandbox)) = (corpus(), Sandbox::alone(Helm::Three)) else { return };
    let outside = |group: &str, kind: &str, version: &str| {
        let crd = charts::crd(kind).replace("@.test", group).replace("name: v1,", &format!("name: {version},"));
        format!("---\n{crd}\n")
    };
    sandbox.write(
        "outside.yaml",
        outside("networking.istio.io", "Gateway", "v1alpha3")
            + &outside("outside.monitoring.coreos.com", "PrometheusRule", "v1").replace("outside.", ""),
    );
    let manifests = MANIFESTS.map(|(name, _)| (name, corpus.join(format!("manifests/{name}/install.yaml"))));
    let _cordon = Cordon::new(&sandbox);
    let before = sandbox.listing();
    for (name, source) in
        manifests.into_iter().chain(BUNDLES.map(|name| (name, corpus.join("bundles").join(name)))).step_by(stride())
    {
        import(&sandbox, &source, name);
        // Its hook Job waits for an image that cannot be pulled here.
        if name == "cert-manager" {
            std::fs::remove_file(
                sandbox.path("cert-manager/dist/chart/templates/objects/cert-manager-startupapicheck.job.yaml"),
            )
            .unwrap();
        }
        let needs_outside = ["submarine", "metallb-alerts"].contains(&name);
        needs_outside.then(|| sandbox.ok("kubectl create -f outside.yaml"));
        // Only the hook knows the certificate that Helm makes for a conversion webhook, so its pod must run.
        let converts = sandbox.read(&format!("{name}/dunnage.yaml")).contains("type: conversion");
        let values = if converts { "--set tolerations[0].operator=Exists" } else { "" };
        sandbox.ok(&format!("dunnage install a -n @ --chart {name}/dist/chart --no-wait {values}"));
        // YuniKorn marks a ConfigMap to be kept.
        sandbox.ok("dunnage uninstall a -n @ --yes --include-kept");
        needs_outside.then(|| sandbox.ok("kubectl delete -f outside.yaml"));
    }
    sandbox.assert_as_before(&before, &[]);
}

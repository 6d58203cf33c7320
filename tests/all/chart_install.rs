//! The chart under plain Helm: who can install it, and what it can hold.

use crate::{
    chart_render::{ALL_ON, EVERYTHING},
    support::{BUSYBOX, Helm, Sandbox, corpus, documents, eventually, items, noise, overlay, stream, yaml},
};

#[test]
fn the_api_server_accepts_every_object_under_the_longest_release_name() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("all", EVERYTHING);
    for release in [format!("{}-end", "a".repeat(49)), format!("1.{}", "b".repeat(51))] {
        sandbox
            .write_exactly("all.yaml", sandbox.ok(&format!("helm template {release} all/chart -n @ {ALL_ON}")).stdout);
        sandbox.ok("kubectl create --dry-run=server --validate=strict -f all.yaml").says("statefulset.apps/");
    }
}

#[test]
fn a_namespace_admin_installs_and_uninstalls_once_the_crds_are_in_place() {
    let Some(mut sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-crds");
    sandbox.ok("helm install crds out/chart -n @-crds --set crds.only=true");
    sandbox.become_user("admin", "@");
    eventually("the roles are aggregated", || {
        sandbox.run("kubectl auth can-i deletecollection widgets.@.test -n @").code == 0
    });
    sandbox.ok("helm install a out/chart -n @ --set crds.policy=skip --wait");
    sandbox.widget("@", "one");
    sandbox.ok("helm uninstall a -n @");
    sandbox.become_admin();
    assert!(
        !sandbox.exists("-n @ widgets.@.test/one")
            && !sandbox.exists("-n @ configmap/widget-one")
            && !sandbox.exists("-n @ lease/widget-operator")
    );
    sandbox.uid("crd widgets.@.test");
}

#[test]
fn the_webhook_answers_and_its_certificate_survives_an_upgrade() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let rule = "{apiGroups: [@.test], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [widgets]}";
    sandbox.package(
        "out",
        &format!("webhooks: [{{name: check.@.test, type: validating, path: /validate, rules: [{rule}]}}]"),
    );
    let before = sandbox.listing();
    sandbox.write(
        "more.yaml",
        "
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-mine}}
extraVolumes: [{name: mine, configMap: {name: mine}}]
podSpec: {containers: [{name: manager, volumeMounts: [{name: mine, mountPath: /mine}]}]}
",
    );
    sandbox.ok("helm install a out/chart -n @ -f more.yaml --wait");
    sandbox.write(
        "bad.yaml",
        "---\n{apiVersion: @.test/v1, kind: Widget, metadata: {name: bad}, spec: {message: forbidden}}",
    );
    eventually("the webhook refuses", || {
        sandbox.run("kubectl create -n @ --dry-run=server -f bad.yaml").stderr.contains("a Widget may not say that")
    });
    sandbox.widget("@", "good");
    let certificate = || sandbox.get("-n @ secret/a-@-webhook-tls")["data"].take();
    let first = certificate();
    sandbox
        .ok("helm upgrade a out/chart -n @ --reuse-values --set commonLabels.a=b,updateStrategy.type=Recreate --wait");
    assert_eq!(certificate(), first);
    eventually("the webhook refuses again", || {
        sandbox.run("kubectl create -n @ --dry-run=server -f bad.yaml").stderr.contains("a Widget may not say that")
    });
    sandbox.ok("helm uninstall a -n @");
    sandbox.assert_settles(&before, &[]);
}

#[test]
fn a_conversion_webhook_converts_after_an_install_and_an_upgrade() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let webhook = "{name: convert.@.test, type: conversion, path: /convert, crds: [widgets.@.test]}";
    sandbox.spec("dunnage", &format!("{{targets: [helm], webhooks: [{webhook}]}}"));
    let mut spec = yaml(&sandbox.read("dunnage.yaml"));
    let versions = spec["crds"][0]["definition"]["spec"]["versions"].as_array_mut().unwrap();
    versions.push(versions[0].clone());
    overlay(&mut versions[1], &yaml("{name: v1beta1, storage: false}"));
    sandbox.write_exactly("dunnage.yaml", spec.to_string());
    let before = sandbox.listing();
    sandbox.ok("dunnage install a -n @");
    sandbox.widget("@", "one");
    let converts = || sandbox.run("kubectl get -n @ widgets.v1beta1.@.test/one").code == 0;
    eventually("the Widget is converted", converts);
    assert_eq!(sandbox.get("crd/widgets.@.test")["spec"]["conversion"]["strategy"], "Webhook");
    sandbox.ok("dunnage upgrade a -n @ --yes --set commonLabels.a=b");
    eventually("the Widget is still converted", converts);
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_chart_ships_its_own_resource_a_job_and_a_hook() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let spec = |script: &str| {
            let pod = format!(
                "{{restartPolicy: Never, containers: [{{name: a, image: '{BUSYBOX}', command: [/bin/sh, -c, '{script}']}}]}}"
            );
            let job = format!(
                "{{apiVersion: batch/v1, kind: Job, metadata: {{name: migrate}}, spec: {{template: {{spec: {pod}}}}}}}"
            );
            let widget = "{apiVersion: @.test/v1, kind: Widget, metadata: {name: default}, spec: {}}";
            format!(
                "{{targets: [helm], objects: [{{object: {widget}}}, {{object: {job}}}], hooks: [{{name: greet, events: [post-install], pod: {pod}}}]}}"
            )
        };
        sandbox.package("first", &spec("true"));
        sandbox.package("second", &spec("echo changed"));
        let before = sandbox.listing();
        sandbox.ok("helm install a first/chart -n @");
        let uid = sandbox.uid("-n @ widgets.@.test/default");
        sandbox.ok("helm upgrade a second/chart -n @ --wait");
        assert_eq!(sandbox.uid("-n @ widgets.@.test/default"), uid);
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn the_crds_of_prometheus_operator_fit_a_release_and_so_do_twice_as_many() {
    if crate::support::is_left_to_full_run() {
        return;
    }
    let (Some(corpus), Some(sandbox)) = (corpus(), Sandbox::new(Helm::Four)) else { return };
    let text = std::fs::read_to_string(corpus.join("manifests/prometheus-operator/install.yaml")).unwrap();
    let crds = stream(documents(&text).iter().filter(|object| object["kind"] == "CustomResourceDefinition"));
    for copy in ["a", "b"] {
        sandbox.write_exactly(
            &format!("{copy}.yaml"),
            crds.replace("monitoring.coreos.com", &format!("{copy}.{}.test", sandbox.tag)),
        );
    }
    let count =
        || sandbox.ok("kubectl get crd -o name").stdout.lines().filter(|name| name.contains(&sandbox.tag)).count();
    let idle = format!(
        "targets: [helm], operands: [], workloads: [{{name: a, replicas: 0, pod: {{containers: [{{name: a, image: '{BUSYBOX}'}}]}}}}]"
    );
    sandbox.package("ten", &format!("{{{idle}, crds: [{{file: a.yaml}}]}}"));
    assert!(!sandbox.path("ten/chart-crds-1").exists());
    sandbox.ok("helm install a ten/chart -n @");
    assert_eq!(count(), 10);
    assert!(sandbox.get("crd/probes.a.@.test").to_string().contains("\"description\""));
    sandbox.package("twenty", &format!("{{{idle}, crds: [{{file: a.yaml}}, {{file: b.yaml}}]}}"));
    sandbox.ok("helm upgrade a twenty/chart -n @");
    assert_eq!(count(), 20);
    sandbox.ok("dunnage uninstall a -n @ --yes");
    assert_eq!(count(), 0);
}

#[test]
fn crds_too_large_for_any_one_release_get_charts_of_their_own() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let crds = ["Left", "Right"].map(|kind| {
        let noise = noise(&mut random, 500_000);
        format!(
            "{{definition: {}}}",
            crate::support::charts::crd_with(kind, &format!("{{type: object, description: a{noise}}}"))
        )
    });
    let spec = format!("targets: [helm], crds: [{}], workloads: {{'0': {{replicas: 0}}}}", crds.join(", "));
    sandbox.package("dropped", &format!("{{{spec}, chart: {{dropCrdDescriptions: true}}}}"));
    assert!(!sandbox.path("dropped/chart-crds-1").exists());
    sandbox.package("out", &format!("{{{spec}}}"));
    sandbox.ok("dunnage check out/chart --against out.yaml");
    sandbox.spec("without", "crds: []");
    sandbox.run("dunnage check without.yaml --against out/chart").refuses("the CRD is removed");
    sandbox.run("dunnage import out/chart --out imported").refuses("use the spec");
    let before = sandbox.listing();
    sandbox.ok("dunnage install a --chart out/chart -n @");
    assert_eq!(items(&sandbox.ok("helm list -n @ -o json").json()).len(), 3);
    sandbox.ok("dunnage upgrade a -f out.yaml -n @ --yes");
    sandbox.uid("crd/lefts.@.test");
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
}

//! The pre-delete hook, under plain Helm and with real pods.

use std::time::{Duration, Instant};

use crate::support::{
    Helm, Sandbox,
    charts::{self, REFUSED},
    eventually, next_second,
};

#[test]
fn plain_helm_leaves_nothing_under_restricted_security_and_a_quota() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        sandbox.package("out", "operands: [{apiVersion: apps/v1, kind: Deployment, labels: {made-by: widget-operator}}, {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, labels: {for: @}}]");
        sandbox.namespace("@-watched");
        sandbox.namespace("@-other");
        sandbox.harden("@");
        sandbox.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, namespace: @}, spec: {hard: {limits.memory: 1Gi, limits.cpu: 2}}}");
        let mut before = sandbox.listing();
        sandbox.ok("helm install a out/chart -n @ --set watch.namespaces={@,@-watched},fault=no-owner,uninstall.elsewhere=delete");
        sandbox.widget("@", "one");
        sandbox.widget("@-watched", "two");
        sandbox.apply(
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-made, labels: {for: @}}}",
        );
        // It has the operands' label, where the release does not watch.
        let bystander = charts::deployment("bystander", 0, "true", "")
            .replace("{name: bystander}", "{name: bystander, namespace: @-other, labels: {made-by: widget-operator}}");
        sandbox.apply(&bystander);
        before.and_planted(&sandbox, &["@-other bystander"]);
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn a_stuck_finalizer_is_named_and_a_retry_finishes() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    let before = sandbox.listing();
    sandbox.ok("helm install a out/chart -n @ --set hooks.patienceSeconds=15 --wait");
    next_second();
    sandbox.plant_widget("@", "stuck", "finalizers: [other.test/hold]");
    sandbox
        .run("helm uninstall a -n @")
        .refuses(&sandbox.fill("@/stuck (finalizers: other.test/hold"))
        .says("kubectl patch");
    assert_eq!(sandbox.get("-n @ deployment/a-@-manager")["spec"]["replicas"], 1);
    assert_eq!(sandbox.get("-n @ configmap/dunnage-a")["metadata"]["annotations"]["dunnage.dev/state"], "active");
    sandbox.ok("dunnage recover a -n @").says("is whole again");
    assert_eq!(sandbox.ok("helm status a -n @ -o json").json()["info"]["status"], "deployed");
    sandbox.ok(r#"kubectl patch -n @ widgets.@.test/stuck --type=merge -p {"metadata":{"finalizers":null}}"#);
    sandbox.ok("helm uninstall a -n @");
    sandbox.assert_settles(&before, &[]);
}

#[test]
fn nothing_is_deleted_while_a_resource_blocks_or_the_operator_is_down() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("block", "crds: {'0': {onUninstall: block}}");
    sandbox.ok("helm install a block/chart -n @ --set replicas=0");
    next_second();
    sandbox.plant_widget("@", "precious", "");
    sandbox.run("helm uninstall a -n @").refuses("These resources block the uninstall").says("precious");
    sandbox.uid("-n @ widgets.@.test/precious");

    sandbox.namespace("@-b");
    sandbox.package("plain", "");
    sandbox.ok("helm install b plain/chart -n @-b --set replicas=0,hooks.patienceSeconds=3");
    next_second();
    sandbox.plant_widget("@-b", "finalized", "finalizers: [example.com/cleanup]");
    sandbox.run("helm uninstall b -n @-b").refuses("is not ready").says("Nothing was deleted");
    sandbox.uid("-n @-b widgets.@.test/finalized");
}

#[test]
fn undoing_a_failed_install_drains_nothing_that_was_there_before() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let undo = helm.rollback_flag();
        // An object fails the install, since a timeout would also bind the hooks.
        sandbox.package("out", &format!("{{targets: [helm], objects: [{{object: {REFUSED}}}]}}"));
        sandbox.apply(&charts::crd("Widget"));
        sandbox.plant_widget("@", "older", "finalizers: [example.com/cleanup]");
        sandbox.apply(&charts::config_map("@", "widget-older", "labels: {made-by: widget-operator}"));
        let before = sandbox.listing();
        sandbox
            .run(&format!("helm install a out/chart -n @ {undo} --set replicas=0,crds.policy=adopt"))
            .refuses("has been uninstalled")
            .says("defaultBackend");
        sandbox.uid("-n @ widgets.@.test/older");
        let started = sandbox.ok("kubectl get events -n @ --field-selector reason=SuccessfulCreate -o name").stdout;
        assert!(started.contains("-uninstall"), "the delete hook did not run: {started}");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn a_namespace_that_another_release_watches_is_not_drained() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-b");
    sandbox.ok("helm install a out/chart -n @");
    sandbox.ok("helm install b out/chart -n @-b --set watch.all=true,replicas=0");
    sandbox.widget("@", "shared");
    sandbox.ok("helm uninstall a -n @");
    for kept in ["widgets.@.test/shared", "configmap/widget-shared", "deployment/shared"] {
        sandbox.uid(&format!("-n @ {kept}"));
    }
}

#[test]
fn under_anothers_crd_only_resources_with_evidence_are_drained() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.apply(&charts::crd("Widget"));
    sandbox.ok("helm install a out/chart -n @ --set replicas=0");
    next_second();
    sandbox.plant_widget("@", "labelled", "labels: {app.kubernetes.io/instance: a}");
    sandbox.plant_widget("@", "unrelated", "");
    sandbox.plant_widget("@", "stranded", "finalizers: [other.test/hold]");
    sandbox.run("helm uninstall a -n @").refuses("their CRD is someone else's").says("stranded");
    sandbox.uid("-n @ widgets.@.test/labelled");
    sandbox.ok(r#"kubectl patch configmap dunnage-a -n @ -p {"data":{"stranded":"keep"}}"#);
    sandbox.ok("helm uninstall a -n @");
    assert!(!sandbox.exists("-n @ widgets.@.test/labelled"));
    sandbox.uid("-n @ widgets.@.test/unrelated");
    sandbox.uid("-n @ widgets.@.test/stranded");
}

#[test]
fn a_claim_stops_the_hook_until_its_fate_is_chosen_and_kinds_go_in_order() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let crds =
        format!("[{{definition: {}, order: 1}}, {{definition: {}}}]", charts::crd("Account"), charts::crd("Widget"));
    sandbox.package("out", &format!("crds: {crds}"));
    sandbox.ok("helm install a out/chart -n @ --wait");
    next_second();
    sandbox.apply(&charts::resource("Account", "@", "needed", ""));
    sandbox.plant_widget("@", "first", "finalizers: [other.test/hold]");
    sandbox.apply(&charts::claim("data", &charts::owned_by(&sandbox.get("-n @ accounts.@.test/needed"))));
    sandbox.run("helm uninstall a -n @").refuses("These PersistentVolumeClaims would be deleted");
    sandbox.ok(r#"kubectl patch configmap dunnage-a -n @ -p {"data":{"volumes":"keep"}}"#);
    std::thread::scope(|scope| {
        let workspace = &*sandbox;
        scope.spawn(move || workspace.ok("helm uninstall a -n @"));
        eventually("the first kind is being drained", || {
            !sandbox.get("-n @ widgets.@.test/first")["metadata"]["deletionTimestamp"].is_null()
        });
        sandbox.uid("-n @ accounts.@.test/needed");
        sandbox.ok(r#"kubectl patch -n @ widgets.@.test/first --type=merge -p {"metadata":{"finalizers":null}}"#);
    });
    eventually("the CRDs are gone", || !sandbox.exists("crd/accounts.@.test"));
    sandbox.uid("-n @ pvc/data");
}

#[test]
fn a_resource_that_appears_after_the_listing_does_not_go_with_its_collection() {
    const KEPT: &str = "annotations: {helm.sh/resource-policy: keep}";
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-b");
    sandbox.ok("helm install a out/chart -n @ --set replicas=0,watch.namespaces={@,@-b},uninstall.elsewhere=delete");
    next_second();
    // Beside a kept resource these go one by one, which holds the hook between its listing and the second namespace.
    sandbox.plant_widget("@", "kept", KEPT);
    let singles: Vec<_> = (10..50).map(|number| charts::resource("Widget", "@", &format!("w{number}"), "")).collect();
    sandbox.apply(&singles.join("\n---\n"));
    sandbox.plant_widget("@-b", "listed", "");
    std::thread::scope(|scope| {
        let workspace = &*sandbox;
        scope.spawn(move || workspace.ok("helm uninstall a -n @"));
        eventually("the drain has begun", || !sandbox.exists("-n @ widgets.@.test/w10"));
        sandbox.plant_widget("@-b", "late", KEPT);
        assert!(sandbox.exists("-n @-b widgets.@.test/listed"), "the hook was there before the late resource");
    });
    assert!(sandbox.exists("-n @-b widgets.@.test/late"), "the kept resource was deleted");
    assert!(!sandbox.exists("-n @-b widgets.@.test/listed"), "the listed resource was left");
}

#[test]
fn twelve_hundred_resources_drain_in_under_thirty_seconds() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.ok("helm install a out/chart -n @ --set replicas=0");
    next_second();
    sandbox.apply(
        &(0..1200)
            .map(|number| charts::resource("Widget", "@", &format!("w{number}"), ""))
            .collect::<Vec<_>>()
            .join("\n---\n"),
    );
    let started = Instant::now();
    sandbox.ok("helm uninstall a -n @");
    assert!(started.elapsed() < Duration::from_secs(30), "{:?}", started.elapsed());
    eventually("the CRD is gone", || !sandbox.exists("crd/widgets.@.test"));
}

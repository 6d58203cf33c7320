//! CRD adopt-or-skip, under plain Helm.

use serde_json::Value;

use crate::support::{Helm, Sandbox, charts, eventually};

pub const CRD: &str = "crd/widgets.@.test";
/// Version 0.2.0, whose schema has one more field.
pub const NEWER: &str = "{version: 0.2.0, crds: {'0': {definition: {spec: {versions: {'0': {schema: {openAPIV3Schema: {properties: {spec: {properties: {colour: {type: string}}}}}}}}}}}}}";
/// For tests that need no running operator.
pub const IDLE: &str = "--set replicas=0";

pub fn has_colour(sandbox: &Sandbox) -> bool {
    sandbox.get(CRD)["spec"].to_string().contains("colour")
}

fn owner(sandbox: &Sandbox) -> Value {
    sandbox.get(CRD)["metadata"]["annotations"]["meta.helm.sh/release-name"].take()
}

#[test]
fn no_upgrade_rollback_or_change_of_policy_drops_a_crd_or_its_data() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        sandbox.package("old", "");
        sandbox.package("new", NEWER);
        sandbox.ok(&format!("helm install a old/chart -n @ {IDLE}"));
        sandbox.plant_widget("@", "data", "");
        let uids = || (sandbox.uid(CRD), sandbox.uid("-n @ widgets.@.test/data"));
        let first = uids();
        for step in [
            "upgrade a new/chart",
            "rollback a 1",
            "upgrade a old/chart",
            "upgrade a new/chart --set crds.policy=skip",
            "upgrade a new/chart --set crds.policy=adopt",
        ] {
            sandbox.ok(&format!("helm {step} -n @ {}", if step.starts_with("upgrade") { IDLE } else { "" }));
            assert!(uids() == first && has_colour(&sandbox), "{helm:?} {step}");
        }
    }
}

#[test]
fn anothers_crd_is_used_if_compatible_and_taken_only_on_request() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        sandbox.package("old", "");
        sandbox.package("new", NEWER);
        sandbox.apply(&charts::crd("Widget"));
        sandbox.plant_widget("@", "theirs", "");
        let (before, generation) = (sandbox.listing(), sandbox.get(CRD)["metadata"]["generation"].take());
        sandbox.ok(&format!("helm install a old/chart -n @ {IDLE}")).says("left to its owner");
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
        assert_eq!(sandbox.get(CRD)["metadata"]["generation"], generation);

        sandbox.ok(&format!("helm install a old/chart -n @ {IDLE} --set crds.policy=adopt"));
        sandbox.ok(&format!("helm upgrade a new/chart -n @ {IDLE}"));
        assert!(owner(&sandbox) == "a" && has_colour(&sandbox));
        // The resource is older than the release, so it stays, and its CRD with it.
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn an_incompatible_or_terminating_crd_fails_the_install_with_owner_and_way_out() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    charts::chart(
        &sandbox,
        "other",
        &[("templates/crd.yaml", &charts::crd("Widget").replace("name: v1,", "name: v2,"))],
    );
    sandbox.ok("helm install other other -n @");
    sandbox
        .run("helm install a out/chart -n @")
        .refuses(&sandbox.fill("the Helm release @/other, does not serve v1"))
        .says("crds.policy=adopt");
    sandbox.apply(&charts::resource("Widget", "@", "held", "finalizers: [a.test/hold]").replace("/v1", "/v2"));
    sandbox.ok("helm uninstall other -n @");
    sandbox.run("helm install a out/chart -n @ --set crds.policy=adopt").refuses("is being deleted");
}

#[test]
fn the_last_release_out_removes_a_shared_crd_also_when_its_creator_left_first() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("old", "");
    sandbox.package("new", NEWER);
    sandbox.namespace("@-b");
    let before = sandbox.listing();
    // The same name in two namespaces, so that cluster-scoped names would collide.
    sandbox.ok("helm install a old/chart -n @");
    sandbox.ok("helm install a old/chart -n @-b");
    sandbox.widget("@", "one");
    sandbox.widget("@-b", "two");
    let data = sandbox.uid("-n @-b widgets.@.test/two");
    sandbox.ok("helm uninstall a -n @");
    assert!(!sandbox.exists("-n @ widgets.@.test/one"));
    assert_eq!(sandbox.get(CRD)["metadata"]["annotations"]["meta.helm.sh/release-namespace"], sandbox.fill("@-b"));
    sandbox.ok("helm upgrade a new/chart -n @-b --wait");
    assert!(has_colour(&sandbox));
    sandbox.ok(&format!("helm install older old/chart -n @ {IDLE}"));
    assert!(has_colour(&sandbox) && sandbox.uid("-n @-b widgets.@.test/two") == data);
    std::thread::scope(|scope| {
        for line in ["helm uninstall older -n @", "helm uninstall a -n @-b"] {
            let workspace = &*sandbox;
            scope.spawn(move || workspace.ok(line));
        }
    });
    sandbox.assert_settles(&before, &[]);
}

#[test]
fn a_reinstall_takes_back_a_crd_that_was_kept() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "crds: {'0': {onUninstall: keep}}");
    let before = sandbox.listing();
    sandbox.ok("helm install first out/chart -n @");
    sandbox.widget("@", "kept");
    sandbox.ok("helm uninstall first -n @");
    sandbox.assert_settles(
        &before,
        &["widgets.@.test", "Widget @ kept", "Deployment @ kept", "ReplicaSet @ kept", "ConfigMap @ widget-kept"],
    );
    sandbox.write(
        "values.yaml",
        "{crds: {overrides: {widgets.@.test: {onUninstall: delete}}}, uninstall: {older: delete}}",
    );
    sandbox.ok("helm install second out/chart -n @ -f values.yaml --wait");
    eventually("the CRD is the new release's", || owner(&sandbox) == "second");
    sandbox.ok("helm uninstall second -n @");
    sandbox.assert_settles(&before, &[]);
}

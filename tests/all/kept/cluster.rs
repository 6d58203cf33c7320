//! Releases of a kept chart under plain Helm.

use super::{edit, keep, their_chart};
use crate::support::{Helm, Sandbox, charts, is_left_to_full_run, next_second};

const DECLARED: &str = "
chart: {base: {watch: {namespaces: watchNamespace, otherwiseAll: true}}}
operands: [{apiVersion: coordination.k8s.io/v1, kind: Lease, name: widget-operator}]";
const RECORDS: &str = "sh.helm.release.v1.";
const HOOK: &str = "dunnage.uninstall.enabled=true";

fn sandbox(helm: Helm) -> Option<Sandbox> {
    let sandbox = Sandbox::new(helm)?;
    their_chart(&sandbox);
    keep(&sandbox, DECLARED);
    Some(sandbox)
}

#[test]
fn a_release_upgrades_there_and_back_and_its_hook_then_leaves_nothing() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = sandbox(helm) else { return };
        let before = sandbox.listing();
        sandbox.ok("helm install a theirs -n @ --set crds.enabled=true,watchNamespace=@,fullnameOverride=@-renamed");
        sandbox.widget("@", "older-than-the-marker");
        sandbox.apply(&charts::resource("Gear", "@", "from-the-folder", ""));
        let installed = sandbox.listing();
        for step in [
            "upgrade a out/chart --reuse-values",
            "upgrade a theirs --reset-then-reuse-values",
            "rollback a 2",
            "rollback a 1",
        ] {
            sandbox.ok(&format!("helm {step} -n @"));
        }
        sandbox.assert_settles(&installed, &[RECORDS]);
        sandbox.ok(&format!("helm upgrade a out/chart -n @ --reuse-values --set {HOOK},farewell=true"));
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn by_default_an_uninstall_deletes_no_more_and_anothers_crds_are_left_as_they_are() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = sandbox(helm) else { return };
        sandbox.apply(&[charts::crd("Widget"), charts::crd("Gear")].join("\n---\n"));
        let (before, values) = (sandbox.listing(), "-n @ --set crds.enabled=true,crds.keep=false,replicas=0");
        sandbox.run(&format!("helm install a theirs {values}")).exits(1);
        sandbox.ok(&format!("helm install a out/chart {values}"));
        sandbox.ok(&format!("helm upgrade a out/chart {values}"));
        next_second();
        sandbox.plant_widget("@", "data", "");
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &["Widget @ data"]);
        for crd in ["widgets", "gears"] {
            assert_eq!(sandbox.get(&format!("crd/{crd}.@.test"))["metadata"]["generation"], 1);
        }

        sandbox.ok(&format!("dunnage install a --chart out/chart --crds adopt --allow-breaking {values}"));
        assert_eq!(sandbox.get("crd/gears.@.test")["metadata"]["labels"]["dunnage.dev/package"], sandbox.tag);
        sandbox.ok("dunnage uninstall a -n @ --yes");
        sandbox.assert_as_before(&before, &["Widget @ data"]);
    }
}

#[test]
fn no_upgrade_drops_a_crd_that_helm_would_delete() {
    let Some(sandbox) = sandbox(Helm::Three) else { return };
    let values = "-n @ --set crds.enabled=true,crds.keep=false,replicas=0";
    sandbox.ok(&format!("helm install a theirs {values}"));
    sandbox.plant_widget("@", "data", "");
    let upgrade = |more: &str| sandbox.run(&format!("helm upgrade a out/chart {values}{more}"));
    // Someone else has taken it, and it is still in this release's manifest.
    for _ in ["from their chart", "from ours"] {
        sandbox.ok("kubectl annotate crd widgets.@.test --overwrite meta.helm.sh/release-name=other");
        upgrade(",dunnage.crds.policy=skip").refuses("helm.sh/resource-policy=keep");
        upgrade("").ok();
        sandbox.uid("-n @ widgets.@.test/data");
    }
}

#[test]
fn adopted_crds_follow_upgrades_and_an_unmarked_release_keeps_its_resources() {
    if is_left_to_full_run() {
        return;
    }
    for helm in Helm::BOTH {
        let Some(sandbox) = sandbox(helm) else { return };
        sandbox.namespace("@-old");
        let values = "-n @ --set crds.enabled=true,replicas=0";
        sandbox.ok(&format!("helm install a theirs {values}"));
        next_second();
        sandbox.plant_widget("@", "data", "");
        sandbox.ok(&format!("helm upgrade a out/chart {values},dunnage.crds.policy=adopt"));
        edit(&sandbox, "theirs/charts/gears/crds/gears.yaml", "Not a template", "Changed");
        sandbox.ok("dunnage generate -f package --out out");
        sandbox.ok(&format!("helm upgrade a out/chart {values},{HOOK}"));
        assert!(sandbox.get("crd/gears.@.test").to_string().contains("Changed"));
        sandbox.ok("helm install old theirs -n @-old --set replicas=0 --skip-crds");
        sandbox.apply(
            "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: widget-operator, namespace: @}}",
        );
        sandbox.ok("helm uninstall a -n @");
        sandbox.uid("-n @ widgets.@.test/data");
        sandbox.uid("crd/widgets.@.test");
        sandbox.uid("-n @ lease/widget-operator");
    }
}

#[test]
fn no_rollback_and_no_former_owner_takes_data_along() {
    let Some(sandbox) = sandbox(Helm::Three) else { return };
    let values = "--set crds.enabled=true,replicas=0";
    sandbox.namespace("@-old");
    sandbox.ok(&format!("helm install old theirs -n @-old --skip-crds {values},crds.keep=false"));
    sandbox.plant_widget("@-old", "data", "");
    sandbox.ok(&format!("dunnage install a --chart out/chart -n @ --crds adopt {values}"));
    sandbox.ok("helm uninstall old -n @-old");
    sandbox.uid("-n @-old widgets.@.test/data");

    edit(&sandbox, "theirs/charts/gears/crds/gears.yaml", "Not a template", "Changed");
    sandbox.ok("dunnage generate -f package --out out");
    sandbox.ok(&format!("helm upgrade a out/chart -n @ {values}"));
    sandbox.ok("helm rollback a 1 -n @");
    assert!(sandbox.get("crd/gears.@.test").to_string().contains("Changed"));
}

#[test]
fn a_rollback_brings_the_keep_policy_back() {
    let Some(sandbox) = sandbox(Helm::Four) else { return };
    let values = "-n @ --set crds.enabled=true,replicas=0,cogs.enabled=false";
    sandbox.ok(&format!("helm install a out/chart {values}"));
    sandbox.plant_widget("@", "data", "");
    sandbox.ok(&format!("helm upgrade a out/chart {values},crds.keep=false"));
    sandbox.ok("dunnage rollback a 1 -n @ --yes");
    sandbox.ok("helm uninstall a -n @");
    sandbox.uid("-n @ widgets.@.test/data");
}

#[test]
fn the_hook_leaves_resources_of_a_kind_that_the_chart_only_ships() {
    if is_left_to_full_run() {
        return;
    }
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    their_chart(&sandbox);
    edit(&sandbox, "theirs/templates/operator.yaml", ", gears]", "]");
    keep(&sandbox, DECLARED);
    sandbox.ok(&format!("helm install a out/chart -n @ --set crds.enabled=true,replicas=0,{HOOK}"));
    next_second();
    sandbox.apply(&charts::resource("Gear", "@", "anothers", ""));
    sandbox.ok("helm uninstall a -n @");
    sandbox.uid("-n @ gears.@.test/anothers");
    assert!(!sandbox.exists("crd/widgets.@.test"));
}

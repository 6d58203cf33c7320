//! No upgrade or rollback under plain Helm takes a CRD back or deletes a resource.

use crate::{
    chart_crds::{CRD, IDLE, NEWER, has_colour},
    support::{
        Helm, Sandbox,
        charts::{self, REFUSED},
        next_second, project,
    },
};

#[test]
fn a_shipped_resource_outlasts_a_failed_first_upgrade() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let widget = "{object: {apiVersion: @.test/v1, kind: Widget, metadata: {name: default}, spec: {}}}";
        sandbox.package("good", &format!("{{targets: [helm], objects: [{widget}]}}"));
        sandbox.package("bad", &format!("{{targets: [helm], objects: [{widget}, {{object: {REFUSED}}}]}}"));
        let before = sandbox.listing();
        sandbox.ok(&format!("helm install a good/chart -n @ {IDLE}"));
        let uid = sandbox.uid("-n @ widgets.@.test/default");
        sandbox.run(&format!("helm upgrade a bad/chart -n @ {IDLE} {}", helm.rollback_flag())).refuses("rolled back");
        assert_eq!(sandbox.uid("-n @ widgets.@.test/default"), uid, "{helm:?}");
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
    }
}

#[test]
fn a_rollback_that_times_out_leaves_the_newer_schema() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        sandbox.package("old", "");
        sandbox.package("new", NEWER);
        sandbox.ok("helm install a old/chart -n @ --set image.registry=localhost:1");
        sandbox.ok(&format!("helm upgrade a new/chart -n @ {IDLE}"));
        sandbox.apply(&charts::resource("Widget", "@", "data", "").replace("spec: {}", "spec: {colour: red}"));
        sandbox.run("helm rollback a 1 -n @ --wait --timeout 3s").exits(1);
        assert_eq!(sandbox.get("-n @ deployment/a-@-manager")["spec"]["replicas"], 1, "the rollback did not begin");
        sandbox.ok("kubectl annotate -n @ widgets.@.test/data written=again");
        assert_eq!(sandbox.get("-n @ widgets.@.test/data")["spec"]["colour"], "red");
    }
}

/// Copies the chart that the first release of dunnage made from the example, which has its CRD in Helm's manifest.
fn released_chart(sandbox: &Sandbox) {
    let stored = project("tests/stored/chart-v1");
    for file in walkdir::WalkDir::new(&stored).into_iter().map(Result::unwrap).filter(|file| file.path().is_file()) {
        let path = format!("released/{}", file.path().strip_prefix(&stored).unwrap().display());
        let text = std::fs::read_to_string(file.path()).unwrap();
        sandbox.write_exactly(&path.replace("zqstored", &sandbox.tag), text.replace("zqstored", &sandbox.tag));
    }
}

#[test]
fn a_release_of_the_first_chart_format_upgrades_rolls_back_and_uninstalls() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        released_chart(&sandbox);
        for (name, changes) in [("same", ""), ("new", NEWER)] {
            sandbox.spec_from("tests/stored/chart-v1.spec.yaml", name, changes);
            sandbox.ok(&format!("dunnage generate -f {name}.yaml --out {name}"));
        }
        let before = sandbox.listing();
        sandbox.ok(&format!("helm install a released -n @ {IDLE}"));
        next_second();
        sandbox.plant_widget("@", "data", "");
        let installed = sandbox.listing();
        let records = &["sh.helm.release.v1.a."];
        for step in
            ["upgrade a same/chart --reuse-values", "rollback a 1", "upgrade a same/chart", "upgrade a new/chart"]
        {
            sandbox.ok(&format!("helm {step} -n @"));
        }
        sandbox.assert_settles(&installed, records);
        sandbox.run("helm rollback a 4 -n @").refuses("dunnage rollback");
        assert!(has_colour(&sandbox));
        sandbox.ok("dunnage rollback a 1 -n @ --yes");
        assert!(has_colour(&sandbox));
        sandbox.uid("-n @ widgets.@.test/data");
        sandbox.ok(&format!("helm upgrade a new/chart -n @ {IDLE}"));
        sandbox.ok("dunnage uninstall a -n @ --yes");
        assert!(!sandbox.exists(CRD));
        sandbox.assert_as_before(&before, &[]);
    }
}

#[test]
fn a_crd_larger_than_a_config_map_is_applied_whole() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let description = "é\"  x ".repeat(150_000);
    let crd = charts::crd_with("Large", &format!("{{type: object, description: '{description}'}}"));
    sandbox.package("out", &format!("{{targets: [helm], crds: [{{definition: {crd}}}]}}"));
    for install in ["helm install a out/chart", "dunnage install a --chart out/chart"] {
        sandbox.ok(&format!("{install} -n @ {IDLE}"));
        let schema = sandbox.get("crd/larges.@.test")["spec"]["versions"][0]["schema"].take();
        assert!(schema["openAPIV3Schema"]["properties"]["spec"]["description"] == description);
        sandbox.ok("dunnage uninstall a -n @ --yes");
    }
}

#[test]
fn the_upgrade_from_another_chart_keeps_its_crds_and_brings_them_up_to_date() {
    for (helm, annotations) in
        [(Helm::Three, ""), (Helm::Four, ""), (Helm::Four, "annotations: {helm.sh/resource-policy: keep}, ")]
    {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let crd = charts::crd("Widget").replacen("metadata: {", &format!("metadata: {{{annotations}"), 1);
        charts::chart(&sandbox, "theirs", &[("templates/crd.yaml", &crd)]);
        sandbox.package("new", NEWER);
        sandbox.ok("helm install a theirs -n @");
        sandbox.plant_widget("@", "data", "");
        let (uid, upgrade) = (sandbox.uid("-n @ widgets.@.test/data"), format!("helm upgrade a new/chart -n @ {IDLE}"));
        if annotations.is_empty() {
            sandbox.run(&format!("{upgrade},crds.policy=skip")).refuses("Helm would delete the CRD");
            sandbox.ok(&format!("{upgrade} --no-hooks"));
        } else {
            sandbox.ok(&upgrade);
        }
        assert!(has_colour(&sandbox) && sandbox.uid("-n @ widgets.@.test/data") == uid, "{helm:?} {annotations}");
    }
}

#[test]
fn a_chart_that_was_packaged_under_a_higher_version_takes_no_crd_back() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("old", "");
    sandbox.package("new", NEWER);
    sandbox.namespace("@-b");
    sandbox.ok(&format!("dunnage install a --chart new/chart -n @ {IDLE}"));
    sandbox.ok("helm package old/chart --version 9.0.0");
    sandbox.ok(&format!("helm install b @-9.0.0.tgz -n @-b {IDLE}"));
    assert!(has_colour(&sandbox));
}

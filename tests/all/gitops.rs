//! The chart under real Argo CD, and under Helm as Flux drives it.

mod removal;

use crate::{
    chart_crds::{CRD, NEWER, has_colour},
    support::{
        Helm, Sandbox,
        argocd::{ArgoCd, open_crd},
        charts, eventually, next_second,
    },
};

fn commit(sandbox: &Sandbox, name: &str, changes: &str) {
    sandbox.spec(name, changes);
    sandbox.ok(&format!("dunnage generate -f {name}.yaml --out repository/{name}"));
}

#[test]
fn deleting_an_application_deletes_no_data_unless_a_value_says_so() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(argo) = ArgoCd::start(&sandbox) else { return };
    let shipped = "{apiVersion: @.test/v1, kind: Widget, metadata: {name: shipped}, spec: {}}";
    commit(&sandbox, "out", &format!("{{targets: [helm], objects: [{{object: {shipped}}}]}}"));
    let sync = |values: &str| {
        let state = argo.sync("a", "@", "out/chart", values);
        assert_eq!(state["phase"], "Succeeded", "{state:#}");
    };
    sync("");
    eventually("the Application is in sync", || argo.application("a")["status"]["sync"]["status"] == "Synced");
    sandbox.widget("@", "data");
    let data = || [CRD, "-n @ widgets.@.test/data", "-n @ widgets.@.test/shipped"].map(|what| sandbox.uid(what));
    let first = data();

    argo.delete("a", false);
    assert_eq!(data(), first);
    assert_eq!(sandbox.get("-n @ deployment/a-@-manager")["spec"]["replicas"], 1);

    // Argo CD may leave the Job, and would take it for the next deletion's.
    sandbox.ok("kubectl delete job a-@-uninstall -n @ --ignore-not-found --cascade=background");
    sync("uninstall: {underArgoCD: true}");
    assert_eq!(data(), first);
    argo.delete("a", true);
    assert!(!sandbox.exists("-n @ deployment/a-@-manager"));
    eventually("the CRD is gone", || !sandbox.exists(CRD));
}

#[test]
fn argo_cd_leaves_anothers_crd_and_a_newer_one() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(argo) = ArgoCd::start(&sandbox) else { return };
    commit(&sandbox, "old", "");
    commit(&sandbox, "new", NEWER);
    let sync =
        |path: &str, values: &str| argo.sync("a", "@", path, &format!("{{replicas: 0, {values}}}"))["phase"].take();
    sandbox.apply(&charts::crd("Widget").replace("name: v1,", "name: v2,"));
    sandbox.ok(&format!("kubectl wait {CRD} --for=condition=Established"));
    let theirs = sandbox.get(CRD);
    assert_eq!(sync("old/chart", ""), "Failed");
    sandbox.ok("kubectl logs -n @ job/a-@-crds").says("crds.policy=adopt");
    assert!(sandbox.get(CRD) == theirs && !sandbox.exists("-n @ deployment/a-@-manager"));

    sandbox.ok(&format!("kubectl delete {CRD}"));
    sandbox.apply(&charts::crd("Widget"));
    sandbox.ok(&format!("kubectl wait {CRD} --for=condition=Established"));
    let theirs = sandbox.get(CRD);
    assert_eq!(sync("old/chart", ""), "Succeeded");
    assert_eq!(sandbox.get(CRD), theirs);

    assert_eq!(sync("new/chart", "crds: {policy: adopt}"), "Succeeded");
    assert!(has_colour(&sandbox));
    assert_eq!(sync("old/chart", ""), "Succeeded");
    assert!(has_colour(&sandbox) && sandbox.uid(CRD) == theirs["metadata"]["uid"]);
}

/// Flux's controller is Helm under another name, and labels what it installs.
#[test]
fn under_flux_only_a_deleted_helm_release_takes_the_data_along() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.package("out", "");
    std::fs::copy(Helm::Four.path().unwrap(), sandbox.path("helm-controller")).unwrap();
    let flux = |line: &str| sandbox.ok(&format!("{} {line} -n @", sandbox.path("helm-controller").display()));
    sandbox.apply(&open_crd("helm.toolkit.fluxcd.io", "v2", "HelmRelease"));
    let metadata = "{name: a, namespace: @, finalizers: [finalizers.fluxcd.io]}";
    sandbox.apply(&format!("{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {metadata}}}"));
    let labels = "{helm.toolkit.fluxcd.io/name: a, helm.toolkit.fluxcd.io/namespace: @}";
    sandbox.write("values.yaml", format!("{{replicas: 0, uninstall: {{older: delete}}, commonLabels: {labels}}}"));

    flux("install a out/chart -f values.yaml");
    next_second();
    sandbox.plant_widget("@", "data", "");
    let renamed = flux("uninstall a");
    let survived = sandbox.exists("-n @ widgets.@.test/data");

    flux("install b out/chart -f values.yaml");
    sandbox.ok("kubectl delete -n @ helmrelease/a --wait=false");
    flux("uninstall b");
    sandbox.ok(r#"kubectl patch -n @ helmrelease/a --type=merge -p {"metadata":{"finalizers":null}}"#);
    sandbox.ok("kubectl delete crd/helmreleases.helm.toolkit.fluxcd.io");
    renamed.says("Flux manages this release");
    assert!(survived && !sandbox.exists(CRD));
}

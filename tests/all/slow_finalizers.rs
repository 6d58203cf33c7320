//! What happens in the cluster while an uninstall waits for a finalizer.
#![cfg(target_os = "linux")]

use crate::support::{Helm, Sandbox, charts, eventually, next_second, prompt::Prompt};

const RELEASE: &str = r#"--type=merge -p {"metadata":{"finalizers":null}}"#;

/// A release with no pod, so that the test is its operator, and a Widget that a finalizer holds.
fn install(sandbox: &Sandbox) {
    sandbox.spec("dunnage", "");
    sandbox.ok("dunnage install a -n @ --set replicas=0");
    next_second();
    sandbox.plant_widget("@", "slow", "finalizers: [@.test/slow]");
}

fn create_claim_that_outlasts(sandbox: &Sandbox, owner: &str) {
    sandbox.apply(&charts::claim("snapshot", &charts::owned_by(&sandbox.get(owner))));
    eventually("the claim is detached", || sandbox.get("-n @ pvc/snapshot")["metadata"]["ownerReferences"].is_null());
}

#[test]
fn what_appears_during_a_slow_drain_is_protected_and_an_interrupted_drain_leaves_the_release_active() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox);
    let uninstall = || Prompt::until(&sandbox, "uninstall a -n @ --yes", "Waiting for Widget");
    let state = || sandbox.get("-n @ configmap/dunnage-a")["metadata"]["annotations"]["dunnage.dev/state"].take();
    let waiting = uninstall();
    assert_eq!(state(), "leaving");
    create_claim_that_outlasts(&sandbox, "-n @ widgets.@.test/slow");
    assert_eq!(waiting.press_for_code("\x03").0, 130);
    assert_eq!(state(), "active");

    let waiting = uninstall();
    assert_eq!(state(), "leaving");
    sandbox.ok(&format!("kill -TERM {}", sandbox.read("pid").trim()));
    assert_eq!(waiting.press_for_code("").0, 130);
    assert_eq!(state(), "active");
}

#[test]
fn a_restore_undoes_a_finalizers_edit_and_keeps_a_persons_and_a_later_wait_protects_too() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox);
    let owner = charts::owned_by(&sandbox.get("-n @ widgets.@.test/slow"));
    for name in ["revoked", "edited"] {
        sandbox.apply(&charts::config_map("@", name, &owner));
    }
    sandbox.ok(r#"kubectl patch -n @ configmap/dunnage-a -p {"metadata":{"finalizers":["@.test/slow"]}}"#);
    let waiting = Prompt::until(&sandbox, "uninstall a -n @ --yes --backup saved.json", "Waiting for Widget");
    let edit = |name: &str, flag: &str| {
        sandbox.ok(&format!(r#"kubectl patch -n @ configmap/{name} {flag} -p {{"data":{{"a":"now-{name}"}}}}"#));
        eventually("the edit is saved", || sandbox.read("saved.json").contains(&format!("now-{name}")));
    };
    edit("revoked", "--field-manager=operator");
    edit("edited", "--field-manager=kubectl-edit");
    sandbox.ok(&format!("kubectl patch -n @ widgets.@.test/slow {RELEASE}"));

    eventually("Helm has run", || !sandbox.exists("-n @ secret/sh.helm.release.v1.a.v1"));
    create_claim_that_outlasts(&sandbox, "-n @ configmap/dunnage-a");
    sandbox.ok(&format!("kubectl patch -n @ configmap/dunnage-a {RELEASE}"));
    assert_eq!(waiting.press_for_code("").0, 0);
    sandbox.uid("-n @ pvc/snapshot");

    sandbox.ok("dunnage restore saved.json");
    let value = |name: &str| sandbox.get(&format!("-n @ configmap/{name}"))["data"]["a"].take();
    assert_eq!([value("revoked"), value("edited")], ["b", "now-edited"]);
}

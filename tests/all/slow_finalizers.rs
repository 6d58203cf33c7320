//! What happens in the cluster while an uninstall waits for a finalizer or a hook.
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
    sandbox.apply(&charts::config_map("@", "dump", &owner));
    eventually("the dump is saved", || sandbox.read("saved.json").contains("\"dump\""));
    edit("dump", "--field-manager=operator");
    sandbox.ok(&format!("kubectl patch -n @ widgets.@.test/slow {RELEASE}"));

    eventually("Helm has run", || !sandbox.exists("-n @ secret/sh.helm.release.v1.a.v1"));
    create_claim_that_outlasts(&sandbox, "-n @ configmap/dunnage-a");
    sandbox.ok(&format!("kubectl patch -n @ configmap/dunnage-a {RELEASE}"));
    assert_eq!(waiting.press_for_code("").0, 0);
    sandbox.uid("-n @ pvc/snapshot");

    sandbox.ok("dunnage restore saved.json").says("The file has 2, and number 1 is used").says("`setAside`");
    let saved: serde_json::Value = serde_json::from_str(&sandbox.read("saved.json")).unwrap();
    assert_eq!(saved["setAside"][0]["data"]["a"], "b");
    let value = |name: &str| sandbox.get(&format!("-n @ configmap/{name}"))["data"]["a"].take();
    assert_eq!([value("revoked"), value("edited"), value("dump")], ["b", "now-edited", "now-dump"]);
}

#[test]
fn a_rerun_keeps_the_good_copy_of_any_kind_and_a_restore_closes_the_file() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox);
    let owner = charts::owned_by(&sandbox.get("-n @ widgets.@.test/slow"));
    for name in ["wiped", "scaled"] {
        let metadata = format!("{{name: {name}, namespace: @, {owner}}}");
        sandbox.apply(&charts::deployment(name, 0, "true", "").replacen(&format!("{{name: {name}}}"), &metadata, 1));
    }
    let uninstall = || Prompt::until(&sandbox, "uninstall a -n @ --yes --backup saved.json", "Waiting for Widget");
    let edit = |name: &str, manager: &str| {
        let patch = r#"{"spec":{"minReadySeconds":321}}"#;
        sandbox.ok(&format!("kubectl patch -n @ deployment/{name} --field-manager={manager} -p {patch}"));
    };
    let waiting = uninstall();
    next_second();
    edit("scaled", "kubectl-edit");
    eventually("the edit is saved", || sandbox.read("saved.json").contains("\"minReadySeconds\": 321"));
    sandbox.apply(&charts::config_map("@", "dump", &owner));
    eventually("the dump is saved", || sandbox.read("saved.json").contains("\"dump\""));
    waiting.press_for_code("\x03");
    sandbox.ok(r#"kubectl patch -n @ configmap/dump --field-manager=operator -p {"data":{"a":"whole"}}"#);
    edit("wiped", "operator");
    uninstall().press_for_code("\x03");

    sandbox.ok("kubectl delete -n @ deployment/wiped deployment/scaled configmap/dump");
    sandbox.run("dunnage restore saved.json").refuses("it is still being deleted");
    let is_edited = |name: &str| sandbox.get(&format!("-n @ deployment/{name}"))["spec"]["minReadySeconds"] == 321;
    assert_eq!([is_edited("wiped"), is_edited("scaled")], [false, true]);
    assert_eq!(sandbox.get("-n @ configmap/dump")["data"]["a"], "whole");
    sandbox.ok(&format!("kubectl patch -n @ widgets.@.test/slow {RELEASE}"));
    sandbox.ok("dunnage uninstall a -n @ --yes --backup saved.json").says("Saved a backup to saved.json.1");
}

/// Its pre-delete hook waits for the ConfigMap `gate`.
fn install_with_hooks(sandbox: &Sandbox) {
    let gate = "restartPolicy: Never, volumes: [{name: gate, configMap: {name: gate}}]";
    let pod = charts::pod("a: b", "true", gate)
        .replace("name: main,", "name: main, volumeMounts: [{name: gate, mountPath: /gate}],");
    let objects = [
        charts::config_map("@", "owner", ""),
        charts::hook_job("before", "pre-delete", &pod),
        charts::config_map("@", "after", "annotations: {helm.sh/hook: post-delete}"),
    ];
    charts::chart(sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    sandbox.ok("helm install a chart -n @");
}

#[test]
fn what_appears_during_a_pre_delete_hook_is_protected_and_each_hook_runs_once_in_its_turn() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        install_with_hooks(&sandbox);
        next_second();
        let waiting = Prompt::until(&sandbox, "uninstall a -n @ --yes --backup saved.json", "pre-delete hooks");
        eventually("the hook has begun", || sandbox.exists("-n @ job/before"));
        let owner = charts::owned_by(&sandbox.get("-n @ configmap/owner"));
        let late =
            [charts::claim("snapshot", &owner), charts::secret("dump", &owner), charts::config_map("@", "gate", "")];
        sandbox.ok(r#"kubectl patch -n @ configmap/owner -p {"data":{"a":"revoked"}}"#);
        sandbox.apply(&late.join("\n---\n"));
        assert_eq!(waiting.press_for_code("").0, 0);
        assert!(sandbox.get("-n @ pvc/snapshot")["metadata"]["ownerReferences"].is_null());
        assert!(!sandbox.exists("-n @ configmap/owner") && !sandbox.exists("-n @ secret/sh.helm.release.v1.a.v1"));
        let created = sandbox.ok("kubectl get events -n @ --field-selector reason=SuccessfulCreate -o name");
        assert_eq!(created.stdout.lines().count(), 1);
        sandbox.ok("dunnage restore saved.json").says(&sandbox.fill("ConfigMap @/after"));
        sandbox.uid("-n @ secret/dump");
        assert_eq!(sandbox.get("-n @ configmap/owner")["data"]["a"], "b");
    }
}

#[test]
fn an_uninstall_that_stops_in_a_hook_can_be_given_up_or_left_to_helm() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install_with_hooks(&sandbox);
    sandbox.write("chart/templates/refused.yaml", charts::config_map("@", "NOT-A-NAME", ""));
    sandbox.run("helm upgrade a chart -n @").exits(1);
    let waiting = Prompt::until(&sandbox, "uninstall a -n @ --yes", "pre-delete hooks");
    eventually("the hook has begun", || sandbox.exists("-n @ job/before"));
    // Helm outlives a dunnage that is killed, and ends its first run alone.
    let pid = sandbox.read("pid");
    sandbox.ok(&format!("kill -STOP {}", pid.trim()));
    sandbox.apply(&charts::config_map("@", "gate", ""));
    let status = |revision: u8| {
        sandbox.get(&format!("-n @ secret/sh.helm.release.v1.a.v{revision}"))["metadata"]["labels"]["status"].take()
    };
    eventually("Helm has ended", || status(2) == "uninstalled" && status(1) == "superseded");
    sandbox.ok(&format!("kill -KILL {}", pid.trim()));
    drop(waiting);
    sandbox.ok("kubectl delete -n @ leases --all");
    sandbox.ok("dunnage recover a -n @ --yes").says("its last upgrade had failed");
    assert_eq!(status(1), "deployed");

    std::fs::remove_file(sandbox.path("chart/templates/refused.yaml")).unwrap();
    sandbox.ok("dunnage upgrade a -n @ --chart chart --yes");
    sandbox.ok("kubectl delete -n @ configmap/gate job/before");
    let waiting = Prompt::until(&sandbox, "uninstall a -n @ --yes", "pre-delete hooks");
    eventually("the hook has begun", || sandbox.exists("-n @ job/before"));
    assert_eq!(waiting.press_for_code("\x03").0, 130);
    sandbox.ok("helm uninstall a -n @ --no-hooks");
    assert!(!sandbox.exists("-n @ configmap/owner"));
}

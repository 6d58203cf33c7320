//! `dunnage test` passes the sound example, and fails each of the design's five failures at the right check.

use serde_json::Value;

use crate::support::{Helm, Output, Sandbox, charts, eventually, is_full_run, items};

fn with(report: &Value, result: &str) -> Vec<String> {
    let checks = items(&report["checks"]).iter().filter(|check| check["result"] == result);
    checks.map(|check| format!("{} {}", check["mode"].as_str().unwrap(), check["check"].as_str().unwrap())).collect()
}

fn unattended(sandbox: &Sandbox) -> String {
    format!("dunnage test --yes --kubeconfig {}", sandbox.kubeconfig.display())
}

#[test]
fn the_sound_operator_passes_every_mode() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    let before = sandbox.listing();
    sandbox.run("dunnage test").refuses("add --yes").says("This installs and removes");
    let (modes, count) = if is_full_run() { ("", 4) } else { ("--mode SingleNamespace --mode AllNamespaces", 2) };
    let report = sandbox.ok(&format!("{} {modes} -o json", unattended(&sandbox))).says("Security, tracked").json();
    assert_eq!(with(&report, "passed").len(), count * 8 + 2, "{report:#}");
    assert!(with(&report, "skipped").iter().all(|check| check.ends_with(" upgrade")), "{report:#}");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn each_failure_fails_its_check_and_names_the_cause() {
    let Some(sandbox) = Sandbox::alone(Helm::Three) else { return };
    sandbox.spec("dunnage", "");
    let before = sandbox.listing();
    for (setting, mode, checks, failed, cause) in [
        ("hooks.enabled=false", "OwnNamespace", "uninstall", "uninstall", "pre-delete hook must be on"),
        (
            "fault=leftovers",
            "OwnNamespace",
            "uninstall",
            "uninstall",
            "operator made these. To have that removed, add to the spec:\\noperands:\\n  - {apiVersion: v1, kind: Secret, name: widget-signing-key}",
        ),
        ("fault=own-namespace-only", "AllNamespaces", "watch,delete", "watch", "watches only its own namespace"),
        ("fault=no-owner", "OwnNamespace", "watch,admission,delete", "delete", "with no owner reference"),
        (
            "fault=no-limits",
            "OwnNamespace",
            "watch,admission,delete",
            "admission",
            "must be less than or equal to cpu limit",
        ),
        ("fault=late-create", "SingleNamespace", "watch,delete,churn", "churn", "a delete overtook its create"),
    ] {
        let output = sandbox
            .run(&format!("{} -o json --set {setting} --mode {mode} --check {checks}", unattended(&sandbox)))
            .refuses(cause);
        assert_eq!(with(&output.json(), "failed"), [format!("{mode} {failed}")], "{setting}");
    }
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn an_upgrade_is_tested_through_the_library_and_a_denial_is_reported() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.spec("old", "");
    sandbox.spec("new", "version: 0.2.0");
    let arguments =
        ["--mode", "OwnNamespace", "--check", "upgrade", "--from", &sandbox.path("old.yaml").to_string_lossy()]
            .map(str::to_owned);
    let report = dunnage::Test::new(dunnage::Spec::load(sandbox.path("new.yaml")).unwrap(), &sandbox.kubeconfig)
        .arguments(arguments)
        .run()
        .unwrap();
    assert!(report.passed() && report.to_string().contains("upgrade  passed"), "{report}");

    sandbox.spec("dunnage", "workloads: {'0': {rules: {'2': {verbs: [get]}}}}");
    let output = sandbox
        .run(&format!("{} --mode OwnNamespace --check watch,rbac,churn --timeout 30s -o junit", unattended(&sandbox)));
    output.refuses("may not patch deployments.apps").says("failures=\"2\" skipped=\"1\"");

    sandbox.spec("dunnage", "crds: {'0': {samples: []}}");
    let stopped = format!("{} --mode OwnNamespace --check rbac --set replicas=0 -o json", unattended(&sandbox));
    assert_eq!(with(&sandbox.ok(&stopped).says("no pod whose log").json(), "skipped"), ["OwnNamespace rbac"]);
}

#[cfg(unix)]
#[test]
fn it_refuses_a_cluster_in_use_and_cleans_up_after_ctrl_c() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    let before = sandbox.listing();
    let with_options = format!("{} --set agent.enabled=true --set metricsPort=9100", unattended(&sandbox));
    let mut test = sandbox.command(&with_options).stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("a sample is reconciled", || {
        sandbox.run("kubectl get deployments -A -l widget=sample -o name").stdout.contains("sample")
    });
    let pod = |component: &str| {
        let pods =
            sandbox.ok(&format!("kubectl get pods -A -l app.kubernetes.io/component={component} -o json")).json();
        ["namespace", "name"].map(|field| pods["items"][0]["metadata"][field].as_str().unwrap().to_owned())
    };
    let [namespace, manager] = pod("manager");
    let metrics = format!("/api/v1/namespaces/{namespace}/pods/https:{manager}:9100/proxy/metrics");
    sandbox.ok(&format!("kubectl get --raw {metrics}")).says("widget_reconciles_total");
    let [namespace, agent] = pod("agent");
    eventually("the agent has read its node", || {
        sandbox.run(&format!("kubectl logs -n {namespace} {agent}")).stdout.contains("has room for")
    });
    Output::of(&mut sandbox.command(&format!("kill -INT {}", test.id()))).ok();
    assert_eq!(test.wait().unwrap().code(), Some(1));
    sandbox.assert_as_before(&before, &[]);
    sandbox.apply(&charts::crd("Widget"));
    sandbox.run(&unattended(&sandbox)).refuses("is in use");
}

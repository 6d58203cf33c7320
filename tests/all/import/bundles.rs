//! Plain manifests get a bundle, or are one edit away from it.

use serde_json::{Value, json};

use super::{CERTIFICATE, csv, import};
use crate::support::{Workspace, charts, find, items};

const OLMS_PATH: &str = "/tmp/k8s-webhook-server/serving-certs";

/// An operator with a webhook, which mounts the Secret `tls` at `path`. Gives the notes.
fn import_with(workspace: &Workspace, name: &str, path: &str, more: &[&str]) -> String {
    let volume = "{name: tls, secret: {secretName: tls, items: [{key: tls.crt, path: a}, {key: ca.crt, path: b}]}}";
    let operator = charts::operator(charts::RECONCILES)
        .replace("name: main,", &format!("name: main, volumeMounts: [{{name: tls, mountPath: {path}}}],"))
        .replace("serviceAccountName:", &format!("volumes: [{volume}], serviceAccountName:"));
    let webhook = charts::dead_webhook("hook, annotations: {cert-manager.io/inject-ca-from: @/serving}");
    let objects = [operator, charts::crd("Thing"), webhook, more.join("\n---\n")];
    workspace.write_exactly("all.yaml", objects.join("\n---\n").replace('@', "a"));
    import(workspace, &workspace.path("all.yaml"), name).to_string()
}

fn pod(csv: &Value) -> &Value {
    &csv["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"]
}

#[test]
fn the_bundles_pod_reads_olms_certificate_wherever_it_mounts_one() {
    let workspace = Workspace::new();
    let notes = import_with(&workspace, "usual", OLMS_PATH, &[CERTIFICATE]);
    assert!(!notes.contains("their own webhook certificate"), "{notes}");
    assert!(items(&pod(&csv(&workspace, "usual"))["volumes"]).is_empty());
    assert!(!workspace.path("usual/dist/bundle/manifests/operator.service.yaml").exists());

    import_with(&workspace, "elsewhere", "/certs", &[CERTIFICATE]);
    let olms = json!({"secretName": "operator-service-cert", "items": [{"key": "tls.crt", "path": "a"}]});
    assert_eq!(pod(&csv(&workspace, "elsewhere"))["volumes"][0]["secret"], olms);

    let notes = import_with(&workspace, "own", "/certs", &[]);
    assert!(notes.contains("their own webhook certificate"), "{notes}");
    assert_eq!(csv(&workspace, "own")["webhookdefinitions"][0]["generateName"], "dead.a.test");
}

#[test]
fn what_a_bundle_would_lack_is_named_and_one_edit_gives_the_bundle() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let monitor = "{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: a}}";
    import_with(&workspace, "monitored", OLMS_PATH, &[monitor]);
    assert!(workspace.path("monitored/dist/bundle").exists());

    let agent =
        charts::deployment("agent", 1, "true", "").replace("Deployment", "DaemonSet").replace("replicas: 1,", "");
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: auth}, \
                   roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, \
                   subjects: [{kind: ServiceAccount, name: operator, namespace: @}]}";
    let notes = import_with(&workspace, "new", OLMS_PATH, &[&agent, binding, &charts::config_map("other", "far", "")]);
    for words in ["DaemonSet agent", "ClusterRoleBinding auth", "ConfigMap far", "remove `targets` to get a bundle"] {
        assert!(notes.contains(words), "{words}: {notes}");
    }
    assert!(!workspace.path("new/dist/bundle").exists());
    workspace.write_exactly("new/dunnage.yaml", workspace.read("new/dunnage.yaml").replace("targets:\n  - helm\n", ""));
    workspace.ok("dunnage generate -f new --out new/dist");
    assert_eq!(items(&csv(&workspace, "new")["install"]["spec"]["deployments"]).len(), 1);
    workspace.ok("dunnage check new/dist/bundle");
    find(&workspace.template("a new/dist/chart"), "DaemonSet", "agent");
}

#[test]
fn only_a_hook_that_nothing_but_a_test_runs_is_left_out_unasked() {
    let workspace = Workspace::new();
    for (name, events, is_only_test) in [("test", "test", true), ("both", "test, post-install", false)] {
        let hook = charts::config_map("@", "hook", &format!("annotations: {{helm.sh/hook: '{events}'}}"));
        let notes = import_with(&workspace, name, OLMS_PATH, &[&hook]);
        assert_eq!(notes.contains("OLM runs no hooks"), !is_only_test, "{notes}");
        assert_eq!(workspace.path(&format!("{name}/dist/bundle")).exists(), is_only_test);
        let findings = workspace.run("dunnage check all.yaml").stdout;
        assert_eq!(findings.contains("hook-debris"), !is_only_test, "{findings}");
    }
}

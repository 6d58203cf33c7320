//! What a bundle's pods need exists under OLM, nothing of it collides with OLM's own, and the notes agree.

use serde_json::json;

use super::{CERTIFICATE, csv, import, import_objects, noted, operator_with};
use crate::support::{Workspace, charts};

const VOLUME: &str = "volumes: [{name: tls, secret: {secretName: tls}}],";

fn webhook() -> String {
    charts::dead_webhook("hook, annotations: {cert-manager.io/inject-ca-from: @/serving}")
}

/// It mounts the certificate where OLM does. `pod` has further fields.
fn server(pod: &str) -> String {
    let mount = "volumeMounts: [{name: tls, mountPath: /tmp/k8s-webhook-server/serving-certs}]";
    operator_with(&format!("{VOLUME} {pod}")).replace("name: main,", &format!("name: main, {mount},"))
}

#[test]
fn a_second_container_reads_olms_certificate_and_a_second_deployment_costs_the_bundle() {
    let workspace = Workspace::new();
    let mount = "volumeMounts: [{name: tls, mountPath: /etc/tls}]";
    let with_proxy = server(&format!("initContainers: [{{name: proxy, image: proxy, {mount}}}],"));
    import_objects(&workspace, "proxy", &[&with_proxy, &webhook(), CERTIFICATE]);
    let pod = csv(&workspace, "proxy")["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"].take();
    assert_eq!(pod["volumes"], json!([{"name": "tls", "secret": {"secretName": "operator-service-cert"}}]));
    workspace.ok("dunnage check proxy/dist/bundle").never_says("olm-missing-object");

    let other = charts::deployment("other", 1, "true", VOLUME).replace("name: main,", &format!("name: main, {mount},"));
    let notes = import_objects(&workspace, "other", &[&server(""), &other, &webhook(), CERTIFICATE]);
    noted(&notes, "Helm only, because the Deployment other needs the Secret tls, which only the chart makes");
    assert!(!workspace.path("other/dist/bundle").exists());
}

#[test]
fn a_pod_that_is_told_of_what_olm_replaces_is_named() {
    let workspace = Workspace::new();
    let told = server("")
        .replace("name: main,", "name: main, args: [--webhook-configuration=hook],")
        .replace("secretName: tls", "secretName: tls, items: [{key: ca.crt, path: ca}]");
    let notes = import_objects(&workspace, "new", &[&told, &webhook(), CERTIFICATE]);
    assert_eq!(*noted(&notes, "a variable names these"), json!(["ValidatingWebhookConfiguration hook"]));
    assert_eq!(*noted(&notes, "get only tls.crt and tls.key"), json!(["Deployment operator"]));
}

#[test]
fn what_nothing_makes_is_named_unless_it_is_optional() {
    let workspace = Workspace::new();
    let sources = "envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: extra, optional: true}}], \
                   env: [{name: A, valueFrom: {secretKeyRef: {name: token, key: a}}}],";
    let operator =
        operator_with("priorityClassName: urgent,").replace("name: main,", &format!("name: main, {sources}"));
    let notes = import_objects(&workspace, "new", &[&operator, &charts::config_map("@", "settings", "")]);
    for needed in ["the Secret token", "the PriorityClass urgent"] {
        assert_eq!(*noted(&notes, needed), json!(["Deployment operator"]));
        for path in ["new", "new/dist/bundle"] {
            let output = workspace.ok(&format!("dunnage check {path}")).says("olm-missing-object").says(needed);
            output.never_says("Secret extra").never_says("ConfigMap settings");
        }
    }
    let again = import(&workspace, &workspace.path("new/dist/bundle"), "again");
    noted(&again, "the Secret token");
    assert!(workspace.path("again/dist/bundle").exists());
}

#[test]
fn a_name_that_olm_takes_is_reported_by_import_generate_and_check() {
    let workspace = Workspace::new();
    let operator = server("")
        .replace("kind: Service, metadata: {name: operator}", "kind: Service, metadata: {name: operator-service}")
        .replace("{port: 443}", "{name: a, port: 443}, {name: b, port: 8080}");
    let webhook = webhook().replace("service: {name: operator", "service: {name: operator-service");
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: things.@.test-v1-view}}";
    let notes = import_objects(&workspace, "new", &[&operator, &webhook, CERTIFICATE, role]);
    let replaced = ["OLM replaces the Service operator-service", "OLM replaces the ClusterRole things.a.test-v1-view"];
    for words in replaced {
        noted(&notes, words);
        for path in ["new", "new/dist/bundle"] {
            workspace.ok(&format!("dunnage check {path}")).says("olm-name-collision").says(words);
        }
    }
    workspace.ok("dunnage generate -f new --out new/dist").says(replaced[0]);

    let hook = "{name: a.b.c, type: validating, path: /, rules: [{apiGroups: [a]}]}";
    workspace.spec("long", &format!("{{workloads: {{'0': {{objectName: {}}}}}, webhooks: [{hook}]}}", "d".repeat(56)));
    workspace.run("dunnage generate -f long.yaml").refuses("a Service's name starts with a letter and has at most 63");
}

#[test]
fn no_note_promises_a_bundle_that_there_is_not() {
    let workspace = Workspace::new();
    let selective = webhook().replace("sideEffects:", "namespaceSelector: {matchLabels: {a: b}}, sideEffects:");
    let far = charts::config_map("other", "far", "");
    let notes = import_objects(&workspace, "new", &[&operator_with(""), &selective, &far]);
    assert_eq!(*noted(&notes, "has no `namespaceSelector`"), json!(["webhook dead.a.test"]));
    assert_eq!(*noted(&notes, "cannot reach another namespace"), json!(["ConfigMap far"]));
    noted(&notes, "If you remove `targets`: These seem to make their own webhook certificate");
    let text = workspace.read("new/IMPORT.md");
    assert!(!text.contains("for a bundle, where OLM") && !text.contains("remove `targets` to get a bundle"), "{text}");

    let notes = import_objects(&workspace, "whole", &[&operator_with(""), &webhook()]).to_string();
    assert!(notes.contains("for a bundle, where OLM") && !notes.contains("remove `targets`"), "{notes}");
}

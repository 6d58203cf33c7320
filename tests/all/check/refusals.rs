//! What the API server would refuse: removed API versions, and names.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rules;
use crate::support::{Helm, Sandbox, Workspace, charts, items};

fn object(api: &str, kind: &str, name: &str) -> String {
    format!("---\n{{apiVersion: {api}, kind: {kind}, metadata: {{name: '{name}'}}}}\n")
}

#[test]
fn a_removed_api_version_is_an_error_that_names_its_successor() {
    let workspace = Workspace::new();
    for (api, kind, words) in [
        ("policy/v1beta1", "PodDisruptionBudget", "policy/v1 replaces it"),
        ("policy/v1beta1", "PodSecurityPolicy", "nothing replaces it"),
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2 replaces it"),
        ("extensions/v1beta1", "Ingress", "networking.k8s.io/v1 replaces it"),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "Kubernetes 1.32 and later"),
        ("admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", "Kubernetes 1.34 and later"),
        ("resource.k8s.io/v1alpha3", "DeviceClass", "resource.k8s.io/v1 replaces it"),
        ("rbac.authorization.k8s.io/v1alpha1", "Role", "no longer serves rbac.authorization.k8s.io/v1alpha1 Role"),
    ] {
        workspace.write("a.yaml", object(api, kind, "a"));
        assert_eq!(rules(&workspace.run("dunnage check a.yaml -o json").refuses(words)), "removed-api");
    }
    let served = [
        ("policy/v1", "PodDisruptionBudget"),
        ("a.test/v1beta1", "Ingress"),
        ("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy"),
        ("resource.k8s.io/v1beta1", "DeviceClass"),
    ];
    workspace.write("a.yaml", served.map(|(api, kind)| object(api, kind, "a")).concat());
    assert_eq!(rules(&workspace.ok("dunnage check a.yaml -o json")), "");

    workspace.write("a.yaml", object("policy/v1beta1", "PodDisruptionBudget", "a"));
    workspace.package("out", "objects: [{file: a.yaml}]");
    for path in ["out.yaml", "out/bundle"] {
        workspace.run(&format!("dunnage check {path}")).refuses("removed-api");
    }
}

#[test]
fn each_kind_has_its_own_limit_on_names() {
    let workspace = Workspace::new();
    let check = |text: &str| {
        workspace.write("a.yaml", text);
        rules(&workspace.run("dunnage check a.yaml -o json")).contains("invalid-name")
    };
    for (api, kind, limit) in [
        ("v1", "Service", 63),
        ("v1", "Namespace", 63),
        ("batch/v1", "Job", 63),
        ("batch/v1", "CronJob", 52),
        ("apps/v1", "StatefulSet", 52),
        ("storage.k8s.io/v1", "CSIDriver", 63),
        ("v1", "ConfigMap", 253),
    ] {
        assert_eq!(
            [limit, limit + 1].map(|length| check(&object(api, kind, &"a".repeat(length)))),
            [false, true],
            "{kind}"
        );
    }
    assert!(check(&object("v1", "Service", "a.b")) && check(&object("v1", "Service", "1a")));
    assert!(check(&object("v1", "Secret", "A")) && !check(&object("rbac.authorization.k8s.io/v1", "Role", "A:b")));
    let workload = format!("---\n{}", charts::deployment("a", 1, "true", ""));
    assert!(!check(&workload));
    assert!(check(
        &workload.replace("name: main,", "name: main, ports: [{name: webhook-listener, containerPort: 1}],")
    ));
    assert!(check(&workload.replace("run: a", &format!("run: {}", "a".repeat(64)))));
}

/// Makes an object that has the name at one place.
type Maker = Box<dyn Fn(&str) -> Value>;

fn makers() -> Vec<Maker> {
    fn whole(api: &str, kind: &str, name: &str, spec: Value) -> Value {
        json!({"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": spec})
    }
    fn pod(container: &str, port: &str, volume: &str) -> Value {
        let container = json!({"name": container, "image": "a", "ports": [{"name": port, "containerPort": 1}]});
        json!({"restartPolicy": "Never", "containers": [container], "volumes": [{"name": volume, "emptyDir": {}}]})
    }
    let template = || json!({"metadata": {"labels": {"a": "b"}}, "spec": pod("a", "a", "a")});
    let mut makers: Vec<Maker> = vec![
        Box::new(|name| whole("v1", "Service", name, json!({"ports": [{"port": 1}]}))),
        Box::new(|name| whole("v1", "Service", "a", json!({"ports": [{"name": name, "port": 1}]}))),
        Box::new(|name| whole("v1", "Pod", name, pod("a", "a", "a"))),
        Box::new(|name| whole("v1", "Pod", "a", pod(name, "a", "a"))),
        Box::new(|name| whole("v1", "Pod", "a", pod("a", name, "a"))),
        Box::new(|name| whole("v1", "Pod", "a", pod("a", "a", name))),
        Box::new(
            |name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "labels": {"a": name}}}),
        ),
        Box::new(move |name| whole("batch/v1", "Job", name, json!({"template": template()}))),
        Box::new(move |name| {
            let spec = json!({"manualSelector": true, "selector": {"matchLabels": {"a": "b"}}, "template": template()});
            whole("batch/v1", "Job", name, spec)
        }),
        Box::new(move |name| {
            let spec = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": template()}}});
            whole("batch/v1", "CronJob", name, spec)
        }),
    ];
    for (api, kind) in [
        ("v1", "Namespace"),
        ("v1", "ConfigMap"),
        ("v1", "ServiceAccount"),
        ("policy/v1", "PodDisruptionBudget"),
        ("rbac.authorization.k8s.io/v1", "ClusterRole"),
        ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ] {
        makers.push(Box::new(move |name| whole(api, kind, name, json!({}))));
    }
    makers
}

#[test]
fn check_refuses_the_names_that_the_api_server_does() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let forms = ["a.b", "1a", "12", "Ab", "a:b", "a_b", "a--b", "a-", "a%b", "a/b"].map(str::to_owned);
    let names = [&forms[..], &[15, 16, 52, 53, 63, 64, 253, 254].map(|length| "a".repeat(length))].concat();
    for (number, make) in makers().iter().enumerate() {
        // Both name the file of an object that they refuse.
        for (index, name) in names.iter().enumerate() {
            sandbox.write_exactly(&format!("{number}/name-{index}.json"), make(name).to_string());
        }
        let refused_in = |text: &str| -> BTreeSet<_> {
            let named = names.iter().enumerate().filter(|(index, _)| text.contains(&format!("/name-{index}.json")));
            named.map(|(_, name)| name).collect()
        };
        let server = sandbox.run(&format!("kubectl create -n @ --dry-run=server --validate=false -f {number}")).stderr;
        let report = sandbox.run(&format!("dunnage check {number} -o json")).json();
        let found = items(&report["findings"]).iter().filter(|finding| finding["rule"] == "invalid-name");
        let files: String = found.map(|finding| finding["file"].to_string()).collect();
        assert_eq!(refused_in(&files), refused_in(&server), "{}\n{server}", make("NAME"));
        assert!((1..names.len()).contains(&refused_in(&server).len()), "{server}");
    }
}

#[test]
fn names_are_tried_with_the_longest_release_name() {
    let Some(workspace) = Workspace::with_helm() else { return };
    for (in_chart, in_spec, found) in [
        ("{{ .Release.Name }}-web-service", "${dunnage.release}-web-service", "long-release-name"),
        ("{{ .Release.Name }}-webhook", "${dunnage.fullname}-web-service", ""),
        (r#"{{ print .Release.Name "-web-service" | trunc 63 }}"#, "${dunnage.release-web-service:63}", ""),
    ] {
        charts::chart(&workspace, "op", &[("templates/a.yaml", &object("v1", "Service", in_chart))]);
        workspace.write("service.yaml", object("v1", "Service", in_spec));
        workspace.package("out", "objects: [{file: service.yaml}]");
        for path in ["op", "out.yaml", "out/chart"] {
            assert_eq!(rules(&workspace.ok(&format!("dunnage check {path} -o json"))), found, "{path}: {in_spec}");
        }
    }
}

//! Words that Kubernetes takes as any text, and then refuses or ignores.

use crate::support::{Workspace, items};

/// Each finding as `rule path: message`.
fn findings(workspace: &Workspace, path: &str) -> Vec<String> {
    let report = workspace.run(&format!("dunnage check {path} -o json")).json();
    let line =
        |one: &serde_json::Value| ["rule", "path", "message"].map(|field| one[field].as_str().unwrap()).join(" ");
    items(&report["findings"]).iter().map(line).collect()
}

fn with_rules(rules: &str) -> String {
    format!("workloads: {{'0': {{clusterRules: [{rules}]}}}}")
}

#[test]
fn a_slip_in_a_rule_is_named_with_the_word_that_was_meant() {
    let workspace = Workspace::new();
    for (group, resource, verb, path, meant) in [
        ("''", "pods", "gett", "verbs[0]", "`get`"),
        ("''", "pods", "LIST", "verbs[0]", "`list`"),
        ("''", "pods", "read", "verbs[0]", "`get`"),
        ("other.test", "things", "wacth", "verbs[0]", "`watch`"),
        ("example.com", "widget", "get", "resources[0]", "`widgets`"),
        ("example.com", "Widget/status", "get", "resources[0]", "`widgets/status`"),
        ("example.com", "widgets/finalizer", "update", "resources[0]", "`widgets/finalizers`"),
        ("networking.k8s.io", "networkpolicy", "get", "resources[0]", "`networkpolicies`"),
        ("''", "pods/logs", "get", "resources[0]", "`pods/log`"),
        ("''", "statefulsets", "get", "resources[0]", "the group `\"apps\"`"),
        ("core", "pods", "get", "apiGroups[0]", "`\"\"`"),
        ("apps/v1", "deployments", "get", "apiGroups[0]", "`\"apps\"`"),
        ("coordination", "leases", "get", "apiGroups[0]", "`\"coordination.k8s.io\"`"),
        ("exmaple.com", "widgets", "get", "apiGroups[0]", "`\"example.com\"`"),
    ] {
        workspace
            .spec("spec", &with_rules(&format!("{{apiGroups: [{group}], resources: [{resource}], verbs: [{verb}]}}")));
        let found = findings(&workspace, "spec.yaml");
        let start = format!("unknown-permission workloads[0].clusterRules[0].{path} ");
        assert!(matches!(&found[..], [only] if only.starts_with(&start) && only.contains(meant)), "{meant}: {found:?}");
    }
    workspace.run("dunnage check spec.yaml").exits(1);
}

#[test]
fn other_peoples_verbs_and_resources_are_no_slips() {
    let workspace = Workspace::new();
    let rules = [
        "{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], verbs: [use]}",
        "{apiGroups: [example.com], resources: [gadgets, widgets/restart, '*/scale'], verbs: [edit, '*']}",
        "{apiGroups: ['', apps], resources: [pods, deployments], verbs: [get]}",
        "{apiGroups: ['', other.test], resources: [pod], verbs: [get]}",
        "{apiGroups: [''], resources: [deployments], verbs: [get]}",
        "{nonResourceURLs: [/metrics], verbs: [get, post, put]}",
    ];
    workspace.spec("spec", &with_rules(&rules.join(", ")));
    assert_eq!(findings(&workspace, "spec.yaml"), [""; 0]);
}

#[test]
fn slips_are_found_in_a_spec_and_in_both_of_its_packages() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let pod = "{dnsPolicy: clusterfirst, containers: {'0': {ports: [{containerPort: 1, protocol: tcp}]}}}";
    let rule = "{apiGroups: [example.com], resources: [widget], verbs: [gett]}";
    let hooked = "{apiGroups: [''], apiVersions: [v1], resources: [pod], operations: [create]}";
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: ClusterIp, ports: [{port: 1}]}}";
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {ports/protocol: any}}";
    let changes = [
        format!("workloads: {{'0': {{pod: {pod}, clusterRules: [{rule}], spec: {{strategy: {{type: Rolling}}}}}}}}"),
        format!(
            "webhooks: [{{name: a.b.c, type: mutating, path: /, rules: [{hooked}], options: {{matchPolicy: exact}}}}]"
        ),
        format!("objects: [{{object: {service}}}, {{object: {settings}}}]"),
    ];
    workspace.package("out", &changes.join("\n"));
    let meant = [
        "`ClusterFirst`",
        "`TCP`",
        "`widgets`",
        "`get`",
        "RollingUpdate, Recreate",
        "`pods`",
        "`CREATE`",
        "`Exact`",
        "`ClusterIP`",
    ];
    for path in ["out.yaml", "out/chart", "out/bundle"] {
        let found = findings(&workspace, path);
        assert_eq!(found.len(), meant.len(), "{path}: {found:#?}");
        assert!(meant.iter().all(|word| found.iter().any(|one| one.contains(word))), "{path}: {found:#?}");
    }
    workspace.spec("pull", "workloads: {'0': {pod: {containers: {'0': {imagePullPolicy: always}}}}}");
    workspace.run("dunnage check pull.yaml").refuses("Did you mean `Always`?");
}

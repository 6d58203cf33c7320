//! A workload's rules from a file that controller-gen writes.

use dunnage::{Spec, Watch, Workload};
use serde_json::json;

use crate::support::{
    Workspace,
    small_spec::{csv, write_spec},
    yaml,
};

const ROLES: &str = "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {creationTimestamp: null, name: manager-role}
rules:
- {apiGroups: [''], resources: [nodes, pods], verbs: [get]}
- {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: manager-role, namespace: system}
rules:
- {apiGroups: [''], resources: [secrets], verbs: [create]}
";
const SPEC: &str = "{watch: {all: true}, workloads: {'0': {roleFiles: [role.yaml]}}}";

#[test]
fn each_rule_lands_at_its_scope_from_yaml_and_from_rust() {
    let workspace = Workspace::new();
    write_spec(&workspace, SPEC);
    workspace.write("role.yaml", ROLES);
    workspace.ok("dunnage generate").never_says("warning");
    let rule = |resource: &str, verb: &str| json!({"apiGroups": [""], "resources": [resource], "verbs": [verb]});
    let install = csv(&workspace)["spec"]["install"]["spec"].take();
    assert_eq!(install["permissions"][0]["rules"], json!([rule("pods", "get")]));
    let metrics = json!({"nonResourceURLs": ["/metrics"], "verbs": ["get"]});
    assert_eq!(install["clusterPermissions"][0]["rules"], json!([rule("nodes", "get"), metrics]));
    assert_eq!(
        yaml(&workspace.read("dist/bundle/manifests/a-manager-own.role.yaml"))["rules"],
        json!([rule("secrets", "create")])
    );

    let pod = json!({"containers": [{"name": "manager", "image": "example.com/a:${dunnage.version}"}]});
    let manager = Workload::deployment("manager", pod).role_file("role.yaml");
    let spec = Spec::new("a", "1.2.0").watch(Watch::own().or_all()).workload(manager).relative_to(workspace.path(""));
    assert_eq!(spec.render().unwrap().diff(workspace.path("dist")).unwrap(), "");
}

#[test]
fn a_fault_is_reported_at_its_line_of_the_file() {
    let workspace = Workspace::new();
    write_spec(&workspace, SPEC);
    workspace.run("dunnage generate").refuses("workloads[0].roleFiles[0]: cannot read");
    for (from, to, code, words) in [
        ("kind: Role\n", "kind: RoleBinding\n", 1, "role.yaml:9: RoleBinding manager-role is not a Role"),
        ("verbs: [create]", "verbs: create", 1, "role.yaml:13: rules[0].verbs"),
        ("verbs: [create]", "verbs: []", 1, "role.yaml:13: rules[0].verbs: the rule grants nothing"),
        ("namespace: system", "namespace: kube-system", 0, "and not in kube-system"),
    ] {
        workspace.write("role.yaml", ROLES.replace(from, to));
        workspace.run("dunnage generate").exits(code).says(words);
    }
    workspace.write("role.yaml", ROLES.replace("[create]", "[creat]"));
    workspace.run("dunnage check").refuses("role.yaml:13").says("Did you mean `create`?");
}

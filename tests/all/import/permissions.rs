//! Permissions are read as Kubernetes reads them.

use serde_json::{Value, json};

use super::{csv, import_objects, noted};
use crate::support::{Workspace, charts, items, yaml};

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";
const ACCOUNT: &str = "{kind: ServiceAccount, name: operator, namespace: home}";

fn role(name: &str, labels: &str, body: &str) -> String {
    format!("{{{RBAC}, kind: ClusterRole, metadata: {{name: {name}, labels: {{{labels}}}}}, {body}}}")
}

fn reconciler(labels: &str) -> String {
    role("core", labels, &format!("rules: [{}]", charts::RECONCILES))
}

fn aggregating(name: &str, labels: &str, selector: &str) -> String {
    role(name, labels, &format!("aggregationRule: {{clusterRoleSelectors: [{selector}]}}"))
}

fn binding(role: &str, subjects: &str) -> String {
    let reference = format!("{{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: '{role}'}}");
    format!(
        "{{{RBAC}, kind: ClusterRoleBinding, metadata: {{name: grant}}, roleRef: {reference}, subjects: [{subjects}]}}"
    )
}

/// Imports an operator in `home` that has only these roles and bindings. Gives the notes.
fn import_with(workspace: &Workspace, name: &str, rbac: &[&str]) -> Value {
    let operator = charts::deployment("operator", 1, "true", "serviceAccountName: operator")
        .replace("{name: operator}", "{name: operator, namespace: home}");
    import_objects(workspace, name, &[&operator, &charts::crd("Thing"), &rbac.join("\n---\n")])
}

fn granted_groups(workspace: &Workspace, name: &str) -> Vec<Value> {
    let entry = csv(workspace, name)["install"]["spec"]["clusterPermissions"][0].take();
    assert_eq!(entry["serviceAccountName"], "operator");
    items(&entry["rules"]).iter().map(|rule| rule["apiGroups"][0].clone()).collect()
}

#[test]
fn an_aggregated_role_has_the_rules_of_all_that_it_selects() {
    let workspace = Workspace::new();
    let rbac = [
        aggregating("top", "to: middle", "{matchLabels: {to: top}}"),
        aggregating("middle", "to: top", "{matchExpressions: [{key: to, operator: In, values: [middle]}]}"),
        reconciler("to: middle"),
        role("unrelated", "to: other", "rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]"),
        binding("top", ACCOUNT),
    ];
    let notes = import_with(&workspace, "new", &rbac.each_ref().map(String::as_str));
    noted(&notes, "claims only AllNamespaces");
    assert_eq!(*noted(&notes, "none that others add later"), json!(["ClusterRoleBinding grant"]));
    assert_eq!(granted_groups(&workspace, "new"), ["a.test"]);

    workspace.write_exactly("wider.yaml", workspace.read("new.yaml").replace("to: other", "to: top"));
    workspace.ok("dunnage check wider.yaml --against new.yaml").says("new-permission").says("deployments.apps");
}

#[test]
fn a_service_account_has_what_is_bound_to_its_user_and_its_groups() {
    let workspace = Workspace::new();
    let subject =
        |kind: &str, name: &str| format!("{{apiGroup: rbac.authorization.k8s.io, kind: {kind}, name: '{name}'}}");
    let group = subject("Group", "system:serviceaccounts:home");
    for (name, subject) in [("group", &group), ("user", &subject("User", "system:serviceaccount:home:operator"))] {
        noted(
            &import_with(&workspace, name, &[&reconciler(""), &binding("core", subject)]),
            "claims only AllNamespaces",
        );
        assert_eq!(granted_groups(&workspace, name), ["a.test"]);
    }
    for (name, group, mode) in
        [("all", "system:serviceaccounts", "AllNamespaces"), ("others", "system:serviceaccounts:other", "OwnNamespace")]
    {
        let notes = import_with(&workspace, name, &[&reconciler(""), &binding("core", &subject("Group", group))]);
        noted(&notes, &format!("claims only {mode}"));
    }

    // Manifests may name their namespace in nothing but the group.
    workspace.write_exactly("bare.yaml", workspace.read("group.yaml").replace(", namespace: home", ""));
    workspace.ok("dunnage import bare.yaml --out bare").says("claims only AllNamespaces");

    let local = binding("core", &group).replace("ClusterRoleBinding", "RoleBinding");
    let notes = import_with(&workspace, "local", &[&reconciler(""), &local]);
    noted(&notes, "claims only OwnNamespace");
    assert_eq!(*noted(&notes, "only those that it ships"), json!(["RoleBinding grant"]));
    let bundled = yaml(&workspace.read("local/dist/bundle/manifests/grant.rolebinding.yaml"));
    assert_eq!(bundled["subjects"], json!([{"kind": "ServiceAccount", "name": "operator"}]));
}

#[test]
fn a_binding_that_no_bundle_can_hold_is_named_with_its_role() {
    let workspace = Workspace::new();
    let to_view = "rbac.authorization.k8s.io/aggregate-to-view: 'true'";
    let like_view = aggregating("reader", "", &format!("{{matchLabels: {{{to_view}}}}}"));
    let shared = format!("{ACCOUNT}, {{kind: ServiceAccount, name: prometheus, namespace: monitoring}}");
    for (name, role, subjects, cause, mode) in [
        ("auth", "system:auth-delegator", ACCOUNT, ", which is outside the package", "OwnNamespace"),
        ("edit", "edit", ACCOUNT, ", which is outside the package", "AllNamespaces"),
        ("reader", "reader", ACCOUNT, ", which aggregates roles from outside", "AllNamespaces"),
        ("shared", "core", &shared, " to others than the package's", "AllNamespaces"),
    ] {
        let notes = import_with(&workspace, name, &[&reconciler(to_view), &like_view, &binding(role, subjects)]);
        noted(&notes, &format!("Helm only, because the ClusterRoleBinding grant binds the ClusterRole {role}{cause}"));
        noted(&notes, &format!("claims only {mode}"));
        assert!(!workspace.path(&format!("{name}/dist/bundle")).exists());
    }
}

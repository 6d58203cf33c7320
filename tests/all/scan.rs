//! `scan` on a real cluster. Its rules have their cases in `tests/cases/scan`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Helm, Sandbox, charts, eventually, items, pages::shell};

/// Those of this test: the cluster has other tests' leftovers too.
fn findings(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let report = sandbox.run(&format!("dunnage scan -o json {flags}")).json();
    // Their namespaces may be waiting for this test's dead APIService, and so name it.
    let is_ours =
        |it: &&Value| if it["kind"] == "Namespace" { &it["name"] } else { it }.to_string().contains(&sandbox.tag);
    items(&report["findings"]).iter().filter(is_ours).cloned().collect()
}

fn titles(findings: &[Value]) -> BTreeSet<String> {
    let title = |it: &Value| ["rule", "kind"].map(|field| it[field].as_str().unwrap()).join(" ");
    findings.iter().map(title).collect()
}

/// What an operator and its users add to a release, and Helm does not remove.
fn plant_leftovers(sandbox: &Sandbox) {
    let service = "{name: operator, namespace: @}";
    let conversion = format!(
        "conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {{service: {service}}}}}}}"
    );
    let live =
        "{name: live.@.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://@.test'}}";
    let objects = [
        charts::resource("Widget", "@-team", "one", "finalizers: [@.test/cleanup]"),
        charts::crd("Gadget").replace("scope:", &format!("{conversion}, scope:")),
        charts::dead_webhook("@"),
        charts::dead_webhook("@-mixed").replace("webhooks: [", &format!("webhooks: [{live}, ")),
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: \"@ it's $(odd)\"}, \
         roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, \
         subjects: [{kind: ServiceAccount, name: operator, namespace: @}]}"
            .into(),
        format!(
            "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.metrics.@.test}}, spec: \
             {{group: metrics.@.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {service}}}}}"
        ),
    ];
    sandbox.apply_as("manager", &objects.join("\n---\n"));
}

#[test]
fn pasting_the_remedies_removes_what_helm_left() {
    // A dead APIService holds up every namespace's deletion.
    let Some(mut sandbox) = Sandbox::alone(Helm::Four) else { return };
    let before = sandbox.listing();
    sandbox.namespace("@-team");
    let hook = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: hook, labels: {release: @}, \
                annotations: {helm.sh/hook: pre-install}}}";
    let (operator, crd) = (charts::operator(charts::RECONCILES), charts::crd("Widget"));
    charts::chart(
        &sandbox,
        "chart",
        &[("templates/a.yaml", &operator), ("templates/b.yaml", hook), ("crds/a.yaml", &crd)],
    );
    sandbox.ok("helm install @ ./chart -n @");
    plant_leftovers(&sandbox);
    assert_eq!(findings(&sandbox, ""), [] as [Value; 0]);

    sandbox.ok("helm uninstall @ -n @");
    let found = findings(&sandbox, "");
    let expected = [
        "dead-webhook ValidatingWebhookConfiguration",
        "dead-apiservice APIService",
        "dead-conversion CustomResourceDefinition",
        "dangling-binding ClusterRoleBinding",
        "abandoned-crd CustomResourceDefinition",
        "release-gone ServiceAccount",
    ];
    assert_eq!(titles(&found), expected.map(String::from).into());
    let kubeconfig = format!("--kubeconfig {}", sandbox.kubeconfig.display());
    let in_team = findings(&sandbox, &format!("-n @-team {kubeconfig}"));
    assert!(in_team[0]["remedy"].as_str().unwrap().ends_with(&kubeconfig), "{in_team:#?}");
    assert_eq!((in_team.len(), &in_team[0]["resources"]), (1, &1.into()));
    sandbox.run("dunnage scan").exits(3).says("The remedy destroys the CRD and its 1 resource");

    let paste = |sandbox: &Sandbox, rules: &[&str]| {
        for finding in findings(sandbox, "").iter().filter(|it| rules.iter().any(|rule| it["rule"] == *rule)) {
            shell(sandbox, finding["remedy"].as_str().unwrap()).ok();
        }
    };
    paste(&sandbox, &["dead-webhook", "dead-apiservice", "dead-conversion", "dangling-binding", "release-gone"]);
    assert_eq!(
        sandbox.get("validatingwebhookconfiguration/@-mixed")["webhooks"][0]["name"],
        sandbox.fill("live.@.test")
    );
    sandbox.ok("kubectl delete namespace @-team --wait=false");
    eventually("the namespace is stuck", || titles(&findings(&sandbox, "")).contains("stuck-deletion Namespace"));
    paste(&sandbox, &["stuck-deletion"]);
    paste(&sandbox, &["abandoned-crd"]);
    eventually("the namespace is gone", || !sandbox.exists("namespace/@-team"));
    sandbox.assert_settles(&before, &["@-mixed"]);
    assert_eq!(findings(&sandbox, ""), [] as [Value; 0]);

    // To a namespace's admin, the Service and the operator of everything are unknown.
    sandbox.apply(&format!("{}\n---\n{}", charts::crd("Widget"), charts::dead_webhook("@")));
    sandbox.become_user("admin", "@");
    let report = sandbox.run("dunnage scan -n @ -o json").exits(4).json();
    assert!(items(&report["findings"]).is_empty() && !items(&report["blindSpots"]).is_empty(), "{report}");
}

#[test]
fn a_release_is_found_under_either_driver_and_missed_once_its_record_is_gone() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    charts::chart(&sandbox, "chart", &[("templates/a.yaml", &charts::config_map("@", "settings", ""))]);
    assert!(
        sandbox
            .command("helm install a ./chart -n @")
            .env("HELM_DRIVER", "configmap")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(findings(&sandbox, "-n @"), [] as [Value; 0]);
    sandbox.ok("kubectl delete configmap -n @ -l owner=helm");
    let [finding] = findings(&sandbox, "-n @").try_into().unwrap();
    assert_eq!((&finding["rule"], &finding["name"]), (&"release-gone".into(), &"settings".into()));
    shell(&sandbox, finding["remedy"].as_str().unwrap()).says(&sandbox.fill("ConfigMap @/settings"));
    assert!(finding["destroys"].is_null() && sandbox.exists("-n @ configmap/settings"));
}

//! OpenShift's descheduler operator once claimed AllNamespaces, and watches only its own. `dunnage test` must see that.

use serde_json::json;

use super::{controllers::Registry, part};
use crate::support::{Helm, Output, Sandbox, items, yaml};

const PROGRAM: &str = "cluster-kube-descheduler-operator";

/// It needs these kinds of OpenShift's to exist, and two objects.
fn imitate_openshift(sandbox: &Sandbox) {
    for (kind, group, scope) in [
        ("Scheduler", "config.openshift.io", "Cluster"),
        ("APIServer", "config.openshift.io", "Cluster"),
        ("Route", "route.openshift.io", "Namespaced"),
        ("ServiceMonitor", "monitoring.coreos.com", "Namespaced"),
        ("PrometheusRule", "monitoring.coreos.com", "Namespaced"),
    ] {
        let plural = kind.to_lowercase() + "s";
        let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}";
        sandbox.apply(&format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.{group}, labels: {{test: @}}}}, \
             spec: {{group: {group}, scope: {scope}, names: {{kind: {kind}, plural: {plural}}}, versions: [{version}]}}}}"
        ));
    }
    sandbox.apply("{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}, spec: {}}");
    sandbox.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-monitoring-view, labels: {test: @}}}");
}

#[test]
fn its_own_namespace_passes_and_all_namespaces_fail() {
    let Some(bundle) = part(&format!("bin/{PROGRAM}")).and(part("descheduler")) else { return };
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let registry = Registry::start(&sandbox);
    registry.push_programs(&sandbox, "descheduler:1", &[PROGRAM]);
    imitate_openshift(&sandbox);
    Output::of(sandbox.command("dunnage import --out imported").arg(bundle)).ok();
    let mut spec = yaml(&sandbox.read("imported/dunnage.yaml"));
    spec["watch"] = json!({"namespaces": "own", "all": true, "env": "WATCH_NAMESPACE"});
    spec["operands"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "labels": {"app": "descheduler"}}]);
    spec["workloads"][0]["pod"]["containers"][0]["image"] = format!("{}/descheduler:1", registry.host).into();
    sandbox.write_exactly("imported/dunnage.yaml", spec.to_string());

    let flags = "-n openshift-kube-descheduler-operator --check install,watch --yes --timeout 45s -o json";
    let output =
        Output::of(sandbox.command(&format!("dunnage test -f imported {flags} --kubeconfig")).arg(&sandbox.kubeconfig));
    sandbox.ok("kubectl delete crds,clusterroles -l test=@");
    let report = output.exits(1).json();
    let watch = |mode: &str| {
        items(&report["checks"])
            .iter()
            .find(|check| check["mode"] == mode && check["check"] == "watch")
            .cloned()
            .unwrap_or_default()
    };
    assert_eq!(watch("OwnNamespace")["result"], "passed", "{report:#}");
    assert!(watch("AllNamespaces")["detail"].to_string().contains("watches only its own namespace"), "{report:#}");
}

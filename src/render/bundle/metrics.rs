//! The Service for a workload's `metricsPort`.

use serde_json::{Value, json};

use crate::model::{Model, Workload};

/// With the labels that it has in a release of the package's name, so that one ServiceMonitor fits both.
pub fn service(model: &Model, workload: &Workload, selector: &Value) -> Option<Value> {
    let (port, package) = (workload.metrics_port?, &model.spec.name);
    let stem: String = format!("{package}-{}", workload.spec.name).chars().take(63 - "-metrics".len()).collect();
    let name = format!("{}-metrics", stem.trim_end_matches('-'));
    let labels = json!({
        "app.kubernetes.io/name": package,
        "app.kubernetes.io/instance": package,
        "app.kubernetes.io/component": workload.spec.name,
    });
    Some(json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "labels": labels},
        "spec": {"selector": selector, "ports": [{"name": "metrics", "port": port}]},
    }))
}

//! Reading any ClusterServiceVersion, ours or not.

use serde_json::{Value, json};

use super::{
    common::Object,
    csv::{CrdDescription, Csv, DeploymentEntry, WebhookDefinition},
    json::{Json, merge},
    pod::{Pod, Workload},
};

/// How the keys of a bundle's own annotations begin.
pub const ANNOTATION: &str = "operators.operatorframework.io.bundle.";
/// Among a bundle's own annotations: the versions of OpenShift that list it.
pub const OPENSHIFT_VERSIONS: &str = "com.redhat.openshift.versions";
pub const GROUP: &str = "operators.coreos.com";
pub const API: &str = "operators.coreos.com/v1alpha1";
pub const CSV: &str = "ClusterServiceVersion";
/// Lets `dunnage uninstall` find what a chart's marker would tell it.
pub const FOOTPRINT: &str = "dunnage.dev/footprint";
/// On a ClusterServiceVersion: the namespaces that its operator watches.
pub const TARGETS: &str = "olm.targetNamespaces";
/// The selector that leaves out the copies which OLM puts in each watched namespace.
pub const ORIGINALS: &str = "!olm.copiedFrom";

/// The Deployments that OLM makes of it.
pub fn deployments(csv: &Value, namespace: Option<&str>) -> Vec<Value> {
    let deployment = |entry: DeploymentEntry| {
        let metadata = json!({"name": entry.name(), "namespace": namespace}).without_blanks();
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": entry.spec()})
    };
    Csv(csv).deployments().into_iter().map(deployment).collect()
}

pub fn pods(csv: &Value) -> impl Iterator<Item = Pod<'_>> {
    Csv(csv).deployments().into_iter().map(|entry| Workload(entry.0).pod())
}

/// The Service that OLM makes for a Deployment's webhooks. Their certificate is in the Secret of this name plus `-cert`.
pub fn webhook_service(deployment: &str) -> String {
    format!("{}-service", deployment.replace('.', "-"))
}

/// A bundle's CRD as OLM installs it: with the conversion that the CSV's webhook gives it.
pub fn installed_crd(csv: &Value, crd: &Value, namespace: Option<&str>) -> Value {
    let converts = |webhook: &WebhookDefinition| webhook.converted_crds().contains(&crd.name());
    let mut crd = crd.clone();
    if let Some(webhook) = Csv(csv).webhooks().into_iter().find(converts) {
        let service = json!({
            "name": webhook_service(webhook.deployment()),
            "namespace": namespace,
            "path": webhook.path(),
            "port": webhook.port(),
        });
        let settings = json!({
            "conversionReviewVersions": webhook.review_versions(),
            "clientConfig": {"service": service.without_blanks()},
        });
        merge(&mut crd, &json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": settings}}}));
    }
    crd
}

pub fn samples(csv: &Value) -> serde_json::Result<Vec<Value>> {
    serde_json::from_str(Object(csv).annotations()["alm-examples"].as_str().unwrap_or("[]"))
}

/// The CRDs in its list `owned` or `required`.
pub fn crd_names(csv: &Value, list: &str) -> Vec<String> {
    Csv(csv).crd_descriptions()[list].list().iter().map(|crd| CrdDescription(crd).name().text().to_owned()).collect()
}

/// Its name without the version.
pub fn stem(name: &str) -> &str {
    name.split_once(".v").map_or(name, |(stem, _)| stem)
}

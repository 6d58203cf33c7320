//! Serves the spec's own catalog to OLM v0 from a pod.

use anyhow::Result;
use serde_json::{Value, json};

use super::views::Subscription;
use crate::{
    change::wait,
    installer::olm::deploy::OlmDeployment,
    object::{digest, json::Json, kinds::ObjectId, meta::Meta, olm::API, yaml},
    render::bundle::catalog,
};

const OPM_IMAGE: &str = "quay.io/operator-framework/opm:v1.61.0";

const SERVES: &str = "dunnage.dev/catalog-of";

/// The catalog of this version, with an edge from the installed one.
pub fn catalog_text(deployment: &OlmDeployment<'_>) -> Result<String> {
    let model = deployment.model;
    let mut manifests = deployment.manifests.clone();
    let installed = deployment.installed.as_ref().and_then(|subscription| Subscription::of(subscription).installed_csv);
    let installed = installed.filter(|name| name != manifests[0].name());
    manifests[0]["spec"]["replaces"] = json!(installed);
    manifests[0]["spec"] = manifests[0]["spec"].take().without_blanks();
    let mut entries = catalog::build(model, &manifests, None, &[])?;
    for channel in entries.iter_mut().filter(|entry| entry["schema"] == "olm.channel") {
        channel["entries"] = json!([json!({"name": manifests[0].name(), "replaces": installed}).without_blanks()]);
    }
    yaml::write_stream(&entries)
}

/// Serves the catalog from a pod, as `operator-sdk run bundle` does. Gives its address.
pub async fn serve_catalog(deployment: &OlmDeployment<'_>, source: &Value) -> Result<String> {
    let (cluster, release) = (&deployment.session.cluster, &deployment.request.release);
    let text = catalog_text(deployment)?;
    // A new address makes OLM forget what it has cached.
    let name = format!("catalog-{}", &digest::sha256(format!("{release}{text}").as_bytes())[..12]);
    let mut metadata = deployment.metadata(&name, true);
    metadata["labels"] = json!({SERVES: release.name});
    metadata["ownerReferences"] =
        json!([{"apiVersion": API, "kind": "CatalogSource", "name": source.name(), "uid": source.uid()}]);
    let object = |api: &str, kind: &str, field: &str, content: Value| {
        json!({
            "apiVersion": api,
            "kind": kind,
            "metadata": metadata,
            field: content,
        })
    };
    let (labels, amounts) = (json!({"dunnage.dev/catalog": name}), json!({"cpu": "100m", "memory": "128Mi"}));
    let container = json!({
        "name": "opm",
        "image": deployment.request.catalog.opm_image.as_deref().unwrap_or(OPM_IMAGE),
        "command": ["/bin/opm", "serve", "/configs", "--cache-dir=/tmp/cache", "--cache-enforce-integrity=false", "--termination-log=/tmp/log"],
        "readinessProbe": {"grpc": {"port": 50051}, "periodSeconds": 1},
        "resources": {"requests": amounts, "limits": {"cpu": "500m", "memory": "256Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        // By subPath, because opm would read the file again through the volume's hidden links.
        "volumeMounts": [{"name": "catalog", "mountPath": "/configs/catalog.yaml", "subPath": "catalog.yaml"}, {"name": "tmp", "mountPath": "/tmp"}],
    });
    let pod = json!({
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": cluster.kind("security.openshift.io", "SecurityContextConstraints").is_none().then_some(1001),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": "catalog", "configMap": {"name": name}}, {"name": "tmp", "emptyDir": {}}],
    });
    deployment.create_or_update(&object("v1", "ConfigMap", "data", json!({"catalog.yaml": text}))).await?;
    let service = deployment
        .create_or_update(&object(
            "v1",
            "Service",
            "spec",
            json!({"selector": labels, "ports": [{"name": "grpc", "port": 50051}]}),
        ))
        .await?;
    let server = object(
        "apps/v1",
        "Deployment",
        "spec",
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}),
    );
    wait::until_ready(deployment.session, &[ObjectId::of(&deployment.create_or_update(&server).await?)]).await?;
    for (group, kind) in [("apps", "Deployment"), ("", "Service"), ("", "ConfigMap")] {
        let served = cluster
            .list_as(group, kind, Some(&release.namespace), Some(&format!("{SERVES}={}", release.name)), |object| {
                Meta::of(&object)
            })
            .await?;
        for old in
            served.iter().filter(|old| old.id.name != name && old.owners.iter().any(|owner| source.uid() == owner.uid))
        {
            cluster.delete(&old.id, &old.uid, false).await?;
        }
    }
    let host = service["spec"]["clusterIP"].text();
    Ok(if host.contains(':') { format!("[{host}]:50051") } else { format!("{host}:50051") })
}

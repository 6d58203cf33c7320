//! Serves a catalog to OLM v0 from a pod: the spec's own, or an image that this OLM cannot serve by itself.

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

pub enum Content<'a> {
    Text(String),
    Image(&'a str),
}

/// The catalog of this version, with an edge from the installed one.
pub fn catalog_text(deployment: &OlmDeployment<'_>) -> Result<String> {
    let model = deployment.model;
    let mut manifests = deployment.manifests.clone();
    let installed = deployment.installed.as_ref().and_then(|subscription| Subscription::of(subscription).installed_csv);
    let installed = installed.filter(|name| name != manifests[0].name());
    manifests[0]["spec"]["replaces"] = json!(installed);
    manifests[0]["spec"] = manifests[0]["spec"].take().without_blanks();
    let name = manifests[0].name().to_owned();
    let mut entries = catalog::build(model, &Vec::from_iter(manifests.into_iter().map(Into::into)), None, &[])?;
    for channel in entries.iter_mut().filter(|entry| entry["schema"] == "olm.channel") {
        channel["entries"] = json!([json!({"name": name, "replaces": installed}).without_blanks()]);
    }
    yaml::write_stream(&entries)
}

fn pod(deployment: &OlmDeployment<'_>, name: &str, content: &Content) -> Value {
    let opm_image = deployment.request.catalog.opm_image.as_deref().unwrap_or(OPM_IMAGE);
    let container = |name: &str, image: &str, command: &[&str]| {
        json!({
            "name": name,
            "image": image,
            "command": command,
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
        })
    };
    let server = |image: &str, opm: &str| {
        let command = [
            opm,
            "serve",
            "/configs",
            "--cache-dir=/tmp/cache",
            "--cache-enforce-integrity=false",
            "--termination-log=/tmp/log",
        ];
        let mut server = container("opm", image, &command);
        server["readinessProbe"] = json!({"grpc": {"port": 50051}, "periodSeconds": 1});
        server
    };
    let is_openshift = deployment.session.cluster.kind("security.openshift.io", "SecurityContextConstraints").is_some();
    let mut pod = json!({
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": (!is_openshift).then_some(1001),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [{"name": "tmp", "emptyDir": {}}],
    });
    let server = match content {
        Content::Text(_) => {
            let mut server = server(opm_image, "/bin/opm");
            // By subPath, because opm would read the file again through the volume's hidden links.
            server.push_to(
                "volumeMounts",
                json!({"name": "catalog", "mountPath": "/configs/catalog.yaml", "subPath": "catalog.yaml"}),
            );
            pod.push_to("volumes", json!({"name": "catalog", "configMap": {"name": name}}));
            server
        }
        Content::Image(image) => {
            pod.push_to("initContainers", container("lend-opm", opm_image, &["cp", "/bin/opm", "/tmp/opm"]));
            let mut server = server(image, "/tmp/opm");
            server["imagePullPolicy"] =
                json!(if deployment.request.catalog.has_moving_tag() { "Always" } else { "IfNotPresent" });
            server
        }
    };
    pod.push_to("containers", server);
    pod
}

/// Serves the catalog from a pod, as `operator-sdk run bundle` does. Gives its address.
pub async fn serve_catalog(deployment: &OlmDeployment<'_>, source: &Value, content: &Content<'_>) -> Result<String> {
    let (cluster, release) = (&deployment.session.cluster, &deployment.request.release);
    let identity = match content {
        Content::Text(text) => format!("{release}{text}"),
        Content::Image(image) => format!("{release}{image} {}", deployment.model.spec.version),
    };
    // A new address makes OLM forget what it has cached.
    let name = format!("catalog-{}", &digest::sha256(identity.as_bytes())[..12]);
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
    let (labels, pod) = (json!({"dunnage.dev/catalog": name}), pod(deployment, &name, content));
    if let Content::Text(text) = content {
        deployment.create_or_update(&object("v1", "ConfigMap", "data", json!({"catalog.yaml": text}))).await?;
    }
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

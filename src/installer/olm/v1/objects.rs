//! What an install creates: an installer ServiceAccount with its roles, a ClusterCatalog and a ClusterExtension.

use serde_json::{Value, json};

use super::{
    extension::{V1, V1_API},
    rights,
};
use crate::{
    installer::olm::deploy::OlmDeployment,
    object::{
        json::merge,
        kinds::{ObjectId, RBAC_API},
        rbac,
    },
};

pub fn catalog_id(deployment: &OlmDeployment<'_>) -> ObjectId {
    ObjectId::new(V1_API, "ClusterCatalog", None, &format!("{}-catalog", deployment.request.release.name))
}

/// In the order of creation.
pub fn of(deployment: &OlmDeployment<'_>) -> Vec<Value> {
    let request = &deployment.request;
    let (release, spec) = (&request.release, &deployment.model.spec);
    let installer = format!("{}-installer", release.name);
    let (cluster_rules, own_rules) = rights::rules(deployment);
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": deployment.metadata(&installer, true)})];
    for (kind, namespaced, rules) in [("ClusterRole", false, cluster_rules), ("Role", true, own_rules)] {
        objects.push(json!({
            "apiVersion": RBAC_API,
            "kind": kind,
            "metadata": deployment.metadata(&installer, namespaced),
            "rules": rules,
        }));
        let mut binding = rbac::binding(kind, &installer, &installer, Some(&release.namespace));
        merge(&mut binding["metadata"], &deployment.metadata(&installer, namespaced));
        objects.push(binding);
    }
    let catalog = catalog_id(deployment).name;
    let image = json!({"source": {"type": "Image", "image": {"ref": request.catalog.image}}});
    objects.push(json!({
        "apiVersion": V1_API,
        "kind": "ClusterCatalog",
        "metadata": deployment.metadata(&catalog, false),
        "spec": image,
    }));
    let source = json!({
        "packageName": spec.name,
        "version": spec.version,
        "selector": {"matchLabels": {format!("{V1}/metadata.name"): catalog}},
    });
    let extension = json!({
        "namespace": release.namespace,
        "serviceAccount": {"name": installer},
        "source": {"sourceType": "Catalog", "catalog": source},
    });
    objects.push(json!({
        "apiVersion": V1_API,
        "kind": "ClusterExtension",
        "metadata": deployment.metadata(&release.name, false),
        "spec": extension,
    }));
    objects
}

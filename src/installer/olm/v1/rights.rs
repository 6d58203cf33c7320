//! What the installer ServiceAccount of a ClusterExtension may do: only what the bundle needs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::extension::V1;
use crate::{
    installer::olm::deploy::OlmDeployment,
    object::{json::Json, kinds, kinds::ObjectId},
    spec::Rule,
};

/// The installer's rules for the whole cluster, and for the namespace.
pub fn rules(deployment: &OlmDeployment<'_>) -> (Vec<Value>, Vec<Value>) {
    let install = &deployment.manifests[0]["spec"]["install"]["spec"];
    let (collection, member) = (["create", "list", "watch"], ["get", "update", "patch", "delete"]);
    let all = [&collection[..], &member].concat();
    let mut cluster =
        vec![Rule::new(V1, &["clusterextensions/finalizers"], &["update"]).named(&deployment.request.release.name)];
    // OLM generates the names of these, so they cannot be listed.
    cluster.push(Rule::new("rbac.authorization.k8s.io", &["clusterroles", "clusterrolebindings"], &all));
    // Under AllNamespaces OLM lets the operator read namespaces.
    cluster.push(Rule::new("", &["namespaces"], &["get", "list", "watch"]));
    let mut own = Vec::new();
    if !deployment.model.bundle_webhooks.is_empty() {
        cluster.push(Rule::new(
            "admissionregistration.k8s.io",
            &["validatingwebhookconfigurations", "mutatingwebhookconfigurations"],
            &all,
        ));
        own.extend([
            Rule::new("", &["services"], &all),
            Rule::new("cert-manager.io", &["certificates", "issuers"], &all),
        ]);
    }
    let expected = deployment.expected_objects(&deployment.manifests[0]);
    let ids: BTreeSet<_> = deployment.manifests.iter().skip(1).chain(&expected).map(ObjectId::of).collect();
    for id in &ids {
        let plural = kinds::guess_plural(&id.kind);
        let rules = if kinds::is_cluster_scoped(id.group(), &id.kind) { &mut cluster } else { &mut own };
        for rule in [
            Rule::new(id.group(), &[&plural], &collection),
            Rule::new(id.group(), &[&plural], &member).named(id.name.as_str()),
        ] {
            rules.extend((!rules.contains(&rule)).then_some(rule));
        }
    }
    // One can grant only what one has.
    let rules_of = |holders: Vec<&Value>| {
        holders.into_iter().flat_map(|holder| holder["rules"].list().to_vec()).collect::<Vec<_>>()
    };
    let roles = |kind: &'static str| deployment.manifests.iter().filter(move |object| object.kind() == kind);
    let granted =
        install["permissions"].list().iter().chain(install["clusterPermissions"].list()).chain(roles("ClusterRole"));
    (
        [json!(cluster).list(), &rules_of(granted.collect())].concat(),
        [json!(own).list(), &rules_of(roles("Role").collect())].concat(),
    )
}

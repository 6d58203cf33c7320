//! A bundle beside what OLM makes when it installs it: names that both take, and what neither makes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    csv::Csv,
    json::Json,
    olm,
    pod::{Pod, Workload},
    pod_needs,
};

/// OLM puts its certificate in the volumes of these names, whatever they held.
const CERTIFICATE_VOLUMES: [&str; 2] = ["apiservice-cert", "webhook-cert"];
/// On a Service: OpenShift makes the Secret that it names.
const SERVING_SECRET: [&str; 2] =
    ["service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"];

pub struct Collision {
    /// Its index among the objects; `None` for the ClusterServiceVersion.
    pub object: Option<usize>,
    pub cause: String,
}

/// What a Deployment's pods need, and will not find.
pub struct Missing<'a> {
    /// Its index among the ClusterServiceVersion's.
    pub index: usize,
    pub deployment: &'a str,
    pub kind: &'static str,
    pub name: &'a str,
}

/// The kind and name of each object that OLM makes for a Deployment that serves webhooks or an API.
pub fn made_for_server(deployment: &str) -> [(&'static str, String); 5] {
    let service = olm::webhook_service(deployment);
    let secret = format!("{service}-cert");
    [
        ("ClusterRoleBinding", format!("{service}-system:auth-delegator")),
        ("Role", secret.clone()),
        ("RoleBinding", secret.clone()),
        ("Secret", secret),
        ("Service", service),
    ]
}

pub fn replaced_for_server(kind: &str, name: &str, deployment: &str) -> String {
    let loss = if kind == "Service" { ", which has only the webhooks' ports" } else { "" };
    format!("OLM replaces the {kind} {name} with its own for the Deployment {deployment}{loss}")
}

/// Why OLM cannot make the Service of such a Deployment.
pub fn fault_in_server_name(deployment: &str) -> Option<String> {
    let service = olm::webhook_service(deployment);
    if service.len() <= 63 && service.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    Some(format!(
        "OLM would give the Deployment {deployment} the Service {service}, and a Service's name starts with a letter \
         and has at most 63 characters"
    ))
}

/// The names of the Deployments that get a Service and a certificate.
pub fn servers(csv: Csv<'_>) -> BTreeSet<&str> {
    let of_apis = csv.api_services()["owned"].list().iter().map(|api| api["deploymentName"].text());
    let all = csv.webhooks().into_iter().map(|webhook| webhook.deployment()).chain(of_apis);
    all.filter(|name| !name.is_empty()).collect()
}

fn pods(csv: Csv<'_>) -> impl Iterator<Item = (&str, Pod<'_>)> {
    csv.deployments().into_iter().map(|entry| (entry.name().text(), Workload(entry.0).pod()))
}

pub fn collisions(csv: Csv, objects: &[&Value]) -> Vec<Collision> {
    let (servers, mut causes) = (servers(csv), BTreeMap::new());
    for deployment in &servers {
        for (kind, name) in made_for_server(deployment) {
            let cause = replaced_for_server(kind, &name, deployment);
            causes.insert((kind, name), cause);
        }
    }
    for crd in csv.owned_crds() {
        for suffix in ["admin", "edit", "view", "crdview"] {
            let name = format!("{}-{}-{suffix}", crd.name().text(), crd.version().text());
            let cause = format!("OLM replaces the ClusterRole {name} with its own for the CRD {}", crd.name().text());
            causes.insert(("ClusterRole", name), cause);
        }
    }
    let mut found = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        let cause = causes.get(&(object.kind(), object.name().to_owned()));
        found.extend(cause.map(|cause| Collision { object: Some(index), cause: cause.clone() }));
    }
    for (deployment, pod) in pods(csv).filter(|(name, _)| servers.contains(name)) {
        // A Secret or an empty folder of such a name is there for a certificate anyway.
        let holds_other = |volume: &&Value| volume["secret"].is_null() && volume["emptyDir"].is_null();
        let names = pod.0["volumes"].list().iter().filter(holds_other).map(|volume| volume["name"].text());
        for name in names.filter(|name| CERTIFICATE_VOLUMES.contains(name)) {
            let cause = format!("OLM replaces the volume {name} of the Deployment {deployment} with its certificate");
            found.push(Collision { object: None, cause });
        }
    }
    found
}

pub fn missing<'a>(csv: Csv<'a>, objects: &[&Value]) -> Vec<Missing<'a>> {
    let servers = servers(csv);
    let of_olm: Vec<_> = servers.iter().flat_map(|deployment| made_for_server(deployment)).collect();
    let mut made: BTreeSet<(&str, &str)> = of_olm.iter().map(|(kind, name)| (*kind, name.as_str())).collect();
    made.extend(csv.service_accounts().into_iter().map(|name| ("ServiceAccount", name)));
    for object in objects {
        made.insert((object.kind(), object.name()));
        made.extend(SERVING_SECRET.map(|key| ("Secret", object.annotation(key))));
    }
    let mut found = Vec::new();
    for (index, (deployment, pod)) in pods(csv).enumerate() {
        let replaced: &[&str] = if servers.contains(deployment) { &CERTIFICATE_VOLUMES } else { &[] };
        let absent = pod_needs::of(pod, replaced).into_iter().filter(|need| !made.contains(need));
        found.extend(absent.map(|(kind, name)| Missing { index, deployment, kind, name }));
    }
    found
}

//! The objects without which a pod does not start.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{json::Json, kinds, pod::Pod};

/// A kind and a name.
pub type Need<'a> = (&'static str, &'a str);

/// Each namespace gets these: the first from Kubernetes, and the second from OpenShift.
const GIVEN_CONFIG_MAPS: [&str; 2] = ["kube-root-ca.crt", "openshift-service-ca.crt"];

/// Unless the reference is optional.
fn need<'a>(kind: &'static str, reference: &'a Value, field: &str) -> Option<Need<'a>> {
    let name = reference[field].as_str().filter(|name| !name.is_empty() && reference["optional"] != true)?;
    Some((kind, name))
}

fn of_volume(volume: &Value) -> Vec<Option<Need<'_>>> {
    let mut needs = vec![
        need("Secret", &volume["secret"], "secretName"),
        need("ConfigMap", &volume["configMap"], "name"),
        need(kinds::CLAIM, &volume["persistentVolumeClaim"], "claimName"),
    ];
    for source in volume["projected"]["sources"].list() {
        needs.extend([need("Secret", &source["secret"], "name"), need("ConfigMap", &source["configMap"], "name")]);
    }
    needs
}

fn is_in_every_cluster((kind, name): &Need) -> bool {
    match *kind {
        "ServiceAccount" => *name == "default",
        "ConfigMap" => GIVEN_CONFIG_MAPS.contains(name),
        "PriorityClass" => name.starts_with("system-") || name.starts_with("openshift-"),
        _ => false,
    }
}

/// Without what every cluster has, and without the volumes of the names in `replaced`.
pub fn of<'a>(pod: Pod<'a>, replaced: &[&str]) -> BTreeSet<Need<'a>> {
    let containers = pod.all_containers();
    // The kubelet skips a volume that no container uses.
    let uses = containers.iter().flat_map(|one| ["volumeMounts", "volumeDevices"].map(|list| one.0[list].list()));
    let used: Vec<_> = uses.flatten().map(|mount| &mount["name"]).collect();
    let volumes =
        pod.volumes().into_iter().filter(|it| used.contains(&it.name()) && !replaced.contains(&it.name().text()));
    let mut needs: Vec<_> = volumes.flat_map(|volume| of_volume(volume.0)).collect();
    for source in pod.variables().map(|variable| variable.value_from()) {
        needs.push(need("Secret", &source["secretKeyRef"], "name"));
        needs.push(need("ConfigMap", &source["configMapKeyRef"], "name"));
    }
    for source in containers.iter().flat_map(|container| container.env_from()) {
        needs.push(need("Secret", &source.0["secretRef"], "name"));
        needs.push(need("ConfigMap", &source.0["configMapRef"], "name"));
    }
    needs.push(Some(("ServiceAccount", pod.service_account())));
    needs.push(pod.priority_class().map(|name| ("PriorityClass", name)));
    needs.into_iter().flatten().filter(|need| !is_in_every_cluster(need)).collect()
}

//! Deployments, DaemonSets and StatefulSets.

use serde_json::{Value, json};

use super::{
    release::{Release, component},
    webhooks,
};
use crate::{
    model::{Workload, placeholder, resources, resources::CONTAINER_LISTS},
    object::{
        digest,
        json::{Json, merge},
        kinds,
        pod::{self, Container, Pod},
    },
};

/// A container that runs the operator's image pulls it as the operator does.
fn inherit_pull_policy(release: &Release, workload: &Workload, pod: &mut Value) {
    let Some(policy) = release.model.workloads.first().and_then(|first| first.main_container()?.pull_policy()) else {
        return;
    };
    let as_written = release.model.workloads.iter().filter(|other| other.spec.name == workload.spec.name);
    let followers: Vec<_> = as_written
        .flat_map(|written| Pod(&written.spec.pod).all_containers())
        .filter(|one| {
            one.pull_policy().is_none() && one.image().and_then(placeholder::whole) == Some(placeholder::Part::Image)
        })
        .map(Container::name)
        .collect();
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list).iter_mut().filter(|one| followers.contains(&Container(one).name())) {
            container["imagePullPolicy"] = policy.into();
        }
    }
}

fn pod_of(release: &Release, workload: &Workload) -> Value {
    let watched = if release.watches_all { "" } else { placeholder::NAMESPACE };
    let mut pod = json!({"serviceAccountName": release.account(workload)});
    merge(&mut pod, &workload.pod_watching(json!({"value": watched})));
    inherit_pull_policy(release, workload, &mut pod);
    webhooks::mount_certificate(release, workload, &mut pod);
    resources::fill_limits(&mut pod);
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list).iter_mut().filter(|one| one["resources"].is_blank()) {
            container.take_key("resources");
        }
    }
    pod
}

/// The workload, and a StatefulSet's Service.
pub fn objects(release: &Release, workload: &Workload) -> Vec<Value> {
    let (spec, selector) = (&workload.spec, json!(release.selector(workload)));
    let (mut objects, mut body) = (Vec::new(), json!({}));
    if let Some(count) = workload.replicas() {
        body["replicas"] = count.into();
    }
    merge(&mut body, &spec.spec);
    if workload.needs_headless_service() {
        let name = release.name(&spec.name);
        let service =
            json!({"metadata": {"labels": component(&spec.name)}, "spec": {"clusterIP": "None", "selector": selector}});
        objects.push(release.object("v1", "Service", &name, service));
        body["serviceName"] = name.into();
    }
    let (field, strategy) = workload.strategy();
    merge(&mut body, &json!({field: strategy}).without_blanks());
    let (mut labels, mut pod_labels) = (component(&spec.name), json!(spec.pod_labels));
    merge(&mut labels, &json!(spec.labels));
    merge(&mut pod_labels, &selector);
    body["selector"] = json!({"matchLabels": selector});
    body["template"] = json!({
        "metadata": json!({"labels": pod_labels, "annotations": spec.pod_annotations}).without_blanks(),
        "spec": pod_of(release, workload),
    });
    let rest = json!({"metadata": {"labels": labels, "annotations": spec.annotations}, "spec": body});
    objects.push(release.object("apps/v1", &workload.kind(), &release.workload_name(workload), rest));
    objects
}

/// A pod reads its ConfigMaps and Secrets when it starts, so a version that changes one must replace the pod.
pub fn restart_on_change(release: &Release, objects: &mut [Value]) {
    let filled = |object: &Value| {
        let mut copy = object.clone();
        release.fill(&mut copy);
        copy
    };
    let configuration: Vec<_> =
        objects.iter().filter(|object| matches!(object.kind(), "ConfigMap" | "Secret")).map(filled).collect();
    for object in objects.iter_mut().filter(|object| kinds::WORKLOADS.contains(&object.kind())) {
        let workload = filled(object);
        let names = pod::names_in(pod::Workload(&workload).pod().0);
        let is_read =
            |one: &&Value| names.contains(one.name()) && kinds::namespace_of(one) == kinds::namespace_of(&workload);
        let read = configuration.iter().filter(is_read);
        let data: Value = read.flat_map(|one| ["data", "binaryData", "stringData"].map(|it| one[it].clone())).collect();
        if !data.is_blank() {
            let annotations = json!({"checksum/values": digest::sha256(data.to_string().as_bytes())});
            merge(object, &json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}));
        }
    }
}

//! A workload is accepted even if its pods never will be, so a pod of each template is tried by itself.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{findings::Findings, intent::Intent};
use crate::{
    cluster::{ApiError, Cluster, Refusal, concurrently},
    object::{
        common::Object,
        json,
        json::Json,
        kinds,
        kinds::{ObjectId, is_hook, key},
        pod::{Container, Pod, Resources, Workload},
        quantity,
        quota::Quota,
    },
};

/// By namespace and quota resource, in nano-units.
type Demand = BTreeMap<(String, String), i128>;

pub async fn check(intent: &Intent<'_>, cluster: &Cluster, findings: &mut Findings) {
    let is_tried = |object: &&Value| {
        let (id, template) = (ObjectId::of(object), kinds::pod_template(object));
        let is_unchanged = intent
            .previous_of(&id)
            .is_some_and(|old| kinds::pod_template(old) == template && replicas(old) >= replicas(object));
        template.is_some() && !intent.is_in_new_namespace(&id) && !kinds::is_test_hook(object) && !is_unchanged
    };
    let owners: Vec<_> = intent.objects.iter().filter(is_tried).collect();
    let admit = async |owner: &&Value| cluster.create(&pod_of(intent, cluster, owner).await, true).await;
    let mut demand = Demand::new();
    for (owner, reply) in owners.iter().zip(concurrently(owners.iter().map(&admit)).await) {
        let (id, old) = (ObjectId::of(owner), intent.previous_of(&ObjectId::of(owner)));
        let Some(namespace) = id.namespace() else { continue };
        match reply {
            Ok(_) if is_hook(owner) => {}
            Ok(admitted) => {
                let pod = Pod(Object(&admitted).spec());
                add_demand(&mut demand, namespace, pod, replicas(owner));
                if let Some(old) = old {
                    add_demand(&mut demand, namespace, Pod(&as_admitted(old, pod)), -replicas(old));
                }
            }
            Err(error) => report_refusal(owner, old.is_some(), &error, findings),
        }
    }
    check_quotas(cluster, &demand, findings).await;
}

/// The pod of `old` as it runs: what a LimitRange filled into `admitted` now, it filled in then.
fn as_admitted(old: &Value, admitted: Pod) -> Value {
    let mut earlier = Pod::of(old).map(|pod| pod.0.clone()).unwrap_or_default();
    for (container, admitted) in earlier.list_mut("containers").iter_mut().zip(admitted.containers()) {
        let mut resources = admitted.resources().0.clone();
        json::merge(&mut resources, Container(container).resources().0);
        container["resources"] = resources;
    }
    earlier
}

fn report_refusal(owner: &Value, exists: bool, error: &ApiError, findings: &mut Findings) {
    let id = ObjectId::of(owner);
    let replaces_in_place = exists && (id.kind != "Deployment" || Workload(owner).strategy() == Some("Recreate"));
    match error.refusal {
        Refusal::Rbac => findings.warn("you may not create pods, so admission was not asked about them"),
        Refusal::OverQuota if replaces_in_place => {}
        Refusal::OverQuota if owner.annotation(key::HOOK).ends_with("-delete") => {
            findings.warn(format!("{id}: there is no room for its pod in the quota"))
        }
        // The wait will tell.
        Refusal::NamespaceNotReady => {}
        _ => findings.error(format!("{id}: its pods would be rejected: {}", without_pod_name(&error.message))),
    }
}

/// The server begins with `pods "NAME" is forbidden: `, and the name is one that we made up.
fn without_pod_name(message: &str) -> &str {
    let Some((_, rest)) = message.split_once("\" is ") else { return message };
    rest.split_once(": ").map_or(rest, |(_, cause)| cause)
}

fn replicas(owner: &Value) -> i128 {
    Workload(owner).replicas().unwrap_or(1).into()
}

/// The pod, without what it needs from objects that the release has yet to create.
async fn pod_of(intent: &Intent<'_>, cluster: &Cluster, owner: &Value) -> Value {
    let template = Object(kinds::pod_template(owner).unwrap_or(&Value::Null));
    let (namespace, pod) = (Object(owner).namespace(), Pod(template.spec()));
    let metadata = json!({
        "generateName": "dunnage-preflight-",
        "namespace": namespace,
        "labels": template.labels(),
        "annotations": template.annotations(),
    });
    let class = |api_version, kind, name: Option<&str>| Some(ObjectId::new(api_version, kind, None, name?));
    let needs = [
        ("serviceAccountName", Some(ObjectId::new("v1", "ServiceAccount", namespace, pod.service_account()))),
        ("priorityClassName", class("scheduling.k8s.io/v1", "PriorityClass", pod.priority_class())),
        ("runtimeClassName", class("node.k8s.io/v1", "RuntimeClass", pod.runtime_class())),
    ];
    let mut spec = if pod.0.is_object() { pod.0.clone() } else { json!({}) };
    spec.take_key("serviceAccount");
    for (field, needed) in needs {
        let Some(needed) = needed else { continue };
        let is_needed = |object: &Value| object.name() == needed.name && ObjectId::of(object).key() == needed.key();
        if intent.objects.iter().any(is_needed) && !cluster.get(&needed).await.is_ok_and(|live| live.is_some()) {
            spec.take_key(field);
        }
    }
    for Object(claim) in Workload(owner).volume_claim_templates() {
        spec.push_to("volumes", json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": claim.name()}}));
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata.without_blanks(), "spec": spec})
}

fn add_demand(demand: &mut Demand, namespace: &str, pod: Pod, count: i128) {
    let mut add = |resource: String, amount: i128| {
        *demand.entry((namespace.to_owned(), resource)).or_default() += amount.saturating_mul(count)
    };
    for resource in ["pods", "count/pods"] {
        add(resource.into(), 1_000_000_000);
    }
    for (name, amount) in peak(pod, Resources::requests) {
        add(format!("requests.{name}"), amount);
        add(name.into(), amount);
    }
    for (name, amount) in peak(pod, Resources::limits) {
        add(format!("limits.{name}"), amount);
    }
}

/// The most of each resource that a pod has at a time. Init containers run one by one, before the others; sidecars
/// among them run throughout.
fn peak<'a>(pod: Pod<'a>, side: fn(Resources<'a>) -> &'a Value) -> BTreeMap<&'a str, i128> {
    let amounts = |container: Container<'a>| {
        side(container.resources())
            .entries()
            .map(|(name, amount)| (name.as_str(), quantity::parse(amount).unwrap_or(0)))
    };
    let (sidecars, starters): (Vec<_>, Vec<_>) =
        pod.init_containers().into_iter().partition(|container| container.restart_policy() == Some("Always"));
    let mut peak = BTreeMap::new();
    for (name, amount) in sidecars.into_iter().chain(pod.containers()).flat_map(amounts) {
        *peak.entry(name).or_default() += amount;
    }
    for (name, amount) in starters.into_iter().flat_map(amounts) {
        let most = peak.entry(name).or_default();
        *most = amount.max(*most);
    }
    peak
}

async fn check_quotas(cluster: &Cluster, demand: &Demand, findings: &mut Findings) {
    for namespace in demand.keys().map(|(namespace, _)| namespace).collect::<BTreeSet<_>>() {
        let quotas = cluster.list("", "ResourceQuota", Some(namespace), None).await.unwrap_or_else(|error| {
            findings.warn(format!("the quotas of {namespace} could not be checked: {error}"));
            Vec::new()
        });
        for quota in quotas.iter().map(Quota).filter(|quota| quota.counts_every_pod()) {
            for (resource, free) in quota.free() {
                let needed = demand.get(&(namespace.clone(), resource.to_owned())).copied().unwrap_or(0);
                if needed > free {
                    let (id, needed, free) = (ObjectId::of(quota.0), quantity::show(needed), quantity::show(free));
                    findings.error(format!(
                        "{id}: all replicas together need {needed} of {resource}, and {free} is free. Raise the quota, \
                         or ask for less"
                    ));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sidecars_add_up_and_other_init_containers_do_not() {
        let asking = |cpu: u64, memory: u64| json!({"resources": {"requests": {"cpu": cpu, "memory": memory}}});
        let mut sidecar = asking(1, 1);
        sidecar["restartPolicy"] = json!("Always");
        let pod = json!({"initContainers": [sidecar, asking(2, 9), asking(2, 7)], "containers": [asking(3, 3)]});
        let expected = BTreeMap::from([("cpu", 4_000_000_000), ("memory", 9_000_000_000)]);
        assert_eq!(peak(Pod(&pod), Resources::requests), expected);
    }
}

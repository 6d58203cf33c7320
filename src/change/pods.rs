//! A workload is accepted even if its pods never will be, so a pod of each template is tried by itself.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{findings::Findings, intent::Intent};
use crate::{
    cluster::{Cluster, Refusal, concurrently},
    object::{
        json,
        json::Json,
        kinds,
        kinds::{ObjectId, is_hook, key},
        quantity,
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
        template.is_some()
            && !intent.is_in_new_namespace(&id)
            && !object.annotation(key::HOOK).starts_with("test")
            && !is_unchanged
    };
    let owners: Vec<_> = intent.objects.iter().filter(is_tried).collect();
    let admit = async |owner: &&Value| cluster.create(&pod_of(intent, cluster, owner).await, true).await;
    let mut demand = Demand::new();
    for (owner, reply) in owners.iter().zip(concurrently(owners.iter().map(&admit)).await) {
        let (id, old) = (ObjectId::of(owner), intent.previous_of(&ObjectId::of(owner)));
        let Some(namespace) = id.namespace() else { continue };
        let replaces_in_place =
            old.is_some() && (owner.kind() != "Deployment" || owner["spec"]["strategy"]["type"] == "Recreate");
        match reply {
            Ok(_) if is_hook(owner) => {}
            Ok(pod) => {
                add_demand(&mut demand, namespace, &pod["spec"], replicas(owner));
                let mut earlier =
                    old.and_then(kinds::pod_template).map_or(Value::Null, |template| template["spec"].clone());
                // What a LimitRange filled in now, it filled in then.
                for (container, admitted) in
                    earlier.list_mut("containers").iter_mut().zip(pod["spec"]["containers"].list())
                {
                    let mut resources = admitted["resources"].clone();
                    json::merge(&mut resources, &container["resources"]);
                    container["resources"] = resources;
                }
                add_demand(&mut demand, namespace, &earlier, -old.map_or(0, replicas));
            }
            Err(error) if error.refusal == Refusal::Rbac => {
                findings.warn("you may not create pods, so admission was not asked about them")
            }
            Err(error) if error.refusal == Refusal::OverQuota && replaces_in_place => {}
            Err(error) if error.refusal == Refusal::OverQuota && owner.annotation(key::HOOK).ends_with("-delete") => {
                findings.warn(format!("{id}: there is no room for its pod in the quota"))
            }
            // The wait will tell.
            Err(error) if error.refusal == Refusal::NamespaceNotReady => {}
            Err(error) => findings.error(format!(
                "{id}: its pods would be rejected: {}",
                error.message.split_once("\" is ").map_or(error.message.as_str(), |(_, cause)| cause
                    .split_once(": ")
                    .map_or(cause, |(_, cause)| cause))
            )),
        }
    }
    check_quotas(cluster, &demand, findings).await;
}

fn replicas(owner: &Value) -> i128 {
    owner["spec"]["replicas"].as_i64().unwrap_or(1).into()
}

/// The pod, without what it needs from objects that the release has yet to create.
async fn pod_of(intent: &Intent<'_>, cluster: &Cluster, owner: &Value) -> Value {
    let template = kinds::pod_template(owner).cloned().unwrap_or_default();
    let namespace = owner["metadata"]["namespace"].text();
    let metadata = json!({
        "generateName": "dunnage-preflight-",
        "namespace": namespace,
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
    });
    let mut spec = if template["spec"].is_object() { template["spec"].clone() } else { json!({}) };
    let needs = [
        ("serviceAccountName", ObjectId::core("ServiceAccount", namespace, kinds::service_account_of(&spec))),
        (
            "priorityClassName",
            ObjectId::new("scheduling.k8s.io/v1", "PriorityClass", None, spec["priorityClassName"].text()),
        ),
        ("runtimeClassName", ObjectId::new("node.k8s.io/v1", "RuntimeClass", None, spec["runtimeClassName"].text())),
    ];
    spec.take_key("serviceAccount");
    for (field, needed) in needs {
        let is_shipped = intent
            .objects
            .iter()
            .any(|object| object.name() == needed.name && ObjectId::of(object).key() == needed.key());
        if is_shipped && !cluster.get(&needed).await.is_ok_and(|live| live.is_some()) {
            spec.take_key(field);
        }
    }
    for claim in owner["spec"]["volumeClaimTemplates"].list() {
        spec.push_to("volumes", json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": claim.name()}}));
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata.without_blanks(), "spec": spec})
}

fn add_demand(demand: &mut Demand, namespace: &str, pod: &Value, count: i128) {
    let mut add = |resource: String, amount: i128| {
        *demand.entry((namespace.to_owned(), resource)).or_default() += amount.saturating_mul(count)
    };
    for resource in ["pods", "count/pods"] {
        add(resource.into(), 1_000_000_000);
    }
    for side in ["requests", "limits"] {
        // Init containers run one at a time, before the others; sidecars among them run throughout.
        let mut amounts = BTreeMap::<_, (i128, i128)>::new();
        for list in ["initContainers", "containers"] {
            for container in pod[list].list() {
                for (name, amount) in container["resources"][side].entries() {
                    let ((running, starting), amount) =
                        (amounts.entry(name).or_default(), quantity::parse(amount).unwrap_or(0));
                    if list == "containers" || container["restartPolicy"] == "Always" {
                        *running += amount
                    } else {
                        *starting = amount.max(*starting)
                    }
                }
            }
        }
        for (name, (running, starting)) in amounts {
            add(format!("{side}.{name}"), running.max(starting));
            if side == "requests" {
                add(name.clone(), running.max(starting));
            }
        }
    }
}

async fn check_quotas(cluster: &Cluster, demand: &Demand, findings: &mut Findings) {
    for namespace in demand.keys().map(|(namespace, _)| namespace).collect::<std::collections::BTreeSet<_>>() {
        let quotas = cluster.list("", "ResourceQuota", Some(namespace), None).await.unwrap_or_else(|error| {
            findings.warn(format!("the quotas of {namespace} could not be checked: {error}"));
            Vec::new()
        });
        for quota in quotas
            .iter()
            .filter(|quota| quota["spec"]["scopes"].is_blank() && quota["spec"]["scopeSelector"].is_blank())
        {
            for (resource, hard) in quota["spec"]["hard"].entries() {
                let free = quantity::parse(hard).unwrap_or(i128::MAX)
                    - quantity::parse(&quota["status"]["used"][resource]).unwrap_or(0);
                if let Some(needed) =
                    demand.get(&(namespace.clone(), resource.clone())).filter(|needed| **needed > free.max(0))
                {
                    let (needed, free) = (quantity::show(*needed), quantity::show(free.max(0)));
                    findings.error(format!("{}: all replicas together need {needed} of {resource}, and {free} is free. Raise the quota, or ask for less", ObjectId::of(quota)));
                }
            }
        }
    }
}

//! A saved object as a client can create it again.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    gitops::patches,
    object::{
        json::{Json, unescape_step},
        kinds,
        kinds::ObjectId,
        olm,
    },
};

const SERVERS_OWN: [&str; 9] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    // Its controller adds them again, and without one they would hold the object for good.
    "finalizers",
];

/// Its references to the owners that exist, which `uids` maps to their UIDs now. Any other would have it collected.
pub fn owners(saved: &Value, uids: &HashMap<String, String>) -> Value {
    let renewed = |owner: &Value| {
        let mut owner = owner.clone();
        owner["uid"] = json!(uids.get(owner["uid"].text())?);
        Some(owner)
    };
    saved["metadata"]["ownerReferences"].list().iter().filter_map(renewed).collect()
}

pub fn object(saved: &Value, uids: &HashMap<String, String>) -> Value {
    let mut object = saved.clone();
    let status = object.take_key("status");
    let metadata = &mut object["metadata"];
    SERVERS_OWN.iter().for_each(|field| drop(metadata.take_key(field)));
    metadata["ownerReferences"] = owners(saved, uids);
    for pointer in assigned_fields(&object) {
        let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        object.pointer_mut(parent).map(|parent| parent.take_key(&unescape_step(key)));
    }
    if ObjectId::of(&object).is(olm::GROUP, "Subscription") && status["installedCSV"].is_string() {
        object["spec"]["startingCSV"] = status["installedCSV"].clone();
    }
    // A GitOps controller may have been saved as the uninstall had paused it.
    if let Some(resumption) = patches::resume(saved) {
        remove_nulled(&mut object, &resumption);
    }
    object
}

fn remove_nulled(object: &mut Value, patch: &Value) {
    for (key, inner) in patch.entries() {
        match object.get_mut(key) {
            Some(part) if !inner.is_null() => remove_nulled(part, inner),
            _ => drop(object.take_key(key)),
        }
    }
}

/// What Kubernetes gave the old object, and would refuse or misread on the new one.
fn assigned_fields(object: &Value) -> &'static [&'static str] {
    let id = ObjectId::of(object);
    match (id.group(), id.kind.as_str()) {
        ("", "Service") if object["spec"]["clusterIP"] != "None" => &["/spec/clusterIP", "/spec/clusterIPs"],
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => {
            &["/data", "/metadata/annotations/kubernetes.io~1service-account.uid"]
        }
        // A marker may have been saved as its release was leaving.
        ("", "ConfigMap") => &["/metadata/annotations/dunnage.dev~1state"],
        ("argoproj.io", "Application") => &["/operation"],
        ("", "Pod") => &["/spec/nodeName"],
        ("", "PersistentVolume") => &["/spec/claimRef/uid", "/spec/claimRef/resourceVersion"],
        ("", kinds::CLAIM) => &[
            "/metadata/annotations/pv.kubernetes.io~1bind-completed",
            "/metadata/annotations/pv.kubernetes.io~1bound-by-controller",
            "/metadata/annotations/volume.kubernetes.io~1selected-node",
        ],
        ("batch", "Job") if object["spec"]["manualSelector"] != true => &[
            "/spec/selector",
            "/metadata/labels/controller-uid",
            "/metadata/labels/batch.kubernetes.io~1controller-uid",
            "/spec/template/metadata/labels/controller-uid",
            "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
        ],
        _ => &[],
    }
}

/// Whether it is a Job or a Pod that had ended, and would do its work a second time.
pub fn had_ended(saved: &Value) -> bool {
    let (id, status) = (ObjectId::of(saved), &saved["status"]);
    let is_end = |condition: &Value| ["Complete", "Failed"].contains(&condition["type"].text());
    (id.is("batch", "Job") && status["conditions"].list().iter().any(is_end))
        || (id.is("", "Pod") && ["Succeeded", "Failed"].contains(&status["phase"].text()))
}

/// The patch that gives its fields back to those who wrote them. Without it, Helm's next apply would conflict with ours.
pub fn field_managers(saved: &Value, created: &Value) -> Option<Value> {
    let mut entries = saved["metadata"]["managedFields"].list().to_vec();
    entries.retain(|entry| entry["subresource"] != "status");
    entries.iter_mut().for_each(|entry| entry["time"] = created["metadata"]["creationTimestamp"].clone());
    (!entries.is_empty()).then(|| json!({"metadata": {"uid": created.uid(), "managedFields": entries}}))
}

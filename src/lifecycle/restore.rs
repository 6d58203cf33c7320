//! The way back from a backup.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::Value;

use super::{
    Session,
    backup::{Contents, Origin},
    revert, wait,
};
use crate::{
    cluster::{Cluster, Kind, concurrently},
    object::{
        json::{Json, strip_server_fields},
        kinds,
        kinds::ObjectId,
    },
};

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub id: ObjectId,
    /// `restored`, `exists` or `failed`.
    pub outcome: &'static str,
    pub reason: String,
}

impl Restored {
    pub(super) fn new(id: ObjectId, what: &str) -> Self {
        Self { id, outcome: "restored", reason: what.into() }
    }

    pub(super) fn exists(id: ObjectId) -> Self {
        Self { id, outcome: "exists", reason: "left as it is".into() }
    }

    pub(super) fn failed(id: ObjectId, reason: String) -> Self {
        Self { id, outcome: "failed", reason }
    }
}

/// What the user must agree to before this backup is restored here, if anything.
pub async fn doubts(cluster: &Cluster, backup: &Contents) -> Vec<String> {
    let mut doubts = Vec::new();
    match &backup.cluster {
        Some(origin) if origin.is_same(&Origin::of(cluster).await) => {}
        Some(origin) => doubts.push(format!("The backup is from another cluster, at {}.", origin.server)),
        None => doubts.push("The backup does not say which cluster it is from.".into()),
    }
    if !backup.replaced_by.is_empty() {
        let names = super::some_of(backup.crds.iter().map(Json::name));
        doubts.push(format!("This takes {names} back to an earlier schema. What that drops is saved first."));
    }
    doubts
}

pub async fn restore(session: &Session, backup: &Contents, dry_run: bool) -> Result<Vec<Restored>> {
    session.name_the_cluster();
    if backup.replaced_by.is_empty() {
        return create_missing(session, backup, dry_run).await;
    }
    revert::revert(session, backup, dry_run).await
}

/// Creates what the file holds and the cluster lacks. Nothing that exists is changed.
async fn create_missing(session: &Session, backup: &Contents, dry_run: bool) -> Result<Vec<Restored>> {
    let cluster = &session.cluster;
    let namespaces = backup.items.iter().filter_map(|item| item["metadata"]["namespace"].as_str());
    for namespace in namespaces.collect::<BTreeSet<_>>() {
        ensure!(
            !matches!(cluster.get(&ObjectId::new("v1", "Namespace", "", namespace)).await, Ok(None)),
            "nothing was restored, because the namespace {namespace} does not exist: create it, and install the operator"
        );
    }
    let mut results = Vec::new();
    let mut missing = Vec::new();
    for crd in &backup.crds {
        if cluster.kind(crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text()).is_none() {
            results.push(create(cluster, crd, dry_run).await.0);
            missing.push(crd);
            if !dry_run {
                wait::until_ready(session, &[ObjectId::of(crd)]).await?;
                cluster.learn(Kind::of_crd(crd));
            }
        }
    }
    let mut pending: Vec<_> = backup.items.iter().filter(|item| item["metadata"].is_object()).collect();
    let mut new_uids = HashMap::new();
    while !pending.is_empty() {
        let uncreated: HashSet<_> = pending.iter().map(|item| item["metadata"]["uid"].text()).collect();
        let waits = |item: &&Value| {
            item["metadata"]["ownerReferences"].list().iter().any(|owner| uncreated.contains(owner["uid"].text()))
        };
        let (later, now): (Vec<_>, Vec<_>) = pending.into_iter().partition(waits);
        // Owners in a cycle wait for each other.
        let (later, now) = if now.is_empty() { (now, later) } else { (later, now) };
        let restore = async |item: &&Value| match dry_run && missing.iter().any(|crd| kinds::defines(crd, item)) {
            true => (Restored::new(ObjectId::of(item), ""), None),
            false => create(cluster, &fresh(item, &new_uids), dry_run).await,
        };
        for (item, (result, uid)) in now.iter().zip(concurrently(now.iter().map(&restore)).await) {
            new_uids.extend(uid.map(|uid| (item["metadata"]["uid"].text(), uid)));
            results.push(result);
        }
        pending = later;
    }
    Ok(results)
}

/// As a client would create it. A reference to an owner that is gone would have it collected at once.
fn fresh(item: &Value, new_uids: &HashMap<&str, Value>) -> Value {
    let mut object = item.clone();
    strip_server_fields(&mut object);
    let metadata = &mut object["metadata"];
    for field in ["finalizers", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        metadata.take_key(field);
    }
    for mut owner in metadata.take_key("ownerReferences").list().to_vec() {
        if let Some(uid) = new_uids.get(owner["uid"].text()) {
            owner["uid"] = uid.clone();
            metadata.push_to("ownerReferences", owner);
        }
    }
    object
}

async fn create(cluster: &Cluster, object: &Value, dry_run: bool) -> (Restored, Option<Value>) {
    let id = ObjectId::of(object);
    let (result, live) = match cluster.create(object, dry_run).await {
        Ok(created) => (Restored::new(id, ""), Some(created)),
        Err(error) if error.code == 409 => (Restored::exists(id.clone()), cluster.get(&id).await.ok().flatten()),
        Err(error) => (Restored::failed(id, error.message), None),
    };
    (result, live.map(|live| live["metadata"]["uid"].clone()))
}

//! The way back from a backup.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{backup, restored::Restored, revert};
use crate::{
    change::wait,
    cluster::{Cluster, Session, concurrently},
    object::{
        api_kind::Kind,
        json::{Json, strip_server_fields},
        kinds,
        kinds::{ObjectId, some_of},
        meta::Meta,
    },
    stored::backup::StoredBackup,
};

/// What the user must agree to before this backup is restored here, if anything.
pub async fn doubts(cluster: &Cluster, backup: &StoredBackup) -> Vec<String> {
    let mut doubts = Vec::new();
    match &backup.cluster {
        Some(origin) if origin.is_same(&backup::origin(cluster).await) => {}
        Some(origin) => doubts.push(format!("The backup is from another cluster, at {}.", origin.server)),
        None => doubts.push("The backup does not say which cluster it is from.".into()),
    }
    if !backup.replaced_by.is_empty() {
        let names = some_of(backup.crds.iter().map(Json::name));
        doubts.push(format!("This takes {names} back to an earlier schema. What that drops is saved first."));
    }
    doubts
}

pub async fn restore(session: &Session, backup: &StoredBackup, dry_run: bool) -> Result<Vec<Restored>> {
    session.name_the_cluster();
    if backup.replaced_by.is_empty() {
        return create_missing(session, backup, dry_run).await;
    }
    revert::revert(session, backup, dry_run).await
}

/// Creates what the file holds and the cluster lacks. Nothing that exists is changed.
async fn create_missing(session: &Session, backup: &StoredBackup, dry_run: bool) -> Result<Vec<Restored>> {
    let cluster = &session.cluster;
    let namespaces = backup.items.iter().filter_map(kinds::namespace_of);
    for namespace in namespaces.collect::<BTreeSet<_>>() {
        ensure!(
            !matches!(cluster.get(&ObjectId::of_namespace(namespace)).await, Ok(None)),
            "nothing was restored, because the namespace {namespace} does not exist: create it, and install the operator"
        );
    }
    let mut results = Vec::new();
    let mut missing = Vec::new();
    for crd in &backup.crds {
        let kind = Kind::of_crd(crd);
        if cluster.kind(&kind.group, &kind.name).is_none() {
            results.push(create(cluster, crd, dry_run).await.0);
            missing.push(crd);
            if !dry_run {
                wait::until_ready(session, &[ObjectId::of(crd)]).await?;
                cluster.learn(kind);
            }
        }
    }
    let mut pending: Vec<_> = backup.items.iter().filter(|item| item["metadata"].is_object()).collect();
    let mut new_uids = HashMap::new();
    while !pending.is_empty() {
        let uncreated: HashSet<_> = pending.iter().map(|item| item.uid()).collect();
        let waits = |item: &&Value| Meta::of(item).owners.iter().any(|owner| uncreated.contains(owner.uid.as_str()));
        let (later, now): (Vec<_>, Vec<_>) = pending.into_iter().partition(waits);
        // Owners in a cycle wait for each other.
        let (later, now) = if now.is_empty() { (now, later) } else { (later, now) };
        let restore = async |item: &&Value| match dry_run && missing.iter().any(|crd| kinds::defines(crd, item)) {
            true => (Restored::new(ObjectId::of(item), ""), None),
            false => create(cluster, &fresh(item, &new_uids), dry_run).await,
        };
        for (item, (result, uid)) in now.iter().zip(concurrently(now.iter().map(&restore)).await) {
            new_uids.extend(uid.map(|uid| (item.uid(), uid)));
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
        Err(error) if error.code == 409 => match cluster.get(&id).await {
            Ok(live) => (Restored::exists(id), live),
            Err(error) => (Restored::failed(id, error.message), None),
        },
        Err(error) => (Restored::failed(id, error.message), None),
    };
    (result, live.map(|live| live["metadata"]["uid"].clone()))
}

//! The way back from a backup.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::backup::KIND;
use crate::{
    cluster::{Cluster, Kind, concurrently},
    data::{
        json::{Json, strip_server_fields},
        kinds::{self, ObjectId},
        yaml,
    },
    lifecycle::Session,
    spec::API_VERSION,
};

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub id: ObjectId,
    /// `restored`, `exists` or `failed`.
    pub outcome: &'static str,
    pub reason: String,
}

/// Creates what the file holds and the cluster lacks. Nothing that exists is changed.
pub async fn restore(session: &Session, path: &Path, dry_run: bool) -> Result<Vec<Restored>> {
    session.name_the_cluster();
    let (cluster, name) = (&session.cluster, path.display().to_string());
    let file = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let backup = match serde_json::from_slice::<Value>(&file) {
        Ok(backup) => backup,
        // Someone may have edited it as YAML.
        Err(_) => yaml::parse(&yaml::read_text(path)?, &name)?.pop().unwrap_or_default(),
    };
    ensure!(backup.kind() == KIND, "{name} is not a backup of `dunnage uninstall`");
    if backup["apiVersion"] != API_VERSION {
        bail!("{name} has the format {}, and this dunnage reads {API_VERSION}: upgrade dunnage", backup["apiVersion"]);
    }
    let namespaces = backup["items"].list().iter().filter_map(|item| item["metadata"]["namespace"].as_str());
    for namespace in namespaces.collect::<BTreeSet<_>>() {
        ensure!(
            !matches!(cluster.get(&ObjectId::new("v1", "Namespace", "", namespace)).await, Ok(None)),
            "nothing was restored, because the namespace {namespace} does not exist: create it, and install the operator"
        );
    }
    let mut results = Vec::new();
    let mut missing = Vec::new();
    for crd in backup["crds"].list() {
        if cluster.kind(crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text()).is_none() {
            results.push(create(cluster, crd, dry_run).await.0);
            missing.push(crd);
            if !dry_run {
                crate::lifecycle::wait::until_ready(session, &[ObjectId::of(crd)]).await?;
                cluster.learn(Kind::of_crd(crd));
            }
        }
    }
    let mut pending: Vec<_> = backup["items"].list().iter().filter(|item| item["metadata"].is_object()).collect();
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
            true => (Restored { id: ObjectId::of(item), outcome: "restored", reason: String::new() }, None),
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
    let (outcome, reason, live) = match cluster.create(object, dry_run).await {
        Ok(created) => ("restored", String::new(), Some(created)),
        Err(error) if error.code == 409 => {
            ("exists", "left as it is".to_owned(), cluster.get(&id).await.ok().flatten())
        }
        Err(error) => ("failed", error.message, None),
    };
    (Restored { id, outcome, reason }, live.map(|live| live["metadata"]["uid"].clone()))
}

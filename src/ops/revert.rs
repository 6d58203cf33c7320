//! The way back from a change to a CRD that drops or rejects data.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{backup::Backup, restored::Restored};
use crate::{
    change::{crds, crds::CrdChange},
    check::resource::Validator,
    cluster::{ApiError, Cluster, ProgressDeadline, Reply, Session, concurrently},
    object::{
        api_kind::Kind,
        crd::Crd,
        json::{Json, strip_server_fields, unescape_step},
        kinds,
        kinds::ObjectId,
        release::ReleaseId,
    },
    stored::backup::StoredBackup,
};

/// An API server goes on pruning by the earlier schema for a moment.
const SCHEMA_LAG: Duration = Duration::from_secs(10);

/// Saves the CRDs that these changes could harm, with all their resources.
pub async fn save<'a>(
    session: &Session,
    release: &ReleaseId,
    changes: impl Iterator<Item = &'a CrdChange>,
) -> Result<Option<Backup>> {
    let mut backup = Backup::new(release, None);
    for change in changes.filter(|change| change.is_breaking() || change.migrates()) {
        let Some(live) = &change.live else { continue };
        let kind = Kind::of_crd(live);
        session.cluster.learn(kind.clone());
        let mut resources = session.cluster.list(&kind.group, &kind.name, None, None).await.with_context(|| {
            format!("nothing was changed, because the resources of the {} cannot be saved", change.id())
        })?;
        for resource in &mut resources {
            resource["metadata"].take_key("managedFields");
        }
        backup.contents.items.extend(resources);
        let mut old = live.clone();
        strip_server_fields(&mut old);
        backup.contents.crds.push(old);
        backup.contents.replaced_by.push(change.new.clone());
    }
    if backup.contents.crds.is_empty() {
        return Ok(None);
    }
    backup.write(session).await.context("nothing was changed, because the backup failed")?;
    Ok(Some(backup))
}

/// The last line of a failure's message, where the change stays in place.
pub fn advice(backup: Option<&Backup>) -> Option<String> {
    let path = backup?.path.as_ref()?.display();
    Some(format!("To put the old schemas and their fields back, run `dunnage restore {path}`."))
}

/// Puts the saved CRDs back, and the fields that their successors dropped. What that drops in turn is saved first.
pub async fn revert(session: &Session, backup: &StoredBackup, dry_run: bool) -> Result<Vec<Restored>> {
    let cluster = &session.cluster;
    let mut changes = Vec::new();
    let mut results = Vec::new();
    for old in &backup.crds {
        let live = cluster.get(&ObjectId::of(old)).await?;
        if live.as_ref().is_some_and(|live| live["spec"] == old["spec"]) {
            results.push(Restored::exists(ObjectId::of(old)));
            continue;
        }
        results.push(Restored::new(ObjectId::of(old), "its earlier schema"));
        changes.push(CrdChange { new: old.clone(), live });
    }
    if !dry_run {
        save(session, &backup.release(), changes.iter()).await?;
        crds::apply(session, &changes).await?;
    }
    for successor in &backup.replaced_by {
        let mut validators = HashMap::new();
        let mut cut = Vec::new();
        for item in backup.items.iter().filter(|item| kinds::defines(successor, item)) {
            let (served, stored) = validators
                .entry(item["apiVersion"].text())
                .or_insert_with(|| (Validator::for_object(successor, item), Validator::for_storage(successor)));
            let pointers: BTreeSet<_> = served.dropped(item).into_iter().chain(stored.dropped(item)).collect();
            if !pointers.is_empty() {
                cut.push((item, losses(item, pointers, &backup.crds, &changes)));
            }
        }
        let replies = concurrently(cut.iter().map(|(item, losses)| refill(cluster, item, losses, dry_run))).await;
        results.extend(cut.iter().zip(replies).map(|((item, _), reply)| match reply {
            Ok(true) => Restored::new(ObjectId::of(item), "the fields that it had lost"),
            Ok(false) => Restored::exists(ObjectId::of(item)),
            Err(error) => Restored::failed(ObjectId::of(item), error.message),
        }));
    }
    Ok(results)
}

/// A field that a CRD's successor dropped.
struct Loss {
    pointer: String,
    /// The CRD dropped it until a moment ago, so what it holds now is nobody's choice.
    is_certain: bool,
    /// What the API server gives in its place.
    default: Option<Value>,
}

fn losses(saved: &Value, pointers: BTreeSet<String>, crds: &[Value], changes: &[CrdChange]) -> Vec<Loss> {
    let mut replaced = changes.iter().filter_map(|change| change.live.as_ref());
    let replaced = replaced.find(|crd| kinds::defines(crd, saved));
    let dropped = replaced.map(|crd| Validator::for_object(crd, saved).dropped(saved)).unwrap_or_default();
    let crd = crds.iter().find(|crd| kinds::defines(crd, saved));
    let loss = |pointer: String| Loss {
        is_certain: dropped.contains(&pointer),
        default: crd.and_then(|crd| default_at(crd, saved, &pointer)),
        pointer,
    };
    pointers.into_iter().map(loss).collect()
}

fn default_at(crd: &Value, resource: &Value, pointer: &str) -> Option<Value> {
    let version = Crd(crd).version(resource["apiVersion"].text().rsplit('/').next()?)?;
    let mut schema = version.schema().0;
    for step in pointer.split('/').skip(1) {
        schema = schema["properties"]
            .get(unescape_step(step))
            .or(schema.get("items"))
            .or(schema.get("additionalProperties"))?;
    }
    schema.get("default").cloned()
}

/// Gives the live resource those of the saved one's fields that it lacks. Says whether it lacked any.
async fn refill(cluster: &Cluster, saved: &Value, losses: &[Loss], dry_run: bool) -> Reply<bool> {
    let (id, mut deadline, mut has_written) = (ObjectId::of(saved), ProgressDeadline::new(SCHEMA_LAG), false);
    loop {
        let live = cluster.get(&id).await?.filter(|live| live.uid() == saved.uid());
        let mut live = live.ok_or_else(|| ApiError::new(404, "it has been deleted since"))?;
        let filled: Vec<_> = losses.iter().filter(|loss| fill(&mut live, saved, loss)).collect();
        if filled.is_empty() || dry_run {
            return Ok(has_written || !filled.is_empty());
        }
        let mut reply = cluster.replace(&live).await;
        if reply.is_ok() && filled.iter().any(|loss| loss.pointer.starts_with("/status")) {
            reply = cluster.patch_at(&id, "/status", &json!({"status": live["status"]})).await;
        }
        has_written = true;
        if !deadline.wait(1).await {
            return Err(reply.err().unwrap_or(ApiError::new(422, "the API server still drops its fields")));
        }
    }
}

/// Copies one field, if `live` has its parent, and no value for it that someone may have chosen since.
fn fill(live: &mut Value, saved: &Value, loss: &Loss) -> bool {
    let Some(((parent, key), value)) = loss.pointer.rsplit_once('/').zip(saved.pointer(&loss.pointer)) else {
        return false;
    };
    let Some(fields) = live.pointer_mut(parent).and_then(Value::as_object_mut) else { return false };
    let is_lost = |now: &Value| now != value && (loss.is_certain || Some(now) == loss.default.as_ref());
    let is_lost = fields.get(&unescape_step(key)).is_none_or(is_lost);
    if is_lost {
        fields.insert(unescape_step(key), value.clone());
    }
    is_lost
}

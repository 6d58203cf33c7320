//! The way back from a backup.

mod fresh;
mod recreate;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use self::recreate::Recreation;
use super::{backup, restored::Restored, revert};
use crate::{
    cluster::{Cluster, Session},
    installer,
    installer::Summary,
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, some_of},
        meta::Meta,
    },
    stored::backup::StoredBackup,
};

/// Leaves the release itself out of the backup, if it has been installed anew since. Says so.
pub async fn drop_release_if_installed(session: &Session, backup: &mut StoredBackup) -> Result<()> {
    let (cluster, release) = (&session.cluster, backup.release());
    let installer = installer::of(backup.via.unwrap_or_default());
    if backup.installed.is_empty() || !installer.is_in(cluster) || !installer.has(cluster, &release).await? {
        return Ok(());
    }
    // A restore that was interrupted has put these very records there.
    for record in backup.installed.iter().filter(|object| Meta::of(object).record_of().is_some()) {
        if cluster.get(&ObjectId::of(record)).await?.is_some_and(|live| live["data"] == record["data"]) {
            return Ok(());
        }
    }
    session.say(format!("The release {release} is installed, and is left as it is"));
    backup.installed.clear();
    Ok(())
}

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
    let others = other_releases(cluster, backup).await;
    if !others.is_empty() {
        doubts.push(format!(
            "This brings {} back beside {}, of the same package. For its other objects alone, add --no-release.",
            backup.release(),
            some_of(others.iter().map(Summary::id))
        ));
    }
    doubts
}

/// Those of the same package, as far as the caller may list them.
async fn other_releases(cluster: &Cluster, backup: &StoredBackup) -> Vec<Summary> {
    let (installer, release) = (installer::of(backup.via.unwrap_or_default()), backup.release());
    if backup.installed.is_empty() {
        return Vec::new();
    }
    let mut summaries = match installer.list(cluster, None).await {
        Ok(summaries) => summaries,
        Err(_) => installer.list(cluster, Some(&release.namespace)).await.unwrap_or_default(),
    };
    summaries.retain(|other| Some(&other.package) == backup.package.as_ref() && other.id() != release);
    summaries
}

pub async fn restore(session: &Session, backup: &StoredBackup, dry_run: bool) -> Result<Vec<Restored>> {
    session.name_the_cluster();
    if !backup.replaced_by.is_empty() {
        return revert::revert(session, backup, dry_run).await;
    }
    ensure_namespaces(&session.cluster, backup).await?;
    Recreation::new(session, backup, dry_run).run().await
}

/// One that the backup lacks may have had quotas and policies that a bare one would not.
async fn ensure_namespaces(cluster: &Cluster, backup: &StoredBackup) -> Result<()> {
    let objects = || backup.installed.iter().chain(&backup.items);
    let is_namespace = |object: &&Value| ObjectId::of(object).is("", "Namespace");
    let saved: BTreeSet<_> = objects().filter(is_namespace).map(Json::name).collect();
    let needed: BTreeSet<_> = objects().filter_map(kinds::namespace_of).collect();
    for namespace in needed.difference(&saved) {
        ensure!(
            !matches!(cluster.get(&ObjectId::of_namespace(namespace)).await, Ok(None)),
            "nothing was restored, because the namespace {namespace} does not exist: create it, and run this again"
        );
    }
    Ok(())
}

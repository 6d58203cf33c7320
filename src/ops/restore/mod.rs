//! The way back from a backup.

mod fresh;
mod order;
mod recreate;
mod versions;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::recreate::Recreation;
use super::{backup, restored::Restored, revert, track};
use crate::{
    cluster::{Cluster, Reply, Session, concurrently},
    installer,
    object::{
        gitops,
        json::Json,
        kinds,
        kinds::{ObjectId, key, some_of},
        meta::Meta,
        release::ReleaseId,
        tracking,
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
    if installer.conventions().applies && !is_applied_anew(cluster, backup).await? {
        return Ok(());
    }
    let mut are_the_same = Vec::new();
    for record in backup.installed.iter().filter(|object| Meta::of(object).record_of().is_some()) {
        are_the_same.extend(cluster.get(&ObjectId::of(record)).await?.map(|live| live["data"] == record["data"]));
    }
    // A restore that was interrupted has put these very records there.
    if !are_the_same.is_empty() && !are_the_same.contains(&false) {
        return Ok(());
    }
    session.say(format!("The release {release} is installed, and is left as it is"));
    backup.installed.clear();
    Ok(())
}

/// Whether a marker or a GitOps controller of the backup is there, and differs from the saved one.
async fn is_applied_anew(cluster: &Cluster, backup: &StoredBackup) -> Result<bool> {
    for saved in &backup.installed {
        let meta = Meta::of(saved);
        let is_controller = gitops::KINDS.iter().any(|kind| gitops::is_of_kind(&meta.id, *kind));
        if is_controller || meta.label(key::MARKER).is_some() {
            let differs = |live: Value| live["data"] != saved["data"] || (is_controller && live.uid() != meta.uid);
            if cluster.get(&meta.id).await?.is_some_and(differs) {
                return Ok(true);
            }
        }
    }
    Ok(false)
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
    let others = successors(cluster, backup).await;
    if !others.is_empty() {
        doubts.push(format!(
            "This brings {} back beside {}, which was installed since. For its other objects alone, add --no-release.",
            backup.release(),
            some_of(others)
        ));
    }
    doubts
}

/// Releases that took its place: of the same package and CRDs, and younger than the backup. Those that the caller may
/// not read are not found.
async fn successors(cluster: &Cluster, backup: &StoredBackup) -> Vec<ReleaseId> {
    let (installer, release) = (installer::of(backup.via.unwrap_or_default()), backup.release());
    if backup.installed.is_empty() {
        return Vec::new();
    }
    let summaries = match installer.list(cluster, None).await {
        Ok(summaries) => summaries,
        Err(_) => installer.list(cluster, Some(&release.namespace)).await.unwrap_or_default(),
    };
    let mut successors = Vec::new();
    for other in summaries.iter().filter(|it| Some(&it.package) == backup.package.as_ref() && it.id() != release) {
        let Ok(Some(inventory)) = installer.inventory(cluster, &other.id()).await else { continue };
        let has_its_crd = backup.crds.iter().any(|crd| inventory.crd(crd.name()).is_some());
        successors.extend((has_its_crd && inventory.installed_at >= backup.saved_at).then(|| other.id()));
    }
    successors
}

pub async fn restore(session: &Session, backup: &mut StoredBackup, dry_run: bool) -> Result<Vec<Restored>> {
    session.name_the_cluster();
    if !backup.replaced_by.is_empty() {
        return revert::revert(session, backup, dry_run).await;
    }
    ensure_namespaces(&session.cluster, backup).await?;
    if !dry_run {
        suspend_tracking(session, backup).await?;
        backup::close(&session.cluster, &backup.release());
    }
    Recreation::new(session, backup, dry_run).run().await
}

/// A policy in force would take the stamps off as forgeries, and a later uninstall would pass those objects over. So
/// its binding is deleted, and joins the backup, to come back in its turn. The policy stays, so a rerun binds it.
async fn suspend_tracking(session: &Session, backup: &mut StoredBackup) -> Result<()> {
    let (cluster, release) = (&session.cluster, backup.release());
    let saved = backup.crds.iter().chain(&backup.installed).chain(&backup.items).map(Meta::of);
    let stamped: Vec<_> = saved.filter(|object| tracking::is_stamped(object, &release)).collect();
    if stamped.is_empty() {
        return Ok(());
    }
    let replies = concurrently(stamped.iter().map(|object| cluster.get(&object.id))).await;
    let lacks_any = !replies.iter().all(|reply| matches!(reply, Ok(Some(_))));
    let suspend = async {
        let Some(binding) = track::binding_of_live_policy(cluster, &release).await? else { return Ok(None) };
        if lacks_any {
            track::delete_part(cluster, &ObjectId::of(&binding)).await?;
        }
        Reply::Ok(Some(binding))
    };
    let binding = match suspend.await {
        Err(error) if error.is_forbidden() && !lacks_any => None,
        Err(error) if error.is_forbidden() => {
            session.warn("you may not pause the release's tracking, so what is restored loses its stamp if that is on");
            None
        }
        reply => reply.context("nothing was restored, because the release's tracking cannot be paused")?,
    };
    if let Some(binding) = binding {
        for list in [&mut backup.installed, &mut backup.items] {
            list.retain(|saved| ObjectId::of(saved).key() != ObjectId::of(&binding).key());
        }
        backup.items.push(binding);
    }
    if lacks_any {
        track::outlast_deleted_policy().await;
    }
    Ok(())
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

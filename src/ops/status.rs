//! One release's state, read from the cluster alone.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{find, list, plans::Found};
use crate::{
    change::wait,
    cluster::{Cluster, Session, readiness, readiness::Readiness},
    gitops::Oversight,
    installer::Summary,
    object::{kinds::ObjectId, release::ReleaseId},
    ownership::Plan,
};

#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub summary: Summary,
    pub ready: bool,
    pub watches: String,
    pub workloads: Vec<WorkloadState>,
    pub crds: Vec<Crd>,
    /// What to do, if the release is stuck.
    pub advice: Option<String>,
}

#[derive(Serialize)]
pub struct WorkloadState {
    #[serde(flatten)]
    pub id: ObjectId,
    pub ready: bool,
    pub state: String,
}

#[derive(Serialize)]
pub struct Crd {
    pub name: String,
    /// How many there are in the cluster, if they can be listed.
    pub resources: Option<usize>,
}

pub async fn status(session: &Session, release: &ReleaseId) -> Result<Status> {
    let cluster = &session.cluster;
    let Some(Found { installer, plan: Plan { inventory, .. } }) = find::installed(cluster, release, None).await? else {
        bail!(list::absence(session, release).await);
    };
    let (via, package) = (installer.via(), inventory.package.as_deref());
    let summaries = list::list(session, Some(&release.namespace), list::Detail::Only(&release.name)).await?;
    let by_package = summaries.iter().find(|summary| summary.via == via && Some(summary.package.as_str()) == package);
    let listed = summaries.iter().find(|summary| summary.release == release.name).or(by_package);
    let mut summary =
        listed.cloned().unwrap_or_else(|| Summary::new(release.clone(), via, package, None, "unrecorded"));
    summary.managed_by = Oversight::of(cluster, &inventory).await?.names().unwrap_or_default();
    let mut workloads = Vec::new();
    for id in installer.workloads(cluster, &inventory).await? {
        workloads.push(workload(cluster, id).await?);
    }
    let mut crds = Vec::new();
    for used in &inventory.crds {
        crds.push(Crd { name: used.name.clone(), resources: count_resources(cluster, &used.name).await });
    }
    let ready = workloads.iter().all(|workload| workload.ready)
        && ["deployed", "succeeded", "installed", "unrecorded", "applied", "synced", "ready"]
            .contains(&summary.status.as_str());
    let advice = advice(release, &summary.status);
    Ok(Status { summary, ready, watches: inventory.watched.to_string(), workloads, crds, advice })
}

async fn workload(cluster: &Cluster, id: ObjectId) -> Result<WorkloadState> {
    let Some(live) = cluster.get(&id).await? else {
        return Ok(WorkloadState { id, ready: false, state: "it does not exist".into() });
    };
    let (Readiness::Waiting(state) | Readiness::Failed(state)) = readiness::of(&live) else {
        return Ok(WorkloadState { id, ready: true, state: "ready".into() });
    };
    let pods = wait::pods_of(cluster, &live).await;
    Ok(WorkloadState { id, ready: false, state: pods.iter().find_map(readiness::trouble).map_or(state, |it| it.cause) })
}

/// `None` if they cannot be listed.
async fn count_resources(cluster: &Cluster, crd: &str) -> Option<usize> {
    let kind = cluster.discovery().kinds.iter().find(|kind| kind.resource() == crd).cloned();
    match kind {
        Some(kind) => cluster.list_metadata(&kind, None, None).await.ok().map(|resources| resources.len()),
        None => Some(0),
    }
}

fn advice(release: &ReleaseId, status: &str) -> Option<String> {
    let flags = release.arguments();
    if status == "uninstalling" {
        return Some(format!(
            "An uninstall is unfinished. Finish it with `dunnage uninstall {flags}`, or give it up with `dunnage recover {flags}`."
        ));
    }
    let remedy = format!("If none runs, use `dunnage recover {flags}`.");
    status.starts_with("pending-").then(|| format!("A client is changing it, or was killed while it did. {remedy}"))
}

//! One release's state, read from the cluster alone.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{
    ReleaseId, Session,
    helm::Record,
    list::{Summary, absence, list},
    removal,
    removal::Source,
};
use crate::{
    cluster::{readiness, readiness::Readiness},
    object::{kinds, kinds::ObjectId},
};

#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub summary: Summary,
    pub ready: bool,
    pub watches: String,
    pub workloads: Vec<Workload>,
    pub crds: Vec<Crd>,
    /// What to do, if the release is stuck.
    pub advice: Option<String>,
}

#[derive(Serialize)]
pub struct Workload {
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
    let Some(removal::Plan { footprint, .. }) = removal::find(session, release, None).await? else {
        bail!(absence(session, release).await);
    };
    let summaries = list(session, &release.namespace).await?;
    let listed = summaries
        .iter()
        .find(|summary| summary.release == release.name)
        .or(summaries.iter().find(|summary| summary.via == footprint.via && summary.package == footprint.package));
    let unlisted = || Summary {
        release: release.name.clone(),
        namespace: release.namespace.clone(),
        via: footprint.via,
        package: footprint.package.clone(),
        version: String::new(),
        revision: None,
        status: "unrecorded".into(),
    };
    let summary = listed.cloned().unwrap_or_else(unlisted);
    let current = match Record::history(cluster, release).await?.last() {
        Some(record) => record.manifest(cluster)?.iter().map(ObjectId::of).collect(),
        None => footprint
            .shipped
            .iter()
            .filter(|shipped| shipped.source != Source::Hook)
            .map(|shipped| shipped.id.clone())
            .collect::<Vec<_>>(),
    };
    let mut workloads = Vec::new();
    for id in current.into_iter().filter(|id| kinds::WORKLOADS.contains(&id.kind.as_str())) {
        let live = cluster.get(&id).await?;
        let pods = super::wait::pods_of(cluster, live.as_ref().unwrap_or(&serde_json::Value::Null)).await;
        let (ready, state) = match live.as_ref().map_or(Readiness::Failed("it does not exist".into()), readiness::of) {
            Readiness::Ready => (true, "ready".to_owned()),
            Readiness::Waiting(state) | Readiness::Failed(state) => {
                (false, pods.iter().find_map(readiness::trouble).map_or(state, |trouble| trouble.cause))
            }
        };
        workloads.push(Workload { id, ready, state });
    }
    let mut crds = Vec::new();
    for used in &footprint.crds {
        let kind = cluster.discovery().kinds.iter().find(|kind| kind.resource() == used.name).cloned();
        let resources = match kind {
            Some(kind) => cluster.list_metadata(&kind, "", "").await.ok().map(|resources| resources.len()),
            None => Some(0),
        };
        crds.push(Crd { name: used.name.clone(), resources });
    }
    let flags = release.arguments();
    let advice = match summary.status.as_str() {
        "uninstalling" => Some(format!("An uninstall is unfinished. To finish it, run `dunnage uninstall {flags}`.")),
        status if status.starts_with("pending-") => Some(format!(
            "A client is changing it, or was killed while it did. If none runs, use `dunnage recover {flags}`."
        )),
        _ => None,
    };
    let ready = workloads.iter().all(|workload| workload.ready)
        && ["deployed", "succeeded", "installed", "unrecorded"].contains(&summary.status.as_str());
    Ok(Status { summary, ready, watches: footprint.watched.to_string(), workloads, crds, advice })
}

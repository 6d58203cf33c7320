//! What is installed, read from the cluster alone.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    ReleaseId, Session, Via,
    helm::Record,
    olm::{V0, V1},
    removal::{self, Source},
};
use crate::{
    cluster::{
        Meta, concurrently,
        readiness::{self, Readiness},
    },
    data::{
        json::Json,
        kinds::{self, ObjectId, key},
    },
    olm::{CSV, reading::ORIGINALS},
};

#[derive(Clone, Serialize)]
pub struct Summary {
    pub release: String,
    pub namespace: String,
    pub via: Via,
    pub package: String,
    pub version: String,
    pub revision: Option<u64>,
    pub status: String,
}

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

/// The releases of a namespace, or of all if it is empty.
pub async fn list(session: &Session, namespace: &str) -> Result<Vec<Summary>> {
    let cluster = &session.cluster;
    let secrets = cluster.kind("", "Secret").context("the cluster serves no Secrets")?;
    let secrets =
        cluster.list_metadata(&secrets, namespace, "owner=helm").await.context("cannot list Helm's records")?;
    let newest = Record::newest(&secrets);
    let mut summaries = Vec::new();
    let mut add = |release: ReleaseId, via, package: &str, version: &str, revision, status: &str| {
        summaries.push(Summary {
            release: release.name,
            namespace: release.namespace,
            via,
            package: package.into(),
            version: version.into(),
            revision,
            status: status.to_lowercase(),
        });
    };
    for (release, secret) in
        newest.keys().zip(concurrently(newest.values().map(|secret| cluster.get(&secret.id))).await)
    {
        match secret?.map(Record::decode) {
            Some(Ok(record)) => add(
                release.clone(),
                Via::Helm,
                record.chart("name"),
                record.chart("version"),
                Some(record.revision()),
                record.status(),
            ),
            Some(Err(_)) => add(release.clone(), Via::Helm, "", "", None, "damaged"),
            None => {}
        }
    }
    let csvs = cluster.list(V0, CSV, namespace, ORIGINALS).await.unwrap_or_default();
    for subscription in cluster.list(V0, "Subscription", namespace, "").await.unwrap_or_default() {
        let id = ObjectId::of(&subscription);
        let csv = csvs.iter().find(|csv| {
            csv["metadata"]["namespace"] == id.namespace && subscription["status"]["installedCSV"] == csv.name()
        });
        let (version, phase) =
            csv.map_or(("", "pending"), |csv| (csv["spec"]["version"].text(), csv["status"]["phase"].text()));
        add(
            ReleaseId::new(&id.namespace, &id.name),
            Via::Olm,
            subscription["spec"]["name"].text(),
            version,
            None,
            phase,
        );
    }
    for extension in cluster
        .list(V1, "ClusterExtension", "", "")
        .await
        .unwrap_or_default()
        .iter()
        .filter(|extension| namespace.is_empty() || extension["spec"]["namespace"] == namespace)
    {
        let status =
            if readiness::condition(extension, "Installed", "True").is_some() { "installed" } else { "pending" };
        let (package, version) = (
            &extension["spec"]["source"]["catalog"]["packageName"],
            &extension["status"]["install"]["bundle"]["version"],
        );
        add(
            ReleaseId::new(extension["spec"]["namespace"].text(), extension.name()),
            Via::OlmV1,
            package.text(),
            version.text(),
            None,
            status,
        );
    }
    for plan in
        cluster.list_as("", "ConfigMap", namespace, key::BOOKKEEPING, |plan| Meta::of(&plan)).await.unwrap_or_default()
    {
        let release = ReleaseId::new(&plan.id.namespace, plan.label(key::BOOKKEEPING));
        match summaries
            .iter_mut()
            .find(|summary| (&summary.namespace, &summary.release) == (&release.namespace, &release.name))
        {
            Some(summary) => summary.status = "uninstalling".into(),
            None => {
                let footprint =
                    removal::store::load(cluster, &release).await?.map(|plan| plan.footprint).unwrap_or_default();
                summaries.push(Summary {
                    release: release.name,
                    namespace: release.namespace,
                    via: footprint.via,
                    package: footprint.package,
                    version: String::new(),
                    revision: None,
                    status: "uninstalling".into(),
                });
            }
        }
    }
    summaries.sort_by(|a, b| (&a.namespace, &a.release).cmp(&(&b.namespace, &b.release)));
    Ok(summaries)
}

pub async fn status(session: &Session, release: &ReleaseId) -> Result<Status> {
    let cluster = &session.cluster;
    let absent = || format!("there is no release {release}: see `dunnage list -A`");
    let footprint = removal::find(session, release, None).await?.with_context(absent)?.footprint;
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

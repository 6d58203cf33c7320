//! The releases of Helm and OLM, read from the cluster alone.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    ReleaseId, Session, Via,
    helm::Record,
    olm::{V0, V1},
    removal,
};
use crate::{
    cluster::{Meta, concurrently, readiness},
    object::{
        json::Json,
        kinds::{ObjectId, key},
        olm::{CSV, ORIGINALS},
    },
    problem::nearest,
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

/// Says that there is no such release, and which one may have been meant.
pub async fn absence(session: &Session, release: &ReleaseId) -> String {
    let releases = match list(session, "").await {
        Ok(releases) => releases,
        Err(_) => list(session, &release.namespace).await.unwrap_or_default(),
    };
    let name = nearest(&release.name, releases.iter().map(|other| other.release.as_str()));
    let namesakes = releases.iter().filter(|other| Some(other.release.as_str()) == name);
    match namesakes.min_by_key(|other| strsim::osa_distance(&other.namespace, &release.namespace)) {
        Some(other) => {
            let other = ReleaseId::new(&other.namespace, &other.release).arguments();
            format!("there is no release {release} (did you mean `{other}`?)")
        }
        None => format!("there is no release {release} (see `dunnage list`)"),
    }
}

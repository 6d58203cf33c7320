//! `list`: the releases of every installer, read from the cluster alone.

use anyhow::Result;

use super::{plans, plans::Found};
use crate::{
    cluster::{ApiError, Session},
    installer,
    installer::Summary,
    object::release::ReleaseId,
    problem::nearest,
    stored::Via,
};

/// The releases of a namespace, or of all.
pub async fn list(session: &Session, namespace: Option<&str>) -> Result<Vec<Summary>> {
    let cluster = &session.cluster;
    let mut summaries = Vec::new();
    for installer in installer::ALL {
        match installer.list(cluster, namespace).await {
            // Few users of a cluster may use each of its installers.
            Err(error) if installer.via() != Via::Helm && error.downcast_ref().is_some_and(ApiError::is_forbidden) => {
                session.warn(format!("you may not list the releases of {}", installer.conventions().name));
            }
            listed => summaries.extend(listed?),
        }
    }
    for release in plans::list(cluster, namespace).await? {
        if let Some(summary) = summaries.iter_mut().find(|summary| summary.id() == release) {
            summary.status = "uninstalling".into();
        } else if let Some(Found { installer, plan }) = plans::load(cluster, &release).await? {
            summaries.push(Summary::new(
                release,
                installer.via(),
                plan.inventory.package.as_deref(),
                None,
                "uninstalling",
            ));
        }
    }
    summaries.sort_by_key(Summary::id);
    Ok(summaries)
}

/// Says that there is no such release, and which one may have been meant, as far as releases can be listed.
pub async fn absence(session: &Session, release: &ReleaseId) -> String {
    let releases = match list(session, None).await {
        Ok(releases) => releases,
        Err(_) => list(session, Some(&release.namespace)).await.unwrap_or_default(),
    };
    let name = nearest(&release.name, releases.iter().map(|other| other.release.as_str()));
    let namesakes = releases.iter().filter(|other| Some(other.release.as_str()) == name);
    match namesakes.min_by_key(|other| strsim::osa_distance(&other.namespace, &release.namespace)) {
        Some(other) => format!("there is no release {release} (did you mean `{}`?)", other.id().arguments()),
        None => format!("there is no release {release} (see `dunnage list`)"),
    }
}

//! `list`: the releases of every installer, read from the cluster alone.

use anyhow::Result;

use super::{plans, plans::Found};
use crate::{
    cluster::{ApiError, Session},
    gitops::Controllers,
    installer,
    installer::Summary,
    object::release::ReleaseId,
    problem::nearest,
    stored::Via,
};

/// Which releases need their package and version.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    All,
    Only(&'a str),
    None,
}

/// The releases of a namespace, or of all.
pub async fn list(session: &Session, namespace: Option<&str>, detail: Detail<'_>) -> Result<Vec<Summary>> {
    let cluster = &session.cluster;
    let mut summaries = Vec::new();
    for installer in installer::ALL {
        let listed = match detail {
            Detail::All => installer.list(cluster, namespace).await,
            Detail::Only(name) => installer.outline(cluster, namespace, Some(name)).await,
            Detail::None => installer.outline(cluster, namespace, None).await,
        };
        match listed {
            // Few users of a cluster may use each of its installers.
            Err(error) if installer.via() != Via::Helm && error.downcast_ref().is_some_and(ApiError::is_forbidden) => {
                session.warn(format!("you may not list the releases of {}", installer.conventions().name));
            }
            listed => summaries.extend(listed?),
        }
    }
    add_helm_releases(session, namespace, &mut summaries).await;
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

/// Names the HelmRelease above each release that has one, and adds those whose records are in another namespace.
async fn add_helm_releases(session: &Session, namespace: Option<&str>, summaries: &mut Vec<Summary>) {
    let Controllers { seen, hidden } = Controllers::read(&session.cluster, namespace).await;
    for (_, kind) in hidden {
        session.warn(format!("you cannot list every {kind}, so a release may be managed by one that is not shown"));
    }
    for controller in seen.iter().filter(|it| it.drives_helm() && it.elsewhere.is_none()) {
        let is_it = |summary: &Summary| summary.via == Via::Helm && summary.id() == controller.release;
        if namespace == Some(&controller.release.namespace) && !summaries.iter().any(is_it) {
            // Whoever may not read the records there sees no such release.
            let stored = installer::of(Via::Helm)
                .outline(&session.cluster, controller.records_in.as_deref(), Some(&controller.release.name))
                .await;
            summaries.extend(stored.unwrap_or_default().into_iter().filter(is_it));
        }
        for summary in summaries.iter_mut().filter(|summary| is_it(summary)) {
            summary.managed_by = controller.meta.id.to_string();
        }
    }
    summaries.retain(|summary| namespace.is_none_or(|namespace| summary.namespace == namespace));
}

/// Says that there is no such release, and which one may have been meant, as far as releases can be listed.
pub async fn absence(session: &Session, release: &ReleaseId) -> String {
    let releases = match list(session, None, Detail::None).await {
        Ok(releases) => releases,
        Err(_) => list(session, Some(&release.namespace), Detail::None).await.unwrap_or_default(),
    };
    let name = nearest(&release.name, releases.iter().map(|other| other.release.as_str()));
    let namesakes = releases.iter().filter(|other| Some(other.release.as_str()) == name);
    match namesakes.min_by_key(|other| strsim::osa_distance(&other.namespace, &release.namespace)) {
        Some(other) => format!("there is no release {release} (did you mean `{}`?)", other.id().arguments()),
        None => format!("there is no release {release} (see `dunnage list`)"),
    }
}

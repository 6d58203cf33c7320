//! What puts a release into a cluster. Each installer finds its releases, gives their inventories, and removes them.

mod contract;
pub mod helm;
pub mod manifests;
mod olm;

use anyhow::{Context, Result};

pub use self::contract::{Catalog, Deployment, Installer, Location, Mandate, Package, Request, Summary, Values};
use crate::{cluster::Cluster, object::release::ReleaseId, stored::Via};

/// In the order in which they are asked for a release.
pub const ALL: [&dyn Installer; 4] = [&helm::HelmInstaller, &olm::OlmV0, &olm::OlmV1, &manifests::ManifestsInstaller];

pub fn of(via: Via) -> &'static dyn Installer {
    match via {
        Via::Helm => &helm::HelmInstaller,
        Via::Olm => &olm::OlmV0,
        Via::OlmV1 => &olm::OlmV1,
        Via::Manifests => &manifests::ManifestsInstaller,
    }
}

/// Those that `--via` can mean. The two OLMs are one to their users.
pub fn meant_by(via: Option<Via>) -> impl Iterator<Item = &'static dyn Installer> {
    let family = |via| if via == Via::OlmV1 { Via::Olm } else { via };
    ALL.into_iter().filter(move |installer| via.is_none_or(|via| family(via) == family(installer.via())))
}

/// The one that is to install or upgrade the release: the one that has it, or else the first that the cluster has.
pub async fn for_deployment(
    cluster: &Cluster,
    release: &ReleaseId,
    via: Option<Via>,
) -> Result<&'static dyn Installer> {
    if let Some(via @ (Via::Helm | Via::OlmV1 | Via::Manifests)) = via {
        return Ok(of(via));
    }
    for installer in meant_by(Some(Via::Olm)) {
        if installer.has(cluster, release).await? {
            return Ok(installer);
        }
    }
    meant_by(via)
        .find(|installer| installer.is_in(cluster))
        .context("the cluster has no OLM: install it, or use --via helm")
}

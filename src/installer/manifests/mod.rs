//! What was applied as plain objects: by kubectl or kustomize, by Argo CD, or by a Kustomization of Flux's. There is no
//! record of a release, so its objects are named by files, by a marker, or by the controller.

mod agreement;
mod inventory;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use serde_json::Value;

use self::inventory::Sources;
use super::{
    contract::{Deployment, Installer, Request, Summary},
    helm::record::place,
};
use crate::{
    cluster::{ApiError, Cluster, Session},
    gitops::{Controller, Controllers},
    object::{
        gitops, kinds,
        kinds::{ObjectId, key, some_of},
        release::ReleaseId,
    },
    ownership::{Conventions, Inventory},
    stored::{Via, marker::Marker},
};

pub struct ManifestsInstaller;

/// Those that Helm did not install, and that say what was applied with them.
async fn markers(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Marker>> {
    let listed = cluster.list_as("", "ConfigMap", namespace, Some(key::MARKER), |object| Marker::of(&object)).await;
    let markers = listed.context("cannot list the releases' markers")?.into_iter().flatten();
    Ok(markers.filter(|marker| marker.meta().release().is_none() && marker.has_inventory()).collect())
}

async fn controllers(cluster: &Cluster, namespace: Option<&str>) -> Vec<Controller> {
    let mut controllers = Controllers::read(cluster, namespace).await.seen;
    controllers.retain(|it| !it.drives_helm() && it.elsewhere.is_none());
    controllers.retain(|it| namespace.is_none_or(|namespace| it.release.namespace == namespace));
    controllers
}

async fn sources(cluster: &Cluster, release: &ReleaseId) -> Result<Sources> {
    let mut markers = match markers(cluster, Some(&release.namespace)).await {
        // Such a caller gets a release without a record, which is never clean.
        Err(error) if error.downcast_ref().is_some_and(ApiError::is_forbidden) => Vec::new(),
        listed => listed?,
    };
    markers.retain(|marker| marker.usage().release == *release);
    let mut controllers = controllers(cluster, Some(&release.namespace)).await;
    controllers.retain(|controller| controller.release == *release);
    ensure!(
        controllers.len() < 2,
        "{} each have a release {release}: name the objects that you mean with --manifests",
        some_of(controllers.iter().map(|controller| &controller.meta.id))
    );
    Ok(Sources { markers, controller: controllers.pop(), written: Vec::new() })
}

impl ManifestsInstaller {
    /// The inventory of a release that was applied from these objects.
    pub async fn read(cluster: &Cluster, release: &ReleaseId, mut written: Vec<Value>) -> Result<Inventory> {
        place(cluster, &mut written, &release.namespace);
        let mut marked = written.iter().filter_map(Marker::of).map(|marker| marker.usage().release).peekable();
        if let Some(other) = marked.peek().cloned().filter(|_| !marked.any(|named| named == *release)) {
            bail!("these manifests are those of the release {other}: name it, as `{}`", other.arguments());
        }
        let workloads = written.iter().map(ObjectId::of).filter(|id| kinds::WORKLOADS.contains(&id.kind.as_str()));
        let namespaces: Vec<_> = workloads.filter_map(|id| id.namespace).collect();
        if let Some(other) = namespaces.first().filter(|_| namespaces.iter().all(|it| *it != release.namespace)) {
            bail!("no workload of these manifests is in the namespace {}: add `-n {other}`", release.namespace);
        }
        let sources = Sources { written, markers: Vec::new(), controller: None };
        inventory::read(cluster, Inventory::new(release, Self.conventions()), sources).await
    }
}

#[async_trait(?Send)]
impl Installer for ManifestsInstaller {
    fn via(&self) -> Via {
        Via::Manifests
    }

    fn conventions(&self) -> Conventions {
        Conventions { name: "kubectl or a GitOps controller", applies: true, ..Conventions::default() }
    }

    fn is_in(&self, _: &Cluster) -> bool {
        true
    }

    async fn list(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Summary>> {
        let mut summaries = Vec::<Summary>::new();
        for controller in controllers(cluster, namespace).await {
            let (package, version) = (controller.package.as_deref(), controller.version.as_deref());
            let summary = Summary::new(controller.release.clone(), self.via(), package, version, &controller.status);
            summaries.push(Summary { managed_by: controller.meta.id.to_string(), ..summary });
        }
        for marker in markers(cluster, namespace).await? {
            let (usage, version) = (marker.usage(), marker.version());
            match summaries.iter_mut().find(|summary| summary.id() == usage.release) {
                Some(summary) => (summary.package, summary.version) = (usage.package, version.into()),
                None => summaries.push(Summary {
                    managed_by: gitops::applier(marker.meta()).map(|id| id.to_string()).unwrap_or_default(),
                    ..Summary::new(usage.release, self.via(), Some(&usage.package), Some(version), "applied")
                }),
            }
        }
        Ok(summaries)
    }

    async fn has(&self, cluster: &Cluster, release: &ReleaseId) -> Result<bool> {
        Ok(!sources(cluster, release).await?.is_empty())
    }

    async fn inventory(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Option<Inventory>> {
        let sources = sources(cluster, release).await?;
        if sources.is_empty() {
            return Ok(None);
        }
        inventory::read(cluster, Inventory::new(release, self.conventions()), sources).await.map(Some)
    }

    async fn prepare<'a>(&self, _: &'a Session, _: Request<'a>) -> Result<Box<dyn Deployment + 'a>> {
        bail!("dunnage does not apply manifests: use `kubectl apply --server-side`, or --via helm")
    }
}

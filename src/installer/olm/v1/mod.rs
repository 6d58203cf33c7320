//! OLM v1.

mod api;
mod extension;
mod objects;
mod rights;
mod rollout;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::Value;

use self::extension::{Extension, V1};
use super::{deploy::OlmDeployment, remnants};
use crate::{
    cluster::{Cluster, Session},
    installer::contract::{Deployment, Installer, Request, Summary},
    object::{json, json::Labels, kinds, kinds::ObjectId, meta::Meta, release::ReleaseId},
    ownership::{Conventions, Inventory, Source},
    stored::{Via, annotation},
};

pub struct OlmV1;

#[async_trait(?Send)]
impl Installer for OlmV1 {
    fn via(&self) -> Via {
        Via::OlmV1
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            name: "OLM v1",
            packages_own_crds: true,
            deletes_crds: true,
            deleted_first: &["ClusterExtension"],
            installs_from: &["ClusterExtension", "ClusterCatalog"],
            ..Conventions::default()
        }
    }

    fn is_in(&self, cluster: &Cluster) -> bool {
        cluster.kind(V1, "ClusterExtension").is_some()
    }

    async fn list(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Summary>> {
        let summarize = |object: Value| {
            let Extension { release, package, version, is_installed, .. } = Extension::of(&object);
            Summary::new(
                release,
                Via::OlmV1,
                Some(package),
                version,
                if is_installed { "installed" } else { "pending" },
            )
        };
        let mut summaries = cluster.list_as(V1, "ClusterExtension", None, None, summarize).await?;
        summaries.retain(|summary| namespace.is_none_or(|namespace| summary.namespace == namespace));
        Ok(summaries)
    }

    async fn has(&self, cluster: &Cluster, release: &ReleaseId) -> Result<bool> {
        match cluster.get(&extension::id(release)).await {
            // Whoever may not read ClusterExtensions has none to upgrade.
            Err(error) if error.is_forbidden() => Ok(false),
            reply => Ok(reply?.is_some_and(|object| Extension::of(&object).release == *release)),
        }
    }

    async fn inventory(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Option<Inventory>> {
        let mut inventory = Inventory::new(release, self.conventions());
        let extension = cluster.get(&extension::id(release)).await?;
        let extension = extension.filter(|object| Extension::of(object).release == *release);
        if let Some(extension) = &extension {
            add_extension(cluster, &mut inventory, extension).await?;
        }
        let has_catalog = remnants::add(cluster, &mut inventory, V1, "ClusterCatalog").await?;
        Ok((extension.is_some() || has_catalog).then_some(inventory))
    }

    async fn prepare<'a>(&self, session: &'a Session, request: Request<'a>) -> Result<Box<dyn Deployment + 'a>> {
        ensure!(self.is_in(&session.cluster), "the cluster has no OLM v1: install it, or use --via helm");
        Ok(Box::new(OlmDeployment::prepare(session, request, &api::Extensions).await?))
    }
}

async fn add_extension(cluster: &Cluster, inventory: &mut Inventory, object: &Value) -> Result<()> {
    let (meta, extension) = (Meta::of(object), Extension::of(object));
    let labels = Labels::from([
        (format!("{V1}/owner-kind"), "ClusterExtension".into()),
        (format!("{V1}/owner-name"), meta.id.name.to_string()),
    ]);
    let selector = json::selector(&labels);
    inventory.installed_at = Some(meta.created);
    (inventory.package, inventory.watched) = (Some(extension.package.into()), extension.watched);
    inventory.identity.insert(meta.uid);
    inventory.installer_labels.push(labels);
    inventory.ship(meta.id, Source::Installer, false);
    let deployments = cluster.list("apps", "Deployment", Some(inventory.home()), Some(&selector)).await?;
    inventory.add(&deployments, Source::Bundle);
    for crd in
        cluster.list_as("apiextensions.k8s.io", kinds::CRD, None, Some(&selector), |crd| ObjectId::of(&crd)).await?
    {
        inventory.ship(crd, Source::Bundle, false);
    }
    // OLM copies the CSV's annotations to the pods.
    if let Some(template) = deployments.first().and_then(kinds::pod_template)
        && let Some(declaration) = annotation::declaration(template)?
    {
        inventory.declare(declaration);
    }
    Ok(())
}

//! The Helm installer: the real binary, and the records that it keeps.

pub mod chart;
mod command;
mod crd_policy;
mod deploy;
mod failure;
mod folder_size;
mod installed_chart;
mod integers;
pub mod inventory;
mod left_crds;
mod part;
pub mod record;
pub mod recovery;
pub mod rendering;
pub mod rollback;
mod summaries;
mod trial;
pub mod uninstall;
mod unnamed_chart;
mod value_faults;
mod values;

use anyhow::Result;
use async_trait::async_trait;

pub use self::{command::Helm, record::Record};
use super::contract::{Deployment, Installer, Mandate, Request, Summary};
use crate::{
    cluster::{Cluster, Session},
    object::{json::Json, kinds, kinds::ObjectId, release::ReleaseId},
    ownership::{Conventions, Inventory},
    stored::Via,
};

pub struct HelmInstaller;

#[async_trait(?Send)]
impl Installer for HelmInstaller {
    fn via(&self) -> Via {
        Via::Helm
    }

    fn conventions(&self) -> Conventions {
        Conventions { name: "Helm", annotates: true, ..Conventions::default() }
    }

    fn is_in(&self, _: &Cluster) -> bool {
        true
    }

    async fn list(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Summary>> {
        summaries::list(cluster, namespace, |_| true).await
    }

    async fn outline(&self, cluster: &Cluster, namespace: Option<&str>, in_full: Option<&str>) -> Result<Vec<Summary>> {
        summaries::list(cluster, namespace, |release| Some(release.name.as_str()) == in_full).await
    }

    async fn has(&self, cluster: &Cluster, release: &ReleaseId) -> Result<bool> {
        let selector = format!("owner=helm,name={}", release.name);
        Ok(!Record::list(cluster, Some(&release.namespace), &selector).await?.is_empty())
    }

    async fn inventory(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Option<Inventory>> {
        inventory::read(cluster, Inventory::new(release, self.conventions())).await
    }

    async fn workloads(&self, cluster: &Cluster, inventory: &Inventory) -> Result<Vec<ObjectId>> {
        let namespace = inventory.records_in.as_deref().unwrap_or(inventory.home());
        let Some(newest) = Record::history(cluster, &ReleaseId::new(namespace, &inventory.release.name)).await?.pop()
        else {
            return Ok(Vec::new());
        };
        let manifest = newest.manifest(cluster)?;
        Ok(manifest.iter().filter(|object| kinds::WORKLOADS.contains(&object.kind())).map(ObjectId::of).collect())
    }

    async fn prepare<'a>(&self, session: &'a Session, request: Request<'a>) -> Result<Box<dyn Deployment + 'a>> {
        Ok(Box::new(deploy::HelmDeployment::prepare(session, request).await?))
    }

    async fn check_removable(&self) -> Result<()> {
        Helm::find().await.map(drop)
    }

    async fn run_pre_delete_hooks(&self, session: &Session, inventory: &Inventory, mandate: &Mandate) -> Result<bool> {
        let mut has_run = false;
        for release in removed_by_helm(inventory) {
            has_run |= uninstall::run_pre_delete_hooks(session, &release, mandate).await?;
        }
        Ok(has_run)
    }

    async fn leave_unfinished(&self, cluster: &Cluster, inventory: &Inventory, mandate: &Mandate) -> Result<()> {
        for release in removed_by_helm(inventory) {
            uninstall::leave_unfinished(cluster, &release, mandate).await?;
        }
        Ok(())
    }

    async fn remove(&self, session: &Session, inventory: &Inventory, mandate: &Mandate, run_hooks: bool) -> Result<()> {
        for release in removed_by_helm(inventory) {
            uninstall::run(session, &release, mandate, run_hooks).await?;
        }
        Ok(())
    }
}

/// None if the records are in another namespace, where Helm would look for its hooks. Those and the objects are in the
/// plan, and go without it.
fn removed_by_helm(inventory: &Inventory) -> impl Iterator<Item = ReleaseId> {
    let names = [&inventory.release.name].into_iter().chain(&inventory.companions);
    names.filter(|_| inventory.records_in.is_none()).map(|name| ReleaseId::new(inventory.home(), name))
}

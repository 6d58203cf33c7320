//! OLM v0.

mod catalog_server;
mod install_plans;
mod inventory;
mod subscription;
mod views;

use anyhow::Result;
use async_trait::async_trait;

use self::views::Subscription;
use super::{deploy::OlmDeployment, remnants};
use crate::{
    cluster::{Cluster, Session},
    installer::contract::{Deployment, Installer, Request, Summary},
    object::{json::Json, kinds::ObjectId, olm, release::ReleaseId},
    ownership::{Conventions, Inventory, OwnerLabels},
    stored::Via,
};

pub struct OlmV0;

#[async_trait(?Send)]
impl Installer for OlmV0 {
    fn via(&self) -> Via {
        Via::Olm
    }

    fn conventions(&self) -> Conventions {
        const SUBSCRIPTIONS: &str = "subscriptions.operators.coreos.com";
        Conventions {
            name: "OLM",
            owner_labels: Some(OwnerLabels {
                api_version: olm::API,
                kind: "olm.owner.kind",
                namespace: "olm.owner.namespace",
                name: "olm.owner",
                copied_from: "olm.copiedFrom",
            }),
            packages_own_crds: true,
            deleted_first: &["Subscription", olm::CSV],
            deleted_after_crds: &[(olm::GROUP, "Operator")],
            shared_kinds: &[
                ("OperatorGroup", &[SUBSCRIPTIONS, "clusterserviceversions.operators.coreos.com"]),
                ("CatalogSource", &[SUBSCRIPTIONS]),
            ],
            installs_from: &["Subscription", "OperatorGroup", "CatalogSource"],
            ..Conventions::default()
        }
    }

    fn is_in(&self, cluster: &Cluster) -> bool {
        cluster.kind(olm::GROUP, "Subscription").is_some()
    }

    async fn list(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Summary>> {
        let csvs = cluster.list(olm::GROUP, olm::CSV, namespace, Some(olm::ORIGINALS)).await?;
        let summarize = |subscription: &Subscription| {
            let csv = csvs.iter().find(|csv| Some(ObjectId::of(csv)) == subscription.installed_csv_id());
            let version = csv.and_then(|csv| csv["spec"]["version"].as_str());
            let phase = csv.map_or("pending", |csv| csv["status"]["phase"].text());
            Summary::new(subscription.release(), Via::Olm, Some(&subscription.package), version, phase)
        };
        Ok(Subscription::list(cluster, namespace).await?.iter().map(summarize).collect())
    }

    async fn has(&self, cluster: &Cluster, release: &ReleaseId) -> Result<bool> {
        match cluster.get(&Subscription::id(release)).await {
            // Whoever may not read Subscriptions has none to upgrade.
            Err(error) if error.is_forbidden() => Ok(false),
            reply => Ok(reply?.is_some()),
        }
    }

    async fn inventory(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Option<Inventory>> {
        let mut inventory = Inventory::new(release, self.conventions());
        let is_installed = inventory::read(cluster, &mut inventory).await?;
        let has_catalog = remnants::add(cluster, &mut inventory, olm::GROUP, "CatalogSource").await?;
        if !is_installed {
            remnants::add(cluster, &mut inventory, olm::GROUP, "OperatorGroup").await?;
        }
        Ok((is_installed || has_catalog).then_some(inventory))
    }

    async fn prepare<'a>(&self, session: &'a Session, request: Request<'a>) -> Result<Box<dyn Deployment + 'a>> {
        Ok(Box::new(OlmDeployment::prepare(session, request, &subscription::Subscriptions).await?))
    }
}

//! OLM v1's part of an install or an upgrade, and what stands against one.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::{
    extension::{Extension, V1, id},
    objects, rollout,
};
use crate::{
    change::{Findings, others},
    installer::olm::deploy::{Api, OlmDeployment},
    object::{kinds::ObjectId, meta::Meta, release::ReleaseId},
};

pub struct Extensions;

#[async_trait(?Send)]
impl Api for Extensions {
    fn id(&self, release: &ReleaseId) -> ObjectId {
        id(release)
    }

    fn package_of<'v>(&self, installed: &'v Value) -> &'v str {
        Extension::of(installed).package
    }

    async fn default_targets(&self, _: &OlmDeployment<'_>, _: bool) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn check(&self, deployment: &OlmDeployment<'_>, findings: &mut Findings) -> Result<()> {
        check(deployment, findings).await;
        Ok(())
    }

    async fn deploy(&self, deployment: &OlmDeployment<'_>) -> Result<()> {
        rollout::run(deployment).await
    }
}

async fn check(deployment: &OlmDeployment<'_>, findings: &mut Findings) {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    for obstacle in crate::render::bundle::obstacles_to_v1(deployment.model) {
        findings.error(format!("OLM v1 would refuse the bundle: {obstacle}. Use OLM v0 or Helm"));
    }
    if !deployment.targets.is_empty() {
        findings.error("OLM v1 installs for every namespace. Remove watch.namespaces");
    }
    if request.catalog.image.is_none() {
        findings.error("OLM v1 reads only images. Run `dunnage publish`, and name its catalog image with --catalog");
    }
    let (installed, wanted) = (rollout::installed_version(deployment), &deployment.model.spec.version);
    if let Some(installed) =
        installed.filter(|installed| semver::Version::parse(wanted).is_ok_and(|wanted| wanted < *installed))
    {
        findings
            .error(format!("{installed} is installed, and OLM cannot go back to {wanted}. Publish a higher version"));
    }
    others::check_permissions(
        cluster,
        &[("create", V1, "clustercatalogs", None), ("create", V1, "clusterextensions", None)],
        findings,
    )
    .await;
    for object in objects::of(deployment) {
        let id = ObjectId::of(&object);
        match cluster.get(&id).await {
            Ok(Some(live)) if !Meta::of(&live).is_created_for(&request.release) => {
                findings.error(format!("{id}: it exists, and is someone else's. Choose another release name"))
            }
            Ok(_) => {}
            Err(error) => findings.error(format!("{id}: cannot tell whether it is someone else's: {error}")),
        }
    }
}

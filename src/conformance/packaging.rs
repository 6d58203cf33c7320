//! The checks of the package itself.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    Check::Watch,
    leftovers::Baseline,
    stage::{Ending, Stage},
};
use crate::{
    OnUninstall,
    change::wait,
    model::Mode,
    object::{
        json::Json,
        kinds::{ObjectId, some_of},
        meta::Meta,
        release::ReleaseId,
    },
};

impl Stage<'_> {
    /// Reconciled samples in the watched namespaces, as far as that can be had.
    async fn live_samples(&mut self) -> Result<Vec<Meta>> {
        let earlier: Vec<_> = self
            .made
            .iter()
            .filter(|object| !["Namespace", "CustomResourceDefinition"].contains(&object.id.kind.as_str()))
            .cloned()
            .collect();
        self.discard(&earlier, Duration::from_secs(10)).await?;
        if self.results.iter().any(|result| result.check == Watch && result.result == super::Outcome::Failed) {
            return Ok(Vec::new());
        }
        // A resource of the release's first second counts as older than it.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let samples = self.plant(&self.watched.clone()).await?;
        if self.lack_of_signs().is_none() {
            self.await_reconciled(&samples, &self.watched).await?;
        }
        Ok(samples)
    }

    /// An uninstall is not meant to delete the resources of a CRD that says `keep` or `block`.
    async fn delete_protected(&self, samples: &[Meta]) -> Result<()> {
        let is_protected = |sample: &&Meta| {
            self.suite
                .model
                .crds
                .iter()
                .any(|crd| sample.id.is(crd.group(), crd.kind()) && crd.on_uninstall != OnUninstall::Delete)
        };
        self.delete_in_order(&samples.iter().filter(is_protected).cloned().collect::<Vec<_>>()).await
    }

    pub async fn check_uninstall(&mut self, before: &Baseline) -> Result<Ending> {
        let samples = self.live_samples().await?;
        self.delete_protected(&samples).await?;
        if self.is_tracked {
            // Users have no tracking, so the package must do without it. The stamps stay, to name what it lacks.
            crate::ops::track::stop(self.cluster(), &self.release).await?;
        }
        self.uninstall(&self.release.clone()).await?;
        let compared = before.expect_unchanged(self).await;
        self.is_tracked = false;
        compared?;
        self.plans.clear();
        Ok(Ending::Passed(format!("with {} live resources, the cluster is as it was", samples.len())))
    }

    pub async fn check_upgrade(&mut self) -> Result<Ending> {
        let Some(earlier) = &self.suite.earlier else {
            return Ok(Ending::Skipped("there is no earlier version".into()));
        };
        if earlier.model().is_some_and(|model| !super::claimed_modes(model, self.suite.options).contains(&self.mode)) {
            return Ok(Ending::Skipped("the earlier version does not claim this mode".into()));
        }
        self.install(earlier).await?;
        // Those of the earlier version are what users have.
        self.samples_of = earlier.model().filter(|model| model.crds.iter().any(|crd| !crd.samples.is_empty()));
        let planted = self.live_samples().await;
        self.samples_of = None;
        let samples = planted?;
        self.install(&self.suite.current).await?;
        let left = self.await_gone(&samples, Duration::ZERO).await?;
        let lost: Vec<_> = samples
            .iter()
            .filter(|sample| !left.iter().any(|live| live.uid == sample.uid && !live.deleting))
            .map(|sample| &sample.id)
            .collect();
        ensure!(lost.is_empty(), "the upgrade deleted {}", some_of(lost));
        if self.lack_of_signs().is_none() {
            self.await_reconciled(&samples, &self.watched).await?;
        }
        // Only the new operator can finish these now.
        self.delete_in_order(&samples).await?;
        Ok(if samples.is_empty() {
            Ending::Skipped("it upgrades, but had no live resource".into())
        } else {
            Ending::Passed(format!("{} resources survived", samples.len()))
        })
    }

    pub async fn check_existing_crd(&mut self) -> Result<Ending> {
        let mut crds = Vec::new();
        for crd in &self.suite.model.crds {
            let mut spec = crd.definition["spec"].clone();
            spec.take_key("conversion");
            let annotations = crd.definition["metadata"]["annotations"]
                .get("api-approved.kubernetes.io")
                .map(|url| json!({"api-approved.kubernetes.io": url}));
            let metadata = json!({"name": crd.name(), "annotations": annotations});
            crds.push(
                self.create(&json!({
                    "apiVersion": crd.definition["apiVersion"],
                    "kind": crd.definition["kind"],
                    "metadata": metadata,
                    "spec": spec,
                }))
                .await?,
            );
        }
        wait::until_ready(self.suite.session, &crds.iter().map(|crd| crd.id.clone()).collect::<Vec<_>>()).await?;
        // So that they are older than the release.
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.install(&self.suite.current).await?;
        self.uninstall(&self.release.clone()).await?;
        let left = self.await_gone(&crds, Duration::ZERO).await?;
        ensure!(
            left.iter().filter(|crd| !crd.deleting).count() == crds.len(),
            "the uninstall deleted a CRD that was there before"
        );
        Ok(Ending::Passed("it installed, and left the CRDs".into()))
    }

    pub async fn check_shared_crd(&mut self) -> Result<Ending> {
        let (first, second) = (self.release.clone(), ReleaseId::new(&self.outside, &self.release.name));
        let can_run_twice = super::claimed_modes(self.suite.model, self.suite.options).contains(&Mode::OwnNamespace);
        if !can_run_twice && self.suite.helm.is_none() {
            return Ok(Ending::Skipped("OLM lets one operator watch every namespace".into()));
        }
        if !can_run_twice && self.suite.model.spec.chart.base.is_some() {
            return Ok(Ending::Skipped("two releases of a kept chart would both watch every namespace".into()));
        }
        for release in [&first, &second] {
            let watched = Vec::from_iter(can_run_twice.then(|| release.namespace.clone()));
            self.deploy(
                &self.suite.current,
                release,
                &watched,
                if can_run_twice || *release == first { &[] } else { &["crds.only=true"] },
            )
            .await?;
        }
        let ids: Vec<_> = self.suite.model.crds.iter().map(|crd| ObjectId::crd(crd.name())).collect();
        let mut crds = Vec::new();
        for id in &ids {
            crds.extend(self.cluster().get(id).await?.as_ref().map(Meta::of));
        }
        self.uninstall(&first).await?;
        let left = self.await_gone(&crds, Duration::ZERO).await?;
        ensure!(
            left.iter().filter(|crd| !crd.deleting).count() == ids.len(),
            "the first release to leave deleted a CRD that the second uses"
        );
        self.uninstall(&second).await?;
        let left = self.await_gone(&crds, Duration::from_secs(10)).await?;
        ensure!(
            left.is_empty(),
            "the last release to leave did not remove {}",
            some_of(left.iter().map(|crd| &crd.id))
        );
        Ok(Ending::Passed("the CRDs stayed for the second release, and went with it".into()))
    }
}

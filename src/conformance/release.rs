//! The release under test: installing it, reading its pods, and removing it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    Version,
    stage::{RELEASE, Stage},
};
use crate::{
    cluster::absent_as_none,
    lifecycle::{
        ReleaseId, Via, change, helm,
        helm::Helm,
        marker::Marker,
        olm, removal,
        removal::{Choices, CrdDecision, Decision, Removal, Verdict},
        some_of, wait,
    },
    model::Mode,
    object::{json::Json, kinds},
};

impl Stage<'_> {
    /// Installs or upgrades. `watched` is empty for every namespace.
    pub async fn deploy(
        &self,
        version: &Version<'_>,
        release: &ReleaseId,
        watched: &[String],
        more: &[&str],
    ) -> Result<()> {
        let (suite, mut values) = (self.suite, self.suite.options.values.clone());
        let takes_watch = version.chart.as_ref().is_none_or(|chart| chart.main.is_ours());
        if takes_watch {
            values.set.extend(
                [format!("watch.all={}", watched.is_empty())]
                    .into_iter()
                    .chain((!watched.is_empty()).then(|| format!("watch.namespaces={{{}}}", watched.join(",")))),
            );
            values.set.extend(more.iter().map(|setting| (*setting).to_owned()));
        } else {
            values = helm::Values::default();
        }
        let is_from_anothers_chart = suite
            .earlier
            .as_ref()
            .is_some_and(|earlier| earlier.chart.as_ref().is_some_and(|chart| !chart.main.is_ours()));
        let crds = (is_from_anothers_chart && !helm::Record::history(self.cluster(), release).await?.is_empty())
            .then_some(change::CrdPolicy::Adopt);
        let (release, options) =
            (release.clone(), change::Options { keep_on_failure: true, crds, ..change::Options::default() });
        match (&suite.helm, &version.chart, version.model) {
            (Some(helm), Some(package), _) => {
                let request = helm::deploy::Request { release, package, values, options, reset_values: true };
                helm::deploy::Deployment::prepare(suite.session, helm, request).await?.run().await?
            }
            (.., model) => {
                let catalog = olm::deploy::Catalog { opm_image: suite.options.opm_image.clone(), ..Default::default() };
                let request = olm::deploy::Request {
                    release,
                    model: model.unwrap_or(suite.model),
                    via: suite.options.via.unwrap_or(Via::Olm),
                    values,
                    options,
                    catalog,
                };
                olm::deploy::Deployment::prepare(suite.session, request).await?.run().await?
            }
        };
        Ok(())
    }

    pub async fn install(&self, version: &Version<'_>) -> Result<()> {
        self.deploy(version, &self.release, if self.mode == Mode::AllNamespaces { &[] } else { &self.watched }, &[])
            .await
    }

    /// As users without dunnage do, so that the hooks are what is tested. OLM has none, so there it is ours.
    pub async fn uninstall(&mut self, release: &ReleaseId) -> Result<()> {
        let session = self.suite.session;
        let plan = removal::find(session, release, None).await?.context("the release is gone")?;
        let options = removal::Options { no_backup: true, no_receipt: true, ..Default::default() };
        let removal =
            Removal::plan(session, plan, Choices { volumes: Some(Decision::Keep), ..Choices::default() }, options)
                .await?;
        self.plans.push(removal.plan.clone());
        let Some(helm) = &self.suite.helm else { return removal.run().await.map(drop) };
        // The samples are in other namespaces too, and all are the suite's own.
        let consent = json!({"data": {"elsewhere": "delete"}});
        absent_as_none(self.cluster().patch(&Marker::id(release), &consent).await)?;
        for name in [&release.name].into_iter().chain(&removal.plan.footprint.companions) {
            let mut access = self.cluster().access.clone();
            // The hook's own patience must run out first, so that it can say why.
            access.timeout = access.timeout.max(std::time::Duration::from_secs(300));
            helm.run(Helm::on("uninstall", &ReleaseId::new(&release.namespace, name), &access)).await?;
        }
        Ok(())
    }

    /// Removes the releases with all that they made, whatever their policies say.
    pub async fn remove_releases(&mut self) -> Result<()> {
        let session = self.suite.session;
        let mut plans = std::mem::take(&mut self.plans);
        for namespace in [&self.release.namespace, &self.outside] {
            let installed = removal::find(session, &ReleaseId::new(namespace, RELEASE), None).await?;
            plans.retain(|plan| {
                installed.as_ref().is_none_or(|installed| installed.footprint.release != plan.footprint.release)
            });
            plans.splice(0..0, installed);
        }
        for plan in plans {
            let all = Some(Decision::Delete);
            let choices = Choices {
                crds: Some(CrdDecision::Delete),
                volumes: all,
                resources: all,
                elsewhere: all,
                include_kept: true,
                ..Choices::default()
            };
            let removal = Removal::plan(
                session,
                plan,
                choices,
                removal::Options {
                    strip_finalizers: true,
                    no_backup: true,
                    no_hooks: true,
                    no_receipt: true,
                    backup: None,
                },
            )
            .await?;
            if removal.report().verdict == Verdict::Leaked {
                let report = removal.run().await?;
                let leaked =
                    report.objects.iter().filter(|line| line.outcome == removal::Outcome::Leaked).map(|line| &line.id);
                ensure!(report.verdict != Verdict::Leaked, "these remain: {}", some_of(leaked));
            }
        }
        Ok(())
    }

    /// The release's workloads.
    pub async fn workloads(&self) -> Vec<Value> {
        let plan = removal::find(self.suite.session, &self.release, None).await.ok().flatten();
        let shipped = plan
            .into_iter()
            .flat_map(|plan| plan.footprint.shipped)
            .filter(|shipped| kinds::WORKLOADS.contains(&shipped.id.kind.as_str()));
        crate::cluster::concurrently(shipped.map(async |shipped| self.cluster().get(&shipped.id).await))
            .await
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    }

    pub async fn pods(&self) -> Vec<Value> {
        crate::cluster::concurrently(
            self.workloads().await.iter().map(|workload| wait::pods_of(self.cluster(), workload)),
        )
        .await
        .concat()
    }

    pub async fn log(&self, lines: usize) -> Vec<String> {
        let mut log = Vec::new();
        for pod in self.pods().await {
            for container in pod["spec"]["containers"].list() {
                log.extend(
                    self.cluster().log(&pod, container["name"].text(), false, lines).await.lines().map(str::to_owned),
                );
            }
        }
        log
    }
}

//! The release under test: installing it, reading its pods, and removing it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    Version,
    stage::{RELEASE, Stage},
};
use crate::{
    change,
    change::wait,
    cluster::{absent_as_none, concurrently},
    installer,
    installer::{Catalog, Request, Values, helm::Helm},
    model::Mode,
    object::{json::Json, kinds, kinds::some_of, release::ReleaseId},
    ops::{deploy::Change, find, find::Found, uninstall, uninstall::Uninstall},
    ownership,
    ownership::{Choices, CrdDecision, Decision, Verdict},
    stored::{Via, marker},
};

fn watch_settings(watched: &[String]) -> impl Iterator<Item = String> {
    let list = (!watched.is_empty()).then(|| format!("watch.namespaces={{{}}}", watched.join(",")));
    [format!("watch.all={}", watched.is_empty())].into_iter().chain(list)
}

impl Stage<'_> {
    /// Installs or upgrades. `watched` is empty for every namespace.
    pub async fn deploy(
        &self,
        version: &Version<'_>,
        release: &ReleaseId,
        watched: &[String],
        more: &[&str],
    ) -> Result<()> {
        Box::pin(self.prepare(version, release, watched, more).await?.run()).await.map(drop)
    }

    async fn prepare<'c>(
        &'c self,
        version: &'c Version<'c>,
        release: &ReleaseId,
        watched: &[String],
        more: &[&str],
    ) -> Result<Change<'c>> {
        let (suite, mut values) = (self.suite, self.suite.options.values.clone());
        if let Some(model) = version.model().filter(|model| model.spec.chart.base.is_some() && suite.helm.is_some()) {
            values = super::kept::values(model, &release.namespace, watched, values)?;
        } else if version.is_ours() {
            values.set.extend(watch_settings(watched));
            values.set.extend(more.iter().map(|setting| (*setting).to_owned()));
        } else {
            values = Values::default();
        }
        let via = suite.options.via;
        let is_from_anothers_chart = suite.earlier.as_ref().is_some_and(|earlier| !earlier.is_ours());
        let adopts = is_from_anothers_chart && installer::of(via).has(self.cluster(), release).await?;
        let request = Request {
            release: release.clone(),
            package: Some(version.package()),
            values,
            options: change::Options {
                keep_on_failure: true,
                crds: adopts.then_some(change::CrdPolicy::Adopt),
                ..change::Options::default()
            },
            catalog: Catalog {
                opm_image: suite.options.opm_image.clone().filter(|_| via != Via::Helm),
                ..Catalog::default()
            },
            reset_values: true,
        };
        Change::prepare(suite.session, Some(via), request).await
    }

    fn targets(&self) -> &[String] {
        if self.mode == Mode::AllNamespaces { &[] } else { &self.watched }
    }

    pub async fn install(&self, version: &Version<'_>) -> Result<()> {
        self.deploy(version, &self.release, self.targets(), &[]).await
    }

    /// Installs the current version, with tracking where that can be had. Says whether it could.
    pub async fn install_tracked(&mut self) -> Result<bool> {
        let mut change = self.prepare(&self.suite.current, &self.release, self.targets(), &[]).await?;
        let tracking = change.prepare_tracking(true).await;
        Box::pin(change.run()).await?;
        if let Err(cause) = &tracking {
            self.suite.session.say(format!("The test goes on without tracking ({cause:#})"));
        }
        self.is_tracked = tracking.is_ok();
        Ok(self.is_tracked)
    }

    /// As users without dunnage do, so that the hooks are what is tested. OLM has none, so there it is ours.
    pub async fn uninstall(&mut self, release: &ReleaseId) -> Result<()> {
        let session = self.suite.session;
        let found = find::installed(self.cluster(), release, None).await?.context("the release is gone")?;
        let options = uninstall::Options { no_backup: true, no_receipt: true, ..Default::default() };
        let choices = Choices { volumes: Some(Decision::Keep), ..Choices::default() };
        let (installer, uninstall) = (found.installer, Uninstall::plan(session, found, choices, options).await?);
        let plan = &uninstall.removal.plan;
        self.plans.push(Found { installer, plan: plan.clone() });
        let Some(helm) = &self.suite.helm else { return uninstall.run().await.map(drop) };
        // The samples are in other namespaces too, and all are the suite's own.
        let consent = json!({"data": {"elsewhere": "delete"}});
        absent_as_none(self.cluster().patch(&marker::id(release), &consent).await)?;
        for name in [&release.name].into_iter().chain(&plan.inventory.companions) {
            let mut access = self.cluster().access.clone();
            // The hook's own deadline must run out first, so that it can say why.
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
            let installed = find::installed(self.cluster(), &ReleaseId::new(namespace, RELEASE), None).await?;
            plans.retain(|found| {
                installed
                    .as_ref()
                    .is_none_or(|installed| installed.plan.inventory.release != found.plan.inventory.release)
            });
            plans.splice(0..0, installed);
        }
        for found in plans {
            let all = Some(Decision::Delete);
            let choices = Choices {
                crds: Some(CrdDecision::Delete),
                volumes: all,
                resources: all,
                elsewhere: all,
                include_kept: true,
                ..Choices::default()
            };
            let options = uninstall::Options {
                strip_finalizers: true,
                no_backup: true,
                no_hooks: true,
                no_receipt: true,
                ..Default::default()
            };
            let uninstall = Uninstall::plan(session, found, choices, options).await?;
            if uninstall.removal.report().verdict == Verdict::Leaked {
                let report = uninstall.run().await?;
                let leaked = report.with(ownership::Outcome::Leaked).map(|line| &line.id);
                ensure!(report.verdict != Verdict::Leaked, "these remain: {}", some_of(leaked));
            }
        }
        Ok(())
    }

    /// The release's workloads.
    pub async fn workloads(&self) -> Result<Vec<Value>> {
        let found = find::installed(self.cluster(), &self.release, None).await?;
        let shipped = found.into_iter().flat_map(|found| found.plan.inventory.shipped).map(|shipped| shipped.id);
        let ids = shipped.filter(|id| kinds::WORKLOADS.contains(&id.kind.as_str()));
        let replies = concurrently(ids.map(async |id| self.cluster().get(&id).await)).await;
        Ok(replies.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }

    pub async fn pods(&self) -> Result<Vec<Value>> {
        let workloads = self.workloads().await?;
        Ok(concurrently(workloads.iter().map(|workload| wait::pods_of(self.cluster(), workload))).await.concat())
    }

    pub async fn log(&self, lines: usize) -> Result<Vec<String>> {
        let mut log = Vec::new();
        for pod in self.pods().await? {
            for container in pod["spec"]["containers"].list() {
                let text = self.cluster().log(&pod, container["name"].text(), lines).await?;
                log.extend(text.lines().map(str::to_owned));
            }
        }
        Ok(log)
    }
}

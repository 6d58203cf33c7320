//! The checks of what the operator does with resources.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::{
    leftovers::Baseline,
    stage::{Ending, Stage},
};
use crate::{
    change::wait,
    cluster::ProgressDeadline,
    model::{Mode, OperandScope},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, some_of},
        meta::{Meta, Owner},
    },
};

/// How long an operator that has just shown that it works gets to do what it should not.
const GRACE: Duration = Duration::from_secs(3);
/// How long the pods of an operand get to be created.
const POD_CREATION: Duration = Duration::from_secs(15);

impl Stage<'_> {
    pub async fn check_watch(&mut self, samples: &mut Vec<Meta>) -> Result<Ending> {
        let (watched, outside) = (self.watched.clone(), self.outside.clone());
        let ignored = if self.mode == Mode::AllNamespaces {
            Vec::new()
        } else {
            self.plant(std::slice::from_ref(&outside)).await?
        };
        *samples = self.plant(&watched).await?;
        let started = Instant::now();
        let probes = self.await_watched(samples).await?;
        if !ignored.is_empty() {
            tokio::time::sleep(GRACE.min(started.elapsed() + GRACE / 3)).await;
        }
        let touched = self
            .await_gone(&ignored, Duration::ZERO)
            .await?
            .into_iter()
            .any(|sample| !sample.finalizers.is_empty() || !sample.status_managers.is_empty());
        let is_served = !ignored.is_empty() && (touched || self.unreconciled(&ignored, &self.outside).await?.is_none());
        self.discard(&[probes, ignored.clone()].concat(), self.cluster().access.timeout).await?;
        ensure!(
            !is_served,
            "a sample in {} was reconciled, although the release does not watch there: the operator ignores its watch variable",
            self.outside
        );
        Ok(Ending::Passed(format!(
            "reconciled in {}{}",
            watched.join(" and "),
            if ignored.is_empty() { "" } else { ", and not elsewhere" }
        )))
    }

    /// Waits until the samples are reconciled. Gives those that it created in the release's namespace meanwhile.
    async fn await_watched(&mut self, samples: &[Meta]) -> Result<Vec<Meta>> {
        let (watched, home) = (self.watched.clone(), self.release.namespace.clone());
        let (started, mut deadline) = (Instant::now(), ProgressDeadline::new(self.cluster().access.timeout));
        let (mut probes, mut probe_done) = (Vec::new(), None);
        while let Some(sign) = self.first_unreconciled(samples, &watched).await? {
            // If its own namespace is served and these are not, the cause is plain and need not be waited for.
            if probes.is_empty() && started.elapsed() > GRACE && !watched.contains(&home) {
                probes = self.plant(std::slice::from_ref(&home)).await?;
            }
            if !probes.is_empty() && self.unreconciled(&probes, &home).await?.is_none() {
                let is_decided = probe_done.get_or_insert_with(Instant::now).elapsed() > GRACE + started.elapsed() / 2;
                ensure!(
                    !is_decided,
                    "the operator watches only its own namespace: a sample there is reconciled, but {sign}. Make it \
                     honour its watch variable, or stop claiming {}",
                    self.mode
                );
            }
            ensure!(
                deadline.wait(1).await,
                "after {} s, {sign}, although the release watches there",
                self.cluster().access.timeout.as_secs()
            );
        }
        Ok(probes)
    }

    pub async fn check_admission(&self, installed: &Baseline) -> Result<Ending> {
        let mut deadline = ProgressDeadline::new(POD_CREATION);
        loop {
            let made = installed.news(self).await?;
            if let Some(cause) = self.refusal_of_pods(&made).await? {
                bail!(
                    "admission rejects the operator's pods; where a request is above the LimitRange's default limit, \
                     give the container limits: {cause}"
                );
            }
            let mut owners = 0;
            let mut podless = 0;
            for owner in made
                .iter()
                .filter(|object| kinds::WORKLOADS.contains(&object.id.kind.as_str()) || object.id.kind == "Job")
            {
                let live = self.cluster().get(&owner.id).await?.unwrap_or_default();
                owners += 1;
                podless +=
                    usize::from(live["spec"]["replicas"] != 0 && wait::pods_of(self.cluster(), &live).await.is_empty());
            }
            let pods = made.iter().filter(|object| object.id.kind == "Pod").count();
            if podless == 0 || !deadline.wait(podless).await {
                return Ok(match (owners + pods, podless) {
                    (0, _) => Ending::Skipped("the operator made no pod".into()),
                    (_, 0) => Ending::Passed("its pods were admitted".into()),
                    _ => Ending::Skipped("some of its workloads made no pod, and none was rejected".into()),
                });
            }
        }
    }

    /// From the events of the workloads among `made`, or from the log of an operator that creates pods itself.
    async fn refusal_of_pods(&self, made: &[Meta]) -> Result<Option<String>> {
        let is_lasting_failure = |event: &&Value| {
            event["reason"] == "FailedCreate"
                && made.iter().any(|object| event["involvedObject"]["uid"] == object.uid)
                && !event["message"].text().contains("not found")
        };
        if let Some(event) = self.warnings().await.iter().find(is_lasting_failure) {
            return Ok(Some(event["message"].text().into()));
        }
        let is_refusal = |line: &String| {
            (line.contains("pods ") && line.contains("is forbidden: ") && !line.contains(" cannot "))
                || (line.contains("Pod \"") && line.contains("is invalid"))
        };
        // Without the log, the check finds no pod and is skipped.
        Ok(self.log(1000).await.unwrap_or_default().into_iter().find(is_refusal))
    }

    pub async fn check_rbac(&self) -> Result<Ending> {
        let denial = regex::Regex::new(
            r#"cannot (\w+) resource \\*"([\w./-]+)\\*" in API group \\*"([\w.-]*)\\*"( in the namespace| at the cluster scope)"#,
        )?;
        if self.pods().await?.is_empty() {
            return Ok(Ending::Skipped("the operator has no pod whose log could be read".into()));
        }
        let log = match self.log(100_000).await {
            Ok(log) => log,
            Err(error) => return Ok(Ending::Skipped(format!("the operator's log cannot be read: {error:#}"))),
        };
        let describe = |found: regex::Captures| {
            format!("{} {}.{}", &found[1], &found[2], &found[3]).trim_end_matches('.').to_owned()
                + if found[4].contains("cluster") { " cluster-wide" } else { "" }
        };
        let denied: BTreeSet<_> = log.iter().filter_map(|line| denial.captures(line)).map(describe).collect();
        ensure!(
            denied.is_empty(),
            "the operator's log shows that it may not {}: add that to its rules, or limit it to what it watches",
            Vec::from_iter(denied).join(", ")
        );
        Ok(Ending::Passed("its log shows no denial".into()))
    }

    pub async fn check_delete(&self, samples: &[Meta], installed: &Baseline) -> Result<Ending> {
        let count = self.operands(installed).await?.len();
        self.delete_in_order(samples).await?;
        self.expect_no_operands(installed, GRACE).await?;
        Ok(Ending::Passed(format!("{count} objects went with the samples")))
    }

    pub async fn check_churn(&mut self, installed: &Baseline) -> Result<Ending> {
        let total = usize::from(self.suite.options.churn.unwrap_or(20));
        let (samples, watched) = (self.samples().collect::<Vec<_>>(), self.watched.clone());
        let mut churned = Vec::new();
        for number in 0..total {
            let (crd, sample) = samples[number % samples.len()];
            let resource =
                self.plant_one(crd, sample, &watched[number % watched.len()], &format!("-churn-{number}")).await?;
            // Different delays meet the operator at different points of its work.
            tokio::time::sleep(Duration::from_millis(15 * (number as u64 % 5))).await;
            if number == total / 2 {
                // A restart would hide work that the operator has put off.
                tokio::time::sleep(GRACE / 2).await;
                for pod in self.pods().await?.iter().map(Meta::of) {
                    self.cluster().delete(&pod.id, &pod.uid, false).await?;
                }
            }
            let mut deadline = ProgressDeadline::new(self.cluster().access.timeout);
            while self.cluster().delete(&resource.id, &resource.uid, false).await.is_err() && deadline.wait(1).await {}
            churned.push(resource);
        }
        let workloads: Vec<_> = self.workloads().await?.iter().map(ObjectId::of).collect();
        wait::until_ready(self.suite.session, &workloads).await?;
        self.delete_in_order(&churned).await?;
        tokio::time::sleep(GRACE / 2).await;
        match self.expect_no_operands(installed, GRACE).await {
            Ok(()) => Ok(Ending::Passed(format!("{total} resources left nothing, across a restart"))),
            Err(error) => bail!(
                "a delete overtook its create, or a restart lost a cleanup. Of {total} resources deleted at once, {error}"
            ),
        }
    }

    /// What has come since the install and is an operand: declared, or in a namespace where only samples are.
    async fn operands(&self, installed: &Baseline) -> Result<Vec<Meta>> {
        let mut news = installed.news(self).await?;
        let is_declared = |object: &Meta| {
            self.suite
                .model
                .operands
                .iter()
                .any(|operand| operand.scope != OperandScope::Own && object.matches(&operand.labels))
        };
        let is_beside_samples = |object: &Meta| {
            self.watched.iter().any(|namespace| object.id.is_in(namespace)) && !object.id.is_in(&self.release.namespace)
        };
        let has_resource_as_owner = |object: &Meta| {
            object.owners.iter().any(|owner| self.suite.model.crds.iter().any(|crd| crd.kind() == owner.kind))
        };
        news.retain(|object| {
            (is_declared(object) || is_beside_samples(object) || has_resource_as_owner(object))
                && object.id.kind != kinds::CLAIM
                && !self.made.iter().any(|own| own.uid == object.uid)
        });
        Ok(news)
    }

    /// Whether garbage collection will never take it.
    fn escapes_collection(&self, object: &Meta) -> bool {
        let is_namespaced =
            |owner: &Owner| self.cluster().kind(owner.group(), &owner.kind).is_none_or(|it| it.namespaced);
        let has_invalid_owner = object.id.namespace.is_none() && object.owners.iter().any(is_namespaced);
        !object.deleting && object.id.kind != "Endpoints" && (object.owners.is_empty() || has_invalid_owner)
    }

    /// Removes what it finds in the test's namespaces, so that the next check starts clean.
    async fn expect_no_operands(&self, installed: &Baseline, grace: Duration) -> Result<()> {
        let (started, mut deadline) = (Instant::now(), ProgressDeadline::new(self.cluster().access.timeout));
        loop {
            let left = self.operands(installed).await?;
            let stray: Vec<_> = left.iter().filter(|object| self.escapes_collection(object)).collect();
            if left.is_empty() {
                return Ok(());
            }
            if (stray.is_empty() || started.elapsed() < grace) && deadline.wait(left.len()).await {
                continue;
            }
            let cause = match stray.first() {
                Some(first) if first.owners.is_empty() => "with no owner reference, and no finalizer removed it",
                Some(_) => "with an invalid owner reference: a cluster-scoped object cannot have a namespaced owner",
                None => "although it has an owner or is being deleted",
            };
            let names = if stray.is_empty() {
                some_of(left.iter().map(|object| &object.id))
            } else {
                some_of(stray.iter().map(|object| &object.id))
            };
            let inside: Vec<_> = left
                .iter()
                .filter(|object| self.namespaces().iter().any(|namespace| object.id.is_in(namespace)))
                .cloned()
                .collect();
            self.discard(&inside, self.cluster().access.timeout).await?;
            bail!("{names} stayed, {cause}");
        }
    }
}

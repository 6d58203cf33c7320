//! Creating samples, and seeing whether they are reconciled.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::stage::Stage;
use crate::{
    cluster::{ApiError, ProgressDeadline, Refusal, readiness},
    model::{Crd, OperandScope},
    object::{json::Json, meta::Meta},
};

impl<'a> Stage<'a> {
    pub fn samples(&self) -> impl Iterator<Item = (&'a Crd, &'a Value)> + use<'a> {
        // Last drained, first created.
        self.samples_of
            .unwrap_or(self.suite.model)
            .crds
            .iter()
            .rev()
            .flat_map(|crd| crd.samples.iter().map(move |sample| (crd, sample)))
    }

    /// Why it cannot be seen whether a resource is reconciled, if it cannot.
    pub fn lack_of_signs(&self) -> Option<&'static str> {
        match self.samples().next() {
            None => Some("the spec has no sample"),
            Some(_)
                if self.samples().any(|(crd, _)| crd.ready_condition.is_some())
                    || self.suite.model.operands.iter().any(|operand| operand.scope == OperandScope::Watched) =>
            {
                None
            }
            Some(_) => Some("nothing shows that a sample is reconciled: declare `operands`, or a `readyCondition`"),
        }
    }

    pub async fn plant_one(&mut self, crd: &Crd, sample: &Value, namespace: &str, suffix: &str) -> Result<Meta> {
        let mut object = sample.clone();
        object["metadata"]["name"] = json!(format!("{}{suffix}", sample.name()));
        object["metadata"]["namespace"] = json!(crd.namespaced().then_some(namespace));
        let mut deadline = ProgressDeadline::new(self.cluster().access.timeout);
        // A pod is ready a moment before its Service routes to it.
        let is_early = |error: &ApiError| matches!(error.refusal, Refusal::DeadWebhook(_) | Refusal::UnknownKind);
        loop {
            match self.create(&object).await {
                Err(error) if error.downcast_ref().is_some_and(is_early) && deadline.wait(1).await => {
                    self.cluster().rediscover().await?
                }
                result => return result,
            }
        }
    }

    /// Cluster-scoped samples are created once, with those of the first watched namespace.
    pub async fn plant(&mut self, namespaces: &[String]) -> Result<Vec<Meta>> {
        let mut planted = Vec::new();
        for namespace in namespaces {
            let is_first = self.watched.first() == Some(namespace);
            for (crd, sample) in self.samples().filter(|(crd, _)| crd.namespaced() || is_first) {
                planted.push(self.plant_one(crd, sample, namespace, "").await?);
            }
        }
        Ok(planted)
    }

    /// What shows that the samples of a namespace are not reconciled yet.
    pub async fn unreconciled(&self, samples: &[Meta], namespace: &str) -> Result<Option<String>> {
        let model = self.suite.model;
        let mut has_condition = false;
        for sample in samples.iter().filter(|sample| sample.id.namespace().unwrap_or(&self.watched[0]) == namespace) {
            let Some(name) = model
                .crds
                .iter()
                .find(|crd| sample.id.is(crd.group(), crd.kind()))
                .and_then(|crd| crd.ready_condition.as_ref())
            else {
                continue;
            };
            has_condition = true;
            if self
                .cluster()
                .get(&sample.id)
                .await?
                .is_none_or(|live| readiness::condition(&live, name, "True").is_none())
            {
                return Ok(Some(format!("the {} does not have the condition {name}", sample.id)));
            }
        }
        for operand in model.operands.iter().filter(|operand| operand.scope == OperandScope::Watched && !has_condition)
        {
            let kind = self
                .cluster()
                .discovery()
                .kinds
                .iter()
                .find(|kind| (&kind.group, &kind.plural) == (&operand.group, &operand.plural))
                .cloned();
            if let Some(kind) = kind
                && self
                    .cluster()
                    .list_metadata(&kind, Some(namespace), None)
                    .await?
                    .iter()
                    .any(|object| object.matches(&operand.labels))
            {
                return Ok(None);
            }
        }
        Ok((!has_condition).then(|| format!("no declared operand has appeared in {namespace}")))
    }

    pub async fn first_unreconciled(&self, samples: &[Meta], namespaces: &[String]) -> Result<Option<String>> {
        for namespace in namespaces {
            if let Some(sign) = self.unreconciled(samples, namespace).await? {
                return Ok(Some(sign));
            }
        }
        Ok(None)
    }

    pub async fn await_reconciled(&self, samples: &[Meta], namespaces: &[String]) -> Result<()> {
        let mut deadline = ProgressDeadline::new(self.cluster().access.timeout);
        while let Some(sign) = self.first_unreconciled(samples, namespaces).await? {
            ensure!(deadline.wait(1).await, "after {} s, {sign}", self.cluster().access.timeout.as_secs());
        }
        Ok(())
    }

    pub async fn delete_in_order(&self, samples: &[Meta]) -> Result<()> {
        for crd in &self.suite.model.crds {
            let batch: Vec<_> =
                samples.iter().filter(|sample| sample.id.is(crd.group(), crd.kind())).cloned().collect();
            for sample in &batch {
                self.cluster().delete(&sample.id, &sample.uid, false).await?;
            }
            if let Some(stuck) = self.await_gone(&batch, self.cluster().access.timeout).await?.first() {
                bail!(
                    "the {} does not go: the operator has not removed its finalizer {}",
                    stuck.id,
                    stuck.finalizers.join(", ")
                );
            }
        }
        Ok(())
    }
}

//! Renders a chart as an install or upgrade would, and says in plain words why that fails.

use std::ffi::OsString;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::{
    chart::Chart,
    command::Helm,
    rendering::Rendering,
    value_faults,
    value_faults::Fault,
    values::{Layers, is_only_null},
};
use crate::{cluster::Cluster, object::release::ReleaseId};

pub struct Trial<'a> {
    pub cluster: &'a Cluster,
    pub helm: &'a Helm,
    pub release: &'a ReleaseId,
    pub chart: &'a Chart,
    /// Flags for this rendering alone.
    pub further: Vec<OsString>,
}

impl Trial<'_> {
    /// As in Helm's own reuse of values, a null drops a carried value, and is then not there for the schema to refuse.
    /// If any was dropped, this also gives the values that are left.
    pub async fn render(&self, layers: &Layers) -> Result<(Rendering, Option<Layers>)> {
        let error = match self.once(layers).await {
            Ok(rendering) => return Ok((rendering, None)),
            Err(error) => error,
        };
        let faults = self.faults(&error);
        if faults.is_empty() || layers.carried.is_null() {
            return Err(self.explain(error, layers).await);
        }
        let merged = layers.merged(self.helm).await?;
        let is_dropped = |pointer: &&str| {
            layers.carried.pointer(pointer).is_some() && merged.pointer(pointer).is_some_and(is_only_null)
        };
        let dropped: Vec<_> = faults.iter().map(|fault| fault.pointer.as_str()).filter(is_dropped).collect();
        if dropped.is_empty() {
            return Err(self.explain(error, layers).await);
        }
        let fewer = layers.without(merged, &dropped);
        match self.once(&fewer).await {
            Ok(rendering) => Ok((rendering, Some(fewer))),
            Err(error) => Err(self.explain(error, layers).await),
        }
    }

    async fn once(&self, layers: &Layers) -> Result<Rendering> {
        let (helm, flags) = layers.pass_to(self.helm);
        self.chart.render(&helm, self.release, Some(self.cluster), &[flags, self.further.clone()].concat()).await
    }

    fn faults(&self, error: &anyhow::Error) -> Vec<Fault> {
        value_faults::refused(&error.to_string(), self.chart.name())
    }

    async fn explain(&self, error: anyhow::Error, layers: &Layers) -> anyhow::Error {
        let faults = self.faults(&error);
        if faults.is_empty() {
            return self.refuse_forbidden_lookup(&error.to_string()).err().unwrap_or(error);
        }
        let given = if layers.carried.is_null() { Ok(Value::Null) } else { layers.given_alone(self.helm).await };
        let is_carried = |pointer: &str| {
            layers.carried.pointer(pointer).is_some() && given.as_ref().is_ok_and(|it| it.pointer(pointer).is_none())
        };
        let line = |fault: &Fault| format!("\n  - {}", fault.explain(&self.chart.folder, is_carried(&fault.pointer)));
        let mut lines: Vec<_> = faults.iter().map(line).collect();
        // Helm's order changes from run to run.
        lines.sort_by(|a, b| a.split(": ").next().cmp(&b.split(": ").next()));
        anyhow!("the chart {} does not take these values, so nothing was changed:{}", self.chart.name(), lines.concat())
    }

    /// Helm wraps the server's refusal in a trace of every template on the way, and passes on no status.
    fn refuse_forbidden_lookup(&self, error: &str) -> Result<()> {
        let cause = error.split_once("error calling lookup:").map_or("", |(_, cause)| cause.trim());
        if !cause.contains("is forbidden") {
            return Ok(());
        }
        let skips = self.further.iter().any(|flag| flag.to_string_lossy().ends_with("crds.policy=skip"));
        match self.chart.values_prefix().filter(|_| cause.starts_with("customresourcedefinitions")) {
            Some(prefix) if skips => bail!(
                "you may not read CRDs, so the chart cannot check that this upgrade keeps them. Have a cluster admin \
                 confirm that each has helm.sh/resource-policy=keep, and add --set {prefix}crds.checkSkipped=false"
            ),
            Some(_) => bail!(
                "the chart manages its CRDs, and you may not read CRDs. Have a cluster admin apply them, and add \
                 --crds skip"
            ),
            None => bail!("the chart looks up an object that you may not read: {cause}. Ask a cluster admin for that"),
        }
    }
}

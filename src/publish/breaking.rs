//! Refuses a version that breaks a CRD. Plain Helm and OLM apply what is published, so nothing checks it later.

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use super::{archive, archive::PackedChart, parse_version, shipped_crds};
use crate::{
    check::{change, change::Impact},
    files::Files,
    model::Model,
    object::{chart::ChartMetadata, json::Json, yaml},
    render::chart::COMPANIONS,
};

/// What a destination holds of a package. A version is `None` where something else has its name, or only a part.
pub trait Published {
    async fn chart_versions(&self, name: &str) -> Result<Vec<String>>;
    async fn chart(&self, name: &str, version: &str) -> Result<Option<Files>>;
    async fn bundle_versions(&self) -> Result<Vec<String>>;
    async fn bundle(&self, version: &str) -> Result<Option<Files>>;
}

/// `charts` are the main chart and its CRD charts.
pub async fn check_charts(model: &Model, charts: &[PackedChart], published: &impl Published) -> Result<()> {
    let name = &model.spec.name;
    let versions = published.chart_versions(name).await.map_err(cannot_compare("the published charts"))?;
    for version in lower_versions(model, versions) {
        let earlier = format!("the chart {name} {version}");
        let Some(old) = chart_crds(name, &version, published).await.map_err(cannot_compare(&earlier))? else {
            continue;
        };
        let mut new = Vec::new();
        for chart in charts {
            let files = archive::unpack_chart(&chart.bytes)?;
            new.extend(shipped_crds::of_chart(&files).map_err(cannot_compare(&earlier))?);
        }
        return refuse_breaking(model, &earlier, &old, &new);
    }
    Ok(())
}

pub async fn check_bundle(model: &Model, bundle: &Files, published: &impl Published) -> Result<()> {
    let versions = published.bundle_versions().await.map_err(cannot_compare("the published bundles"))?;
    for version in lower_versions(model, versions) {
        let earlier = format!("the bundle {} {version}", model.spec.name);
        let Some(files) = published.bundle(&version).await.map_err(cannot_compare(&earlier))? else { continue };
        let old = shipped_crds::of_bundle(&files).map_err(cannot_compare(&earlier))?;
        return refuse_breaking(model, &earlier, &old, &shipped_crds::of_bundle(bundle)?);
    }
    Ok(())
}

/// Highest first.
pub fn lower_versions(model: &Model, mut versions: Vec<String>) -> Vec<String> {
    let own = parse_version(&model.spec.version);
    versions.retain(|text| parse_version(text).is_some_and(|version| Some(version) < own));
    versions.sort_by_cached_key(|text| std::cmp::Reverse(parse_version(text)));
    versions
}

/// With those of its CRD charts, since a CRD may move between them from one version to the next.
async fn chart_crds(name: &str, version: &str, published: &impl Published) -> Result<Option<Vec<Value>>> {
    let Some(chart) = published.chart(name, version).await? else { return Ok(None) };
    let mut crds = shipped_crds::of_chart(&chart)?;
    let metadata = String::from_utf8_lossy(chart.get("Chart.yaml").unwrap_or_default());
    let metadata = yaml::parse(&metadata, "Chart.yaml")?.pop().unwrap_or_default();
    for companion in ChartMetadata(&metadata).annotations()[COMPANIONS].text().split_terminator(',') {
        let chart = published.chart(companion, version).await?;
        crds.extend(shipped_crds::of_chart(&chart.ok_or_else(|| anyhow!("its CRD chart {companion} is missing"))?)?);
    }
    Ok(Some(crds))
}

fn cannot_compare(earlier: &str) -> impl Fn(anyhow::Error) -> anyhow::Error {
    move |error| {
        anyhow!(
            "cannot compare the CRDs with {earlier}: {error:#}. Nothing was published. \
             To publish without comparing, add --allow-breaking"
        )
    }
}

fn refuse_breaking(model: &Model, earlier: &str, old: &[Value], new: &[Value]) -> Result<()> {
    let mut lines = Vec::new();
    for before in old {
        let name = before.name();
        let Some(after) = new.iter().find(|crd| crd.name() == name) else {
            lines.push(format!("{name}: the CRD is removed"));
            continue;
        };
        let breaking = change::compare(before, after).into_iter().filter(|change| change.impact > Impact::Harmless);
        lines.extend(breaking.map(|change| format!("{name}: {change}")));
    }
    ensure!(
        lines.is_empty(),
        "{} has breaking changes from {earlier}, so nothing was published. Undo them, or add --allow-breaking:\n  {}",
        model.spec.version,
        lines.join("\n  ")
    );
    Ok(())
}

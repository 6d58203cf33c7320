//! Refuses a version that breaks a CRD. Plain Helm and OLM apply what is published, so nothing checks it later.

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use super::{archive, archive::PackedChart, parse_version, shipped_crds};
use crate::{
    Spec,
    check::{change, change::Impact},
    files::Files,
    model::Model,
    object::{chart::ChartMetadata, json::Json},
    render::chart::COMPANIONS,
};

/// What a destination holds of a package. A version is `None` where something else has its name, or only a part.
pub trait Published {
    async fn chart_versions(&self, name: &str) -> Result<Vec<String>>;
    async fn chart(&self, name: &str, version: &str) -> Result<Option<Files>>;
    async fn bundle_versions(&self) -> Result<Vec<String>>;
    async fn bundle(&self, version: &str) -> Result<Option<Files>>;
    async fn manifests_versions(&self) -> Result<Vec<String>>;
    async fn manifests(&self, version: &str) -> Result<Option<Files>>;
}

/// `charts` are the main chart and its CRD charts.
pub async fn check_charts(
    model: &Model,
    charts: &[PackedChart],
    published: &impl Published,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let name = &model.spec.name;
    let versions = published.chart_versions(name).await.map_err(cannot_compare("the published charts"))?;
    if model.spec.chart.base.is_some() {
        // Only Helm can make CRDs of an author's own templates.
        let own = || Ok(model.crds.iter().map(|crd| crd.definition.clone()).collect());
        let crds_of = async |version: &str| match published.chart(name, version).await? {
            Some(chart) => crate::base::crds_of(model, chart).await.map(Some),
            None => Ok(None),
        };
        return check(model, "chart", versions, own, crds_of, progress).await;
    }
    let own = || {
        let of_chart = |chart: &PackedChart| shipped_crds::of_chart(&archive::unpack_chart(&chart.bytes)?);
        Ok(charts.iter().map(of_chart).collect::<Result<Vec<_>>>()?.concat())
    };
    check(model, "chart", versions, own, async |version| chart_crds(name, version, published).await, progress).await
}

pub async fn check_bundle(
    model: &Model,
    bundle: &Files,
    published: &impl Published,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let versions = published.bundle_versions().await.map_err(cannot_compare("the published bundles"))?;
    let crds_of =
        async |version: &str| published.bundle(version).await?.as_ref().map(shipped_crds::of_bundle).transpose();
    check(model, "bundle", versions, || shipped_crds::of_bundle(bundle), crds_of, progress).await
}

pub async fn check_manifests(
    model: &Model,
    files: &Files,
    published: &impl Published,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let versions = published.manifests_versions().await.map_err(cannot_compare("the published manifests"))?;
    let crds_of =
        async |version: &str| published.manifests(version).await?.as_ref().map(shipped_crds::of_manifests).transpose();
    check(model, "manifests of", versions, || shipped_crds::of_manifests(files), crds_of, progress).await
}

/// Compares this version's CRDs with those of its neighbours among `versions`.
async fn check(
    model: &Model,
    kind: &str,
    versions: Vec<String>,
    own: impl Fn() -> Result<Vec<Value>>,
    crds_of: impl AsyncFn(&str) -> Result<Option<Vec<Value>>>,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let Spec { name, version: ours, .. } = &model.spec;
    for version in lower_versions(model, versions.clone()) {
        let earlier = format!("the {kind} {name} {version}");
        let Some(old) = crds_of(&version).await.map_err(cannot_compare(&earlier))? else { continue };
        let lines = breaking_changes(&old, &own().map_err(cannot_compare(&earlier))?);
        ensure!(
            lines.is_empty(),
            "{ours} has breaking changes from {earlier}, so nothing was published. Undo them, or add --allow-breaking:\n  {}",
            lines.join("\n  ")
        );
        break;
    }
    // A backport's users upgrade to the next higher version. That one cannot change any more, so this only warns.
    let higher = versions.iter().filter(|text| parse_version(text) > parse_version(ours));
    if let Some(version) = higher.min_by_key(|text| parse_version(text)) {
        let later = format!("the {kind} {name} {version}");
        match crds_of(version).await.and_then(|crds| crds.map(|new| Ok(breaking_changes(&own()?, &new))).transpose()) {
            Ok(Some(lines)) if !lines.is_empty() => progress(&format!(
                "An upgrade from {ours} to {later} breaks its users. Publish a higher version that does not:\n  {}",
                lines.join("\n  ")
            )),
            Ok(_) => {}
            Err(error) => progress(&format!("The CRDs were not compared with {later}: {error:#}")),
        }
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
    for companion in companions(&chart, version, published).await? {
        crds.extend(shipped_crds::of_chart(&companion)?);
    }
    Ok(Some(crds))
}

/// A chart's CRD charts, in order.
pub async fn companions(chart: &Files, version: &str, published: &impl Published) -> Result<Vec<Files>> {
    let (metadata, mut charts) = (archive::chart_metadata(chart)?, Vec::new());
    for name in ChartMetadata(&metadata).annotations()[COMPANIONS].text().split_terminator(',') {
        charts.push(published.chart(name, version).await?.ok_or_else(|| anyhow!("its CRD chart {name} is missing"))?);
    }
    Ok(charts)
}

fn cannot_compare(earlier: &str) -> impl Fn(anyhow::Error) -> anyhow::Error {
    move |error| {
        anyhow!(
            "cannot compare the CRDs with {earlier}: {error:#}. Nothing was published. \
             To publish without comparing, add --allow-breaking"
        )
    }
}

fn breaking_changes(old: &[Value], new: &[Value]) -> Vec<String> {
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
    lines
}

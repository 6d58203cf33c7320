//! `import` of a chart that is not kept: renders it in each way that the import compares.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures::future::{join_all, try_join_all};
use semver::Version;
use serde_json::Value;

use super::rendering::{Conditions, Given, Renderer};
use crate::{
    files::Files,
    import::{
        Identity, Imported,
        chart::{self, Release, Renderings, Source, Variant},
    },
    installer::{
        Location, Values,
        helm::{
            chart::{Chart, Charts},
            rendering::Rendering,
        },
    },
    object::{
        chart::{ChartMetadata, leaves_of},
        common::Object,
        json::Json,
        kube_range::KubeRange,
        yaml,
    },
};

/// What the author says of the release to read.
pub struct Choices<'a> {
    pub values: &'a Values,
    /// A name to keep as it is.
    pub release: Option<&'a str>,
    pub kubernetes: Option<&'a Version>,
    pub apis: &'a [String],
}

fn objects_of(rendering: &Rendering) -> Vec<Value> {
    let all = rendering.folder_crds.iter().chain(&rendering.objects);
    all.filter(|object| Object(object).metadata().is_object()).cloned().collect()
}

pub async fn convert(reference: &str, choices: Choices<'_>, identity: &Identity) -> Result<Imported> {
    let package = Charts::fetch(&Location::at(reference)).await?;
    let (main, given) = (&package.main, Given::Flags(choices.values));
    let metadata = ChartMetadata(&main.metadata);
    ensure!(
        main.values_prefix().is_none(),
        "dunnage generated the chart {}: use the spec that it came from",
        main.name()
    );
    let mut renderer = Renderer::open(main).await?;
    renderer.usual = renderer.usual.with_apis(choices.apis);
    if let Some(version) = choices.kubernetes {
        renderer.usual.kubernetes = version.clone();
    }
    let needed_apis = renderer.find_apis(given).await;
    let [first, other, as_itself, longest] = chart::releases(main.name(), choices.release);
    let render = async |(release, namespace): &(String, &str)| {
        let install = renderer.render_under(&renderer.usual, release, namespace, given).await?;
        let upgrade = renderer.render_upgrade(release, namespace, given).await;
        let upgrade = upgrade.map(|result| result.ok().as_ref().map(objects_of));
        anyhow::Ok((Release { install: objects_of(&install), upgrade }, install))
    };
    let (mut releases, renderings): (Vec<_>, Vec<_>) =
        try_join_all([&first, &first, &other, &as_itself].map(&render)).await?.into_iter().unzip();
    let mut next = || releases.remove(0);
    let renderings_to_compare = Renderings {
        first: next(),
        again: next(),
        other: next(),
        as_itself: next(),
        // A chart may refuse such a name.
        longest: render(&longest).await.ok().map(|(release, _)| release),
        variants: variants(&renderer, metadata, &first, given).await,
    };
    let own = Files::read_top(&main.folder, |name| name == "values.yaml")?;
    let source = Source {
        metadata,
        kubernetes: renderer.usual.kubernetes.clone(),
        needed_apis,
        folder_crds: renderings[0].folder_crds.iter().map(|crd| crd.name().to_owned()).collect(),
        values: leaves_of(&yaml::parse_values(own.get("values.yaml").unwrap_or_default())?).len(),
        has_notes: main.folder.join("templates/NOTES.txt").is_file(),
        subcharts: subcharts(main, &renderings[0]),
        with_lookup: renderer.questions.with_lookup.clone(),
        with_revision: renderer.questions.with_revision.clone(),
    };
    chart::import(source, renderings_to_compare, choices.release, identity)
}

/// The same release on each other kind of cluster that the chart can tell from the usual one.
async fn variants(
    renderer: &Renderer,
    metadata: ChartMetadata<'_>,
    (release, namespace): &(String, &str),
    given: Given<'_>,
) -> Vec<Variant> {
    let (questions, usual, mut clusters) = (&renderer.questions, &renderer.usual, Vec::new());
    if questions.asks_for_version || questions.asks_for_apis {
        for kubernetes in KubeRange::parse(metadata.kube_version()).ends() {
            let place = match kubernetes.minor.cmp(&usual.kubernetes.minor) {
                std::cmp::Ordering::Less => format!("on Kubernetes 1.{}", kubernetes.minor),
                std::cmp::Ordering::Equal => continue,
                std::cmp::Ordering::Greater => format!("on a Kubernetes after 1.{}", usual.kubernetes.minor),
            };
            clusters.push((place, "--kube-version".to_owned(), Conditions { kubernetes, ..usual.clone() }));
        }
    }
    for (group, apis) in questions.optional_apis.iter().filter(|(_, apis)| !apis.is_subset(&usual.apis)) {
        let flag = format!("--api-versions {}", Vec::from_iter(apis.iter().map(String::as_str)).join(","));
        clusters.push((format!("on a cluster that serves {group}"), flag, usual.with_apis(apis)));
    }
    let render = async |(place, flag, conditions): (String, String, Conditions)| {
        let rendering = renderer.render_under(&conditions, release, namespace, given).await;
        Variant { place, flag, objects: rendering.ok().as_ref().map(objects_of) }
    };
    join_all(clusters.into_iter().map(&render)).await
}

/// The name of each, and whether it gave any object.
fn subcharts(chart: &Chart, rendering: &Rendering) -> Vec<(String, bool)> {
    let used = rendering.sources.iter().filter_map(|source| source.strip_prefix("charts/")?.split('/').next());
    let used: BTreeSet<_> = used.collect();
    // Without a switch, one that gives nothing is a library.
    let dependencies = chart.metadata["dependencies"].list().iter();
    let switched = dependencies.filter(|entry| !entry["condition"].is_blank() || !entry["tags"].is_blank());
    let names = switched.map(|entry| entry["alias"].as_str().unwrap_or(entry["name"].text()));
    let all: BTreeSet<_> = names.chain(used.iter().copied()).collect();
    all.into_iter().map(|name| (name.to_owned(), used.contains(name))).collect()
}

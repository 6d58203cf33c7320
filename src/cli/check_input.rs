//! Reads what `check` is given, and has Helm render it if it is a chart.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    Spec,
    check::{
        package::{Package, RenderedChart},
        upgrade::ChartInterface,
    },
    files::Files,
    input::{
        Input, Located,
        collection::{Collection, Member},
    },
    installer::{
        Location, Values,
        helm::{
            Helm,
            chart::{Chart, Charts},
        },
    },
    object::{json::Json, kinds, release::ReleaseId},
    problem::{Place, Source},
};

pub fn interface_of(chart: &Chart) -> Result<ChartInterface> {
    ChartInterface::of(&Files::read_top(&chart.folder, |top| top == "templates" || top.starts_with("values."))?)
}

async fn render(location: &Location, values: &Values) -> Result<RenderedChart> {
    let helm = Helm::find().await?;
    let (package, reference) = (Charts::fetch(location).await?, &location.reference);
    let (first, second, arguments) =
        (ReleaseId::new("first", "one"), ReleaseId::new("second", "two"), values.arguments());
    let (mut rendering, other) = futures::try_join!(
        package.main.render(&helm, &first, None, &arguments),
        package.main.render(&helm, &second, None, &arguments)
    )?;
    // A rendered line says nothing of the template's, so a place is only a file.
    let place = |file: &str| {
        Place::new(&Source::new(format!("{}/{file}", reference.trim_end_matches('/')), String::new()), 0, "")
    };
    let record_size = package.main.record_size(&rendering)?;
    for companion in &package.companions {
        let mut crds = companion.render(&helm, &first, None, &[]).await?.objects;
        crds.retain(|object| object.kind() == kinds::CRD);
        rendering.sources.extend(crds.iter().map(|_| "Chart.yaml".to_owned()));
        rendering.objects.extend(crds);
    }
    let mut sources = rendering.sources.iter();
    let mut locate = |objects: Vec<Value>| {
        objects
            .into_iter()
            .zip(sources.by_ref())
            .map(|(object, source)| Located { object, place: place(source) })
            .collect()
    };
    Ok(RenderedChart {
        metadata: package.main.metadata.clone(),
        folder_crds: locate(rendering.folder_crds),
        templated: locate(rendering.objects),
        other_release: other.objects,
        record_size,
        interface: interface_of(&package.main)?,
        place: place("Chart.yaml"),
    })
}

pub async fn open_chart(location: &Location, values: &Values) -> Result<Package> {
    Ok(Package::Chart(render(location, values).await?))
}

pub async fn open(reference: &str, values: &Values) -> Result<Package> {
    Ok(match Input::read(reference)? {
        Input::Spec(path) => Package::Spec(crate::base::read(Spec::load_leniently(&path)?)?.into()),
        Input::Manifests(objects) => Package::Manifests(objects),
        Input::Bundle(bundle) => Package::Bundle(bundle),
        Input::Chart(reference) => open_chart(&Location::at(reference), values).await?,
    })
}

pub async fn open_member(member: &Member, values: &Values) -> Result<Package> {
    let path = member.path.display().to_string();
    ensure!(member.path.exists(), "{path} is in the folder's index.yaml, and is missing: put it back");
    open(&path, values).await
}

/// One package, or the newest of each in a generated or published folder.
pub async fn open_all(reference: &str, values: &Values) -> Result<Vec<Package>> {
    let Some(collection) = Collection::open(Path::new(reference))? else {
        return Ok(vec![open(reference, values).await?]);
    };
    let mut packages = Vec::new();
    for member in collection.newest() {
        packages.push(open_member(member, values).await?);
    }
    Ok(packages)
}

//! Reads what `check` is given, and has Helm render it if it is a chart.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    Spec,
    base::{Given, Renderer},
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
            chart::{Chart, Charts},
            rendering::Rendering,
        },
    },
    object::{json::Json, kinds, kinds::ObjectId, names::LONGEST_RELEASE},
    problem::{Place, Source},
};

pub fn interface_of(chart: &Chart) -> Result<ChartInterface> {
    ChartInterface::of(&Files::read_top(&chart.folder, |top| top == "templates" || top.starts_with("values."))?)
}

/// Adds the objects that only `upgrade` has.
fn add_upgrade(rendering: &mut Rendering, upgrade: Rendering) {
    let known: BTreeSet<_> = rendering.objects.iter().map(ObjectId::of).collect();
    let sources = upgrade.sources.into_iter().skip(upgrade.folder_crds.len());
    for (object, source) in upgrade.objects.into_iter().zip(sources) {
        if !known.contains(&ObjectId::of(&object)) {
            rendering.objects.push(object);
            rendering.sources.push(source);
        }
    }
}

async fn render(location: &Location, values: &Values) -> Result<RenderedChart> {
    let (package, reference) = (Charts::fetch(location).await?, &location.reference);
    let (mut renderer, given) = (Renderer::open(&package.main).await?, Given::Flags(values));
    renderer.find_apis(given).await;
    let install =
        async |release: &str, namespace: &str| renderer.render_under(&renderer.usual, release, namespace, given).await;
    let second = async {
        match install(&format!("{:x<LONGEST_RELEASE$}", "second-"), "two").await {
            // A chart may refuse such a name.
            Err(_) => install("second", "two").await,
            rendered => rendered,
        }
    };
    let (mut rendering, other) = futures::try_join!(install("first", "one"), second)?;
    // Many charts refuse an upgrade where they find no cluster.
    if let Some(Ok(upgrade)) = renderer.render_upgrade("first", "one", given).await {
        add_upgrade(&mut rendering, upgrade);
    }
    // A rendered line says nothing of the template's, so a place is only a file.
    let place = |file: &str| {
        Place::new(&Source::new(format!("{}/{file}", reference.trim_end_matches('/')), String::new()), 0, "")
    };
    let record_size = package.main.record_size(&rendering)?;
    for companion in &package.companions {
        let mut crds = Renderer::open(companion).await?.render("first", "one", &Value::Null).await?.objects;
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

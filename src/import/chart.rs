//! A chart, through Helm. It is rendered under marked names, so that each use of them becomes a placeholder.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders};
use crate::{
    lifecycle::{
        ReleaseId,
        helm::{Helm, Values, chart::Chart},
    },
    model::placeholder::NAMESPACE,
    object::{
        json::{Json, merge, visit_texts},
        kinds,
        kinds::ObjectId,
    },
};

/// Names of a release and its namespace that no chart holds. Short, so that no name is cut for their length.
const MARKS: [(&str, &str); 2] = [("zqrl", "zqns"), ("zxre", "zxna")];
const FULLNAME: &str = "${dunnage.fullname}";

/// `pinned` is a release name to keep as it is.
pub async fn import(
    helm: &Helm,
    chart: &Chart,
    values: &Values,
    pinned: Option<&str>,
    identity: &Identity,
) -> Result<Imported> {
    let (metadata, arguments) = (&chart.metadata, values.arguments());
    let name = metadata["name"].text();
    ensure!(!chart.is_ours(), "dunnage generated the chart {name}: use the spec that it came from");
    let render = async |(release, namespace): (&str, &str)| {
        let rendering = chart.render(helm, &ReleaseId::new(namespace, release), None, &arguments).await?;
        let mut objects = [rendering.folder_crds, rendering.objects].concat();
        objects.retain(|object| object["metadata"].is_object());
        anyhow::Ok(objects)
    };
    let [first, second] = MARKS.map(|(release, namespace)| (pinned.unwrap_or(release), namespace));
    let (mut objects, mut again, mut other, as_itself) =
        futures::try_join!(render(first), render(first), render(second), render((name, first.1)))?;
    let mut draft = Draft::default();
    draft.identify(identity, Some(name), metadata["version"].as_str());
    // Ours is made from the package's name.
    let fullname_of = Some(name).filter(|name| draft.spec["name"] == *name);
    for (objects, marks) in [(&mut objects, MARKS[0]), (&mut again, MARKS[0]), (&mut other, MARKS[1])] {
        for (index, object) in objects.iter_mut().enumerate() {
            unmark(object, marks, fullname_of, as_itself.get(index).unwrap_or(&Value::Null));
        }
    }
    let as_rendered = objects.clone();
    let pairs = || as_rendered.iter().zip(&again);
    let random_names: Vec<_> =
        pairs().filter(|(first, second)| first.name() != second.name()).map(|(first, _)| first.name()).collect();
    draft.withhold_secrets(&mut objects);
    for (index, (object, pair)) in objects.iter_mut().zip(pairs()).enumerate() {
        if pair.0 != pair.1 {
            draft.withhold_random(object, pair, &random_names);
        } else if other.get(index).is_none_or(|other| carried(other) != carried(pair.0)) {
            let what = format!(
                "These use the release's name or namespace in a way that no placeholder can: in a key, hashed, encoded \
                 or in capitals. They now hold what the release {} in {} would have: mend them before any upgrade.",
                first.0, first.1
            );
            draft.note(Need::Decide, what, Some(object));
        }
        if object.name().contains(FULLNAME) {
            let what = "The names of these are cut where the release's and the chart's together pass 40 characters. \
                        For such a release, import with --release.";
            draft.note(Need::Changed, what, Some(object));
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    // Subcharts may each bring the same CRD.
    objects.retain(|object| object.kind() != kinds::CRD || seen.insert(ObjectId::of(object)));
    let maintainers = crate::object::json::object(
        metadata["maintainers"]
            .list()
            .iter()
            .filter(|one| !one["email"].is_blank())
            .map(|one| (one["name"].text(), one["email"].clone())),
    );
    let listing = json!({
        "keywords": metadata["keywords"],
        "repository": metadata["sources"][0],
        "maintainers": maintainers,
        "links": json!({"Home": metadata["home"]}).without_blanks(),
    });
    let app_version = Some(&metadata["appVersion"])
        .filter(|version| !version.is_null())
        .map(|version| version.as_str().map_or(version.to_string(), str::to_owned));
    merge(
        &mut draft.spec,
        &json!({
            "description": metadata["description"].text().trim(),
            "appVersion": app_version,
            "listing": listing.without_blanks(),
        })
        .without_blanks(),
    );
    draft.decide("The chart was rendered once, with the values given. Its other values and its conditions are gone: bring back those that users need under `values`.");
    if chart.folder.join("crds").is_dir() {
        draft.decide("Releases of the old chart do not own the CRDs of its crds/. They upgrade once with --set crds.policy=adopt.");
    }
    if let Some(range) = metadata["kubeVersion"].as_str() {
        draft.decide(format!("The chart needed Kubernetes {range}: set listing.minKubeVersion."));
    }
    draft.absorb(objects)?;
    draft.finish()
}

/// The part of an object that reaches the spec.
fn carried(object: &Value) -> &Value {
    if kinds::is_secret(object) { &object["metadata"] } else { object }
}

/// Turns the marks into placeholders. `as_itself` is the same object in a release that has the chart's name.
fn unmark(object: &mut Value, (release, namespace): (&str, &str), chart: Option<&str>, as_itself: &Value) {
    escape_placeholders(object);
    if object["metadata"]["namespace"] == namespace {
        object["metadata"].take_key("namespace");
    }
    visit_texts(object, "", &mut |text, pointer| {
        // The usual helper does not repeat the chart's name, and ours does not either.
        let repeats = |chart: &&str| as_itself.pointer(pointer).is_some_and(|own| *own == text.replace(release, chart));
        if let Some(chart) = chart.filter(|chart| !repeats(chart)) {
            *text = text.replace(&format!("{release}-{chart}"), FULLNAME);
        }
        *text = text.replace(release, "${dunnage.release}").replace(namespace, NAMESPACE);
    });
}

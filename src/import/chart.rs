//! A chart, through Helm. It is rendered under marked names, so that each use of them becomes a placeholder.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders};
use crate::{
    data::{
        json::{Json, merge, visit_texts},
        kinds::{self, ObjectId},
    },
    lifecycle::{
        ReleaseId,
        helm::{Helm, Values, chart::Chart},
    },
    model::placeholder::NAMESPACE,
};

/// Short, so that no name is cut for their length.
const RELEASE_MARK: &str = "zqrl";
const NAMESPACE_MARK: &str = "zqns";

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
    let render = async |release: &str| {
        let rendering = chart.render(helm, &ReleaseId::new(NAMESPACE_MARK, release), None, &arguments).await?;
        anyhow::Ok([rendering.folder_crds, rendering.objects].concat())
    };
    let release = pinned.unwrap_or(RELEASE_MARK);
    let (mut objects, again, as_itself) = futures::try_join!(render(release), render(release), render(name))?;
    let mut draft = Draft::default();
    draft.identify(identity, Some(name), metadata["version"].as_str());
    for (object, _) in objects.iter().zip(&again).filter(|(first, second)| first != second) {
        draft.note(Need::Decide, "These differ at each rendering, as with a random password or certificate. One rendering is now fixed in the spec, and an upgrade would overwrite the live one: replace them.", Some(object));
    }
    // The usual helper does not repeat the chart's name, and ours does not either.
    let long = format!("{RELEASE_MARK}-{name}");
    let has_fullname =
        draft.spec["name"] == name && !as_itself.iter().any(|object| object.name().contains(&format!("{name}-{name}")));
    objects.retain(|object| object["metadata"].is_object());
    for object in &mut objects {
        escape_placeholders(object);
        if object["metadata"]["namespace"] == NAMESPACE_MARK {
            object["metadata"].take_key("namespace");
        }
        visit_texts(object, "", &mut |text, _| {
            let named = if has_fullname { text.replace(&long, "${dunnage.fullname}") } else { text.clone() };
            *text = named.replace(RELEASE_MARK, "${dunnage.release}").replace(NAMESPACE_MARK, NAMESPACE);
        });
        if [RELEASE_MARK, NAMESPACE_MARK].iter().any(|mark| object.to_string().contains(mark)) {
            draft.note(Need::Decide, format!("A key holds the release's name ({RELEASE_MARK}) or namespace ({NAMESPACE_MARK}), and keys cannot be placeholders: mend it."), Some(object));
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    // Subcharts may each bring the same CRD.
    objects.retain(|object| object.kind() != kinds::CRD || seen.insert(ObjectId::of(object)));
    let maintainers = crate::data::json::object(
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
    draft.absorb(objects.into_iter().filter(|object: &Value| !object.kind().is_empty()).collect())?;
    draft.finish()
}

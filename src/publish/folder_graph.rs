//! The upgrade graph of community-operators. Under `replaces-mode` it has only the edges that the bundles name.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{names_in, parse_version};
use crate::{
    files::Files,
    model::Model,
    object::{
        csv::Csv,
        json::Json,
        olm::{ANNOTATION, CSV},
        yaml,
    },
    render::bundle::{channels, edge},
};

pub const SETTINGS: &str = "ci.yaml";
/// Written last, so a bundle that has it is whole.
pub const ANNOTATIONS: &str = "metadata/annotations.yaml";

/// For a package that has no `ci.yaml` yet.
pub fn first_settings(model: &Model) -> String {
    let has_edges = model.spec.olm.replaces.is_some() || model.spec.olm.previous_catalog.is_some();
    format!("updateGraph: {}\n", if has_edges { "replaces-mode" } else { "semver-mode" })
}

struct Published {
    csv: Value,
    channels: Vec<String>,
}

fn read(folder: &Path) -> Result<Option<Published>> {
    let files = Files::read_top(folder, |top| matches!(top, "manifests" | "metadata"))?;
    let parse = |(path, bytes): (&str, &[u8])| {
        yaml::parse(&String::from_utf8_lossy(bytes), &folder.join(path).display().to_string())
    };
    let is_wanted = |(path, _): &(&str, &[u8])| path.contains(".clusterserviceversion.") || *path == ANNOTATIONS;
    let documents = files.iter().filter(is_wanted).map(parse).collect::<Result<Vec<_>>>()?.concat();
    let key = format!("{ANNOTATION}channels.v1");
    let channels = documents.iter().flat_map(|document| document["annotations"][&key].text().split(','));
    let channels = channels.map(|channel| channel.trim().to_owned()).collect();
    Ok(documents.into_iter().find(|document| document.kind() == CSV).map(|csv| Published { csv, channels }))
}

/// What this version's ClusterServiceVersion is to replace, where the spec does not say. `folder` is `operators/NAME`.
pub fn replaced(model: &Model, folder: &Path, progress: &dyn Fn(&str)) -> Result<Option<String>> {
    let (spec, settings) = (&model.spec, folder.join(SETTINGS));
    if spec.olm.replaces.is_some() {
        return Ok(None);
    }
    // A version that is there already goes by its own, so that it stays the same.
    if folder.join(&spec.version).exists()
        && let Some(own) = read(&folder.join(&spec.version))?
    {
        return Ok(Csv(&own.csv).replaces().map(str::to_owned));
    }
    if !settings.exists() {
        return Ok(None);
    }
    let settings =
        yaml::parse(&yaml::read_text(&settings)?, &settings.display().to_string())?.pop().unwrap_or_default();
    if settings["updateGraph"].as_str().is_some_and(|graph| graph != "replaces-mode") {
        return Ok(None);
    }
    let mut versions: Vec<_> =
        names_in(folder)?.into_iter().filter_map(|name| Some((parse_version(&name)?, name))).collect();
    versions.sort();
    let (own, mut open, mut replaced) = (parse_version(&spec.version), channels(model), None);
    for (version, name) in versions.into_iter().rev() {
        let shares_one = |other: &Published| other.channels.iter().any(|channel| open.contains(channel));
        let Some(other) = read(&folder.join(&name))?.filter(shares_one) else { continue };
        if Some(&version) > own.as_ref() {
            progress(&format!(
                "Under replaces-mode, community-operators needs a later bundle than {name} to list {} in olm.skips",
                spec.version
            ));
        } else if !spec.olm.skips.iter().any(|skipped| edge(&spec.name, skipped) == other.csv.name()) {
            if replaced.is_some() {
                progress(&format!(
                    "Under replaces-mode a bundle replaces one other, so community-operators needs a bundle to list {name} in olm.skips"
                ));
            }
            open.retain(|channel| !other.channels.contains(channel));
            replaced.get_or_insert_with(|| other.csv.name().to_owned());
        } else if replaced.is_some() {
            open.retain(|channel| !other.channels.contains(channel));
        }
        if open.is_empty() {
            break;
        }
    }
    Ok(replaced)
}

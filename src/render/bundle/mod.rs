//! The model as an OLM bundle (registry+v1) and a file-based catalog.

pub mod catalog;
mod certificate;
mod contents;
mod conversion;
mod csv;
mod descriptors;
mod layout;
pub mod lift;
mod metrics;
pub mod range;
pub mod rules;

use anyhow::Result;
use serde_json::Value;

use self::contents::Contents;
pub use self::{
    contents::fill_text,
    layout::{BUNDLE_LIMIT, labels, stored_size},
    rules::{check_expressible, obstacles_to_v1},
};
use crate::{
    files::Files,
    model::{Model, placeholder},
    object::{yaml, yaml_writer::Grafted},
    problem::Problems,
};

pub fn csv_name(package: &str, version: &str) -> String {
    format!("{package}.v{}", version.replace('+', "-").to_lowercase())
}

/// The CSV that `replaces` or `skips` names: by its version, or in full if it had another name.
pub fn edge(package: &str, given: &str) -> String {
    if semver::Version::parse(given).is_ok() { csv_name(package, given) } else { given.to_owned() }
}

fn skip_range(model: &Model) -> Option<String> {
    model.spec.olm.skip_range.as_deref().map(|range| with_version(model, range))
}

/// The only placeholder of the fields under `olm`.
fn with_version(model: &Model, text: &str) -> String {
    text.replace(placeholder::VERSION, &model.spec.version)
}

/// What the annotation `olm.properties` adds to the bundle's catalog entry, or why it cannot be read.
fn properties(model: &Model) -> Result<Vec<Value>, String> {
    let Some(text) = model.spec.olm.annotations.get("olm.properties") else { return Ok(Vec::new()) };
    let properties: Vec<Value> = serde_json::from_str(&with_version(model, text)).map_err(|error| error.to_string())?;
    if properties.iter().any(|property| !property["type"].is_string() || property["value"].is_null()) {
        return Err("each entry needs a `type` and a `value`".into());
    }
    Ok(properties)
}

pub fn channels(model: &Model) -> Vec<String> {
    Some(model.spec.olm.channels.clone()).filter(|given| !given.is_empty()).unwrap_or_else(|| vec!["stable".into()])
}

/// One of a bundle's objects. A CRD's versions stay in the model.
pub struct Manifest<'a> {
    outline: Value,
    versions: Option<&'a Value>,
}

impl From<Value> for Manifest<'_> {
    fn from(outline: Value) -> Self {
        Self { outline, versions: None }
    }
}

impl Manifest<'_> {
    fn whole(&self) -> Grafted<'_> {
        Grafted { value: &self.outline, graft: self.versions.map(|versions| (&["spec", "versions"][..], versions)) }
    }

    fn into_value(mut self) -> Value {
        if let Some(versions) = self.versions {
            self.outline["spec"]["versions"] = versions.clone();
        }
        self.outline
    }
}

/// The bundle's objects, the ClusterServiceVersion first.
pub fn manifests(model: &Model) -> Result<Vec<Manifest<'_>>> {
    // `check_expressible` has reported these problems.
    let contents = Contents::of(model, &mut Problems::default());
    let mut manifests = vec![csv::build(model, &contents)?.into()];
    for (outline, crd) in contents.crds.into_iter().zip(&model.crds) {
        manifests.push(Manifest { outline, versions: crd.definition["spec"].get("versions") });
    }
    manifests.extend(contents.objects.into_iter().map(Manifest::from));
    Ok(manifests)
}

/// The same, each with a copy of all that it holds.
pub fn objects(model: &Model) -> Result<Vec<Value>> {
    Ok(manifests(model)?.into_iter().map(Manifest::into_value).collect())
}

/// The bundle alone, with an edge that only its destination knows.
pub fn render_replacing(model: &Model, replaced: Option<String>) -> Result<Files> {
    let mut manifests = manifests(model)?;
    if let Some(replaced) = replaced {
        manifests[0].outline["spec"]["replaces"] = replaced.into();
    }
    layout::render(model, &manifests)
}

/// The folders `bundle` and `catalog`.
pub fn render(model: &Model) -> Result<Files> {
    let manifests = manifests(model)?;
    let mut files = Files::default();
    let entries = || catalog::build(model, &manifests, model.spec.olm.bundle_image.as_deref(), &model.previous_catalog);
    let (bundle, catalog) = rayon::join(|| layout::render(model, &manifests), || yaml::write_stream(&entries()?));
    files.add_folder("bundle", bundle?);
    files.add("catalog/catalog.yaml", catalog?)?;
    Ok(files)
}

//! From a file to a [`Spec`], and back.

use std::{path::Path, sync::LazyLock};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::{API_VERSION, Origin, Spec, schema, shape};
use crate::{
    object::{json::Json, yaml},
    problem::{Place, Problems, Source},
};

static SCHEMA: LazyLock<Value> = LazyLock::new(schema::raw_schema_of::<Spec>);

impl Spec {
    /// Without its malformed parts, which resolving it reports.
    pub(crate) fn load_leniently(path: &Path) -> Result<Self> {
        let source = Source::new(path.display().to_string(), yaml::read_text(path)?);
        let name = &source.name;
        let mut documents = yaml::parse(&source.text, name)?;
        ensure!(
            documents.len() == 1,
            "{name} holds {} YAML documents, and a spec is one. For manifests, run `dunnage import`",
            documents.len()
        );
        let mut document = documents.remove(0);
        match document["apiVersion"].text() {
            API_VERSION => {}
            newer if newer.starts_with("dunnage/") => {
                bail!("{name} has the format {newer}, and this dunnage reads {API_VERSION}: upgrade dunnage")
            }
            _ => bail!(
                "{name} is not a dunnage spec: start it with `apiVersion: {API_VERSION}`. For manifests, run \
                 `dunnage import`; for a chart's values, use --values"
            ),
        }
        let place = Place::new(&source, 0, "");
        let mut problems = Problems::default();
        let newer_fields: Vec<_> = document["newerFields"].texts().map(str::to_owned).collect();
        shape::check(&mut document, &SCHEMA, &place, &newer_fields, &mut problems);
        let mut spec: Self = match serde_json::from_value(document) {
            Ok(spec) => spec,
            Err(error) => {
                problems.finish()?;
                bail!("{name}: {error}");
            }
        };
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        spec.origin = Origin { folder, place, problems: Some(problems), base: None };
        Ok(spec)
    }

    /// The JSON Schema of `dunnage.yaml`, for editors.
    pub(crate) fn json_schema() -> String {
        format!("{:#}\n", schema::for_editors(schema::schema_of::<Self>()))
    }

    /// This spec as a `dunnage.yaml`, without what is at its default.
    pub fn to_yaml(&self) -> Result<String> {
        // What the builder could not take is missing from the document.
        self.traced().1.finish()?;
        let mut document = serde_json::to_value(self)?;
        schema::drop_defaults(&mut document, &SCHEMA, &SCHEMA);
        yaml::write(&document)
    }

    /// A copy without malformed parts, and what was wrong with them. The builder takes any JSON, so its result
    /// needs the same check as a file.
    pub(crate) fn well_formed(&self) -> Result<(Self, Problems)> {
        let mut problems = self.origin.problems.clone().unwrap_or_default();
        let mut document = serde_json::to_value(self)?;
        let (place, mut found) = self.traced();
        let warnings = found.warnings.clone();
        shape::check(&mut document, &SCHEMA, &place, &self.newer_fields, &mut found);
        if self.origin.problems.is_none() || (problems.errors.is_empty() && !found.errors.is_empty()) {
            problems = found;
        } else {
            problems.warnings.extend(warnings);
        }
        let origin = Origin { place, ..self.origin.clone() };
        Ok((Self { origin, ..serde_json::from_value(document)? }, problems))
    }
}

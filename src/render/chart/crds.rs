//! A chart's CRDs, and where they go so that the release fits the Secret that Helm stores it in.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::literal::{Writer, compact_json, quoted};
use crate::{
    model::{Crd, Model},
    object::{
        certificate::INJECT_CA,
        digest,
        json::{Json, merge},
        kinds::{CRD_SYNC_OPTIONS, key},
    },
};

/// The gzip that fits a Secret of 1 MiB after Helm's base64.
pub const RECORD_LIMIT: usize = 786_432;
/// What is left for CRDs beside the other templates and the user's values.
pub const CRD_BUDGET: usize = RECORD_LIMIT - 96 * 1024;
/// Helm's record leaves out a subchart's files, so CRDs in one count once and not twice.
pub const SUBCHART: &str = "crd-data";

pub enum Layout {
    Inline,
    /// With their compressed size.
    Subchart {
        size: usize,
    },
    /// The indexes of the CRDs in each further chart.
    Companions(Vec<Vec<usize>>),
}

fn drop_descriptions(schema: &mut Value) {
    schema.take_key("description");
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(drop_descriptions);
    }
    for field in ["items", "additionalProperties"] {
        schema.get_mut(field).into_iter().for_each(drop_descriptions);
    }
}

fn converter<'a>(model: &'a Model, crd: &Crd) -> Option<&'a crate::model::Webhook> {
    model.webhooks.iter().find(|webhook| webhook.converts(crd))
}

/// The CRD's `spec` but for its conversion, which may hold placeholders.
fn schema_part<'a>(model: &Model, crd: &'a Crd) -> Cow<'a, Value> {
    if !model.spec.chart.drop_crd_descriptions && crd.definition["spec"].get("conversion").is_none() {
        return Cow::Borrowed(&crd.definition["spec"]);
    }
    let mut spec = crd.definition["spec"].clone();
    spec.take_key("conversion");
    if model.spec.chart.drop_crd_descriptions {
        let schemas =
            spec.list_mut("versions").iter_mut().filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema"));
        schemas.for_each(drop_descriptions);
    }
    Cow::Owned(spec)
}

/// The file in the subchart: YAML with each field as one line of JSON.
pub fn data_file(model: &Model, crd: &Crd) -> String {
    schema_part(model, crd)
        .entries()
        .map(|(field, value)| format!("{}: {}\n", quoted(field), compact_json(value)))
        .collect()
}

pub fn layout(model: &Model, data_files: &[String]) -> Result<Layout> {
    // Inline, a CRD is indented YAML and is stored twice; below this it fits even if it does not compress.
    if 4 * data_files.iter().map(String::len).sum::<usize>() < CRD_BUDGET {
        return Ok(Layout::Inline);
    }
    let (mut charts, mut room) = (Vec::<Vec<usize>>::new(), 0);
    let sizes = data_files.par_iter().map(|file| Ok(digest::gzip(&serde_json::to_vec(file)?)?.len()));
    for (index, (crd, size)) in model.crds.iter().zip(sizes.collect::<Result<Vec<_>>>()?).enumerate() {
        let remedy = "set `chart.dropCrdDescriptions: true`";
        ensure!(size <= CRD_BUDGET, "the CRD {} is too large for a Helm release, even alone: {remedy}", crd.name());
        match charts.last_mut().filter(|_| size <= room) {
            Some(chart) => chart.push(index),
            None => {
                charts.push(vec![index]);
                room = CRD_BUDGET;
            }
        }
        room -= size;
    }
    let converts = model.crds.iter().any(|crd| converter(model, crd).is_some());
    let cause = "the CRDs need charts of their own for their size, and those cannot hold a conversion webhook";
    ensure!(charts.len() == 1 || !converts, "{cause}: set `chart.dropCrdDescriptions: true`");
    Ok(if charts.len() == 1 { Layout::Subchart { size: CRD_BUDGET - room } } else { Layout::Companions(charts) })
}

pub fn context(writer: Writer, crd: &Crd, inline: bool) -> Result<Value> {
    let model = writer.model;
    let mut metadata = json!({"labels": {}, "annotations": {}});
    merge(&mut metadata, &crd.definition["metadata"]);
    let ours = json!({
        "labels": {key::PACKAGE: model.spec.name, key::MANAGED_BY: "Helm"},
        "annotations": {
            key::VERSION: model.spec.version,
            key::RESOURCE_POLICY: "keep",
            key::ARGO_SYNC_OPTIONS: CRD_SYNC_OPTIONS,
        },
    });
    merge(&mut metadata, &ours);
    // The template adds these.
    for added in [key::RELEASE_NAME, key::RELEASE_NAMESPACE, key::DIGEST, key::ARGO_HOOK] {
        metadata["annotations"].take_key(added);
    }
    let converter = converter(model, crd);
    if converter.is_some() {
        // The certificate is the chart's.
        metadata["annotations"].take_key(INJECT_CA);
    }
    let conversion = json!({"conversion": crd.definition["spec"].get("conversion").filter(|_| converter.is_none())});
    let schema = if inline {
        writer.plain_yaml(&schema_part(model, crd), 2)?
    } else {
        format!(r#"  {{{{- (index .Subcharts "{SUBCHART}").Files.Get "{}.yaml" | trim | nindent 2 }}}}"#, crd.name())
    };
    Ok(json!({
        "name": crd.name(),
        "labels": writer.yaml(&metadata["labels"], 4)?,
        "annotations": writer.yaml(&metadata["annotations"], 4)?,
        "converter": converter.map(|webhook| super::webhooks::client(writer, webhook)),
        "review_versions": converter.map(|webhook| webhook.fields["admissionReviewVersions"].to_string()),
        "spec": format!("{}\n{schema}", writer.yaml(&conversion.without_blanks(), 2)?).trim_start_matches('\n'),
    }))
}

pub fn table_row(crd: &Crd, shipped: bool) -> Value {
    json!({
        "name": crd.name(),
        "kind": crd.kind(),
        "scope": crd.view().scope(),
        "versions": crd.view().served_versions().collect::<Vec<_>>(),
        "onUninstall": crd.on_uninstall,
        "order": crd.order,
        "finalizers": crd.finalizers,
        "shipped": shipped,
    })
}

//! How a console shows the package's resources, derived from their schemas.

use serde_json::{Value, json};

use crate::{
    model::{Crd, Model},
    object::{crd::Version, json::Json, schema::Schema},
};

/// An entry of `owned` for each version: OLM's validator wants them all.
pub fn owned(model: &Model, crd: &Crd) -> Vec<Value> {
    let operands =
        model.spec.operands.iter().map(
            |operand| json!({"kind": operand.kind, "name": "", "version": operand.api_version.rsplit('/').next()}),
        );
    let operands: Value = operands.collect();
    let mut versions = crd.view().versions();
    // Consoles show the first.
    versions.sort_by_key(|version| !version.is_storage());
    let entry = |version: Version| {
        let schema = version.schema();
        json!({
            "name": crd.name(),
            "version": version.name(),
            "kind": crd.kind(),
            "displayName": words(crd.kind()),
            "description": summary(schema).unwrap_or_else(|| words(crd.kind())),
            "resources": operands,
            "specDescriptors": descriptors(schema.property("spec"), spec_widget),
            "statusDescriptors": descriptors(schema.property("status"), status_widget),
        })
        .without_blanks()
    };
    versions.into_iter().map(entry).collect()
}

fn descriptors(parent: Option<Schema>, widget: fn(&str, Schema) -> Option<&'static str>) -> Value {
    let describe = |(name, schema): (&String, &Value)| {
        let schema = Schema(schema);
        let widgets = widget(name, schema).map(|widget| [format!("urn:alm:descriptor:{widget}")]);
        json!({"path": name, "displayName": words(name), "description": summary(schema), "x-descriptors": widgets})
            .without_blanks()
    };
    parent.into_iter().flat_map(|parent| parent.properties().entries()).map(describe).collect()
}

fn spec_widget(name: &str, schema: Schema) -> Option<&'static str> {
    match schema.declared_type().text() {
        "integer" if name == "replicas" => Some("com.tectonic.ui:podCount"),
        "boolean" => Some("com.tectonic.ui:booleanSwitch"),
        "object" if schema.property("limits").is_some() => Some("com.tectonic.ui:resourceRequirements"),
        _ => None,
    }
}

fn status_widget(name: &str, _: Schema) -> Option<&'static str> {
    match name {
        "conditions" => Some("io.kubernetes.conditions"),
        "phase" => Some("io.kubernetes.phase"),
        _ => None,
    }
}

/// The first sentence of a description.
fn summary(schema: Schema) -> Option<String> {
    let paragraph =
        schema.description().as_str()?.split("\n\n").next()?.split_whitespace().collect::<Vec<_>>().join(" ");
    paragraph.split_inclusive(". ").next().map(|sentence| sentence.trim_end().to_owned())
}

/// `podTemplate` as `Pod Template`.
fn words(name: &str) -> String {
    let mut text = String::new();
    for letter in name.chars() {
        match text.chars().last() {
            None => text.extend(letter.to_uppercase()),
            Some(last) if last.is_lowercase() && letter.is_uppercase() => text.extend([' ', letter]),
            Some(_) => text.push(letter),
        }
    }
    text
}

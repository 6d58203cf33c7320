//! The author's own chart values. Each has a default, or is required: then only whoever installs can give it.

use serde_json::{Value, json};

use super::{Model, Resolver, placeholder, validation::resource::fault_in_default};
use crate::{
    object::{
        common::Object,
        json::{Json, child_pointer},
    },
    problem::{Place, Problems},
    spec::Port,
};

/// JSON Schema's own `required` is a list, so `true` cannot be mistaken for it.
pub fn is_required(schema: &Value) -> bool {
    schema["required"] == true
}

/// Why a value's schema is of no use, and the remedy.
fn fault(schema: &Value) -> Option<(String, &'static str)> {
    match (is_required(schema), schema.get("default")) {
        (false, Some(_)) => Some((fault_in_default(schema)?, "Fix the schema or the default.")),
        (false, None) => Some((
            "the value has no default".into(),
            "Write it like {type: string, default: info}, or {type: string, required: true}; in Rust, add \
             #[serde(default)] and Serialize.",
        )),
        (true, Some(_)) => Some(("a required value has a default".into(), "Remove one of the two.")),
        (true, None) => {
            let mut plain = schema.clone();
            plain.take_key("required");
            let error = jsonschema::draft7::new(&plain).err()?;
            Some((format!("this is not a JSON Schema: {error}"), "Fix the schema."))
        }
    }
}

impl Resolver<'_> {
    /// The number, or the default of the value that holds it.
    pub(super) fn port(&mut self, port: &Port, place: &Place) -> u16 {
        let text = match port {
            Port::Number(number) => return *number,
            Port::Value(text) => text,
        };
        let default = match placeholder::parts(text)[..] {
            [placeholder::Part::Value(name)] => {
                self.spec.values.get(name).and_then(|schema| schema["default"].as_u64())
            }
            _ => None,
        };
        default.and_then(|number| u16::try_from(number).ok()).filter(|number| *number > 0).unwrap_or_else(|| {
            let remedy = "Write a number, or ${dunnage.values.NAME} of a value whose default is one.";
            self.problems.error(place.clone(), format!("`{text}` is not a port"), remedy);
            0
        })
    }

    pub(super) fn check_values(&mut self) {
        for (name, schema) in &self.spec.values {
            let place = self.at(child_pointer("values", name));
            if !name.starts_with(|c: char| c.is_ascii_alphabetic())
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                self.problems.error(place, format!("`{name}` is not a value's name"), "Write it like logLevel.");
            } else if let Some((cause, remedy)) = fault(schema) {
                self.problems.error(place, cause, remedy);
            }
        }
    }
}

/// A bundle holds each value's default, so a required one would ship as an empty password.
pub fn check_bundle_needs_none(model: &Model, problems: &mut Problems) {
    let values = &model.spec.values;
    if !values.values().any(is_required) {
        return;
    }
    let mut check = |part: &Value, place: Place| {
        for name in placeholder::values_used(part).iter().filter(|name| values.get(*name).is_some_and(is_required)) {
            let remedy = "Put it in an object with `target: helm`, which OLM's users then create themselves; or set \
                          `targets: [helm]`.";
            problems.error(place.clone(), format!("a bundle cannot ask for the required value `{name}`"), remedy);
        }
    };
    for extra in model.bundle_objects() {
        check(&extra.object, extra.place.clone());
    }
    for workload in &model.workloads {
        check(&json!(workload.spec), workload.place.clone());
    }
    for crd in &model.crds {
        check(Object(&crd.definition).metadata(), crd.place.at("metadata"));
        if !model.bundle_converts(crd) {
            check(crd.view().conversion().0, crd.place.at("spec/conversion"));
        }
    }
    check(&json!(model.spec.accounts), model.place("accounts"));
    check(&model.bundle_webhooks.iter().map(|webhook| webhook.fields.clone()).collect(), model.place("webhooks"));
}

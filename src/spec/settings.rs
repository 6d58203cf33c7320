//! Chart values from the schema of an author's struct.

use serde::Serialize;
use serde_json::Value;

use super::{Spec, ValueName, standalone::standalone};
use crate::{
    object::json::{Json, child_pointer},
    problem::nearest,
};

impl Spec {
    /// Makes each field of a struct a chart value. Pass `schemars::schema_for!(Settings)`.
    ///
    /// The defaults are those that `#[serde(default)]` puts in the schema, for which the struct needs `Serialize`.
    /// A field without one is required, unless it is an `Option`. A nested struct gives nested values.
    #[must_use]
    #[track_caller]
    pub fn values(mut self, schema: impl Serialize) -> Self {
        let root = standalone(&self.trace.json("/values", schema));
        if root["type"] != "object" {
            let remedy = "Pass `schemars::schema_for!(Settings)`, for a struct with named fields.";
            self.trace.error("/values", "this is not the schema of a struct", remedy);
        }
        for (name, property) in root["properties"].entries() {
            let mut property = property.clone();
            // A nested struct lists its own required fields.
            let is_plain = property.is_object() && property.get("default").or(property.get("properties")).is_none();
            if is_plain && root["required"].texts().any(|required| required == name) {
                property["required"] = true.into();
            }
            self.trace.mark(child_pointer("/values", name));
            self.values.insert(name.clone(), property);
        }
        self
    }

    /// Declares that one of the [`values`](Self::values) is an image, which is then mirrored, pinned and listed like
    /// those of the pods.
    #[must_use]
    #[track_caller]
    pub fn image_value(mut self, value: impl ValueName<String>) -> Self {
        let name = value.into_name();
        if let Some(schema) = self.schema_of_value(&name) {
            schema["format"] = "image".into();
        } else {
            let remedy = match nearest(&name, self.values.keys().map(String::as_str)) {
                Some(known) => format!("Did you mean `{known}`?"),
                None => "Call `values` first, with a struct that has it.".into(),
            };
            self.trace.error(&child_pointer("/values", &name), format!("there is no value `{name}`"), remedy);
        }
        self
    }

    fn schema_of_value(&mut self, name: &str) -> Option<&mut Value> {
        // A spec from a file can have the whole dotted name as a key.
        let mut steps = if self.values.contains_key(name) { vec![name] } else { name.split('.').collect() }.into_iter();
        let top = self.values.get_mut(steps.next()?)?;
        steps
            .try_fold(top, |schema, step| schema.get_mut("properties")?.get_mut(step))
            .filter(|found| found.is_object())
    }
}

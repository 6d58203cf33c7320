//! What a schema admits and keeps at one place of a resource.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::object::{json::merge, schema::Schema};

pub const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

/// What the API server does with a value at one place of a resource.
pub enum Slot<'a> {
    Pruned,
    /// Kept whatever it holds, under `x-kubernetes-preserve-unknown-fields`.
    Unknown,
    Declared(Cow<'a, Value>),
}

impl<'a> Slot<'a> {
    pub fn field(parent: Schema<'a>, name: &str, is_root: bool) -> Self {
        let declared = parent.properties().get(name);
        if let Some(mut schema) = built_in_field(name).filter(|_| is_root || parent.is_embedded_resource()) {
            merge(&mut schema, declared.unwrap_or(&Value::Null));
            return Self::Declared(Cow::Owned(schema));
        }
        declared.map_or_else(|| Self::other_fields(parent), |schema| Self::Declared(Cow::Borrowed(schema)))
    }

    pub fn other_fields(parent: Schema<'a>) -> Self {
        match parent.additional_properties() {
            schema @ Value::Object(_) => Self::Declared(Cow::Borrowed(schema)),
            // Any value passes, but the fields inside it are pruned.
            Value::Bool(true) => Self::Declared(Cow::Owned(json!({}))),
            Value::Null if parent.preserves_unknown_fields() => Self::Unknown,
            _ => Self::Pruned,
        }
    }

    pub fn items(parent: Schema<'a>) -> Self {
        match (Some(parent.items()).filter(|items| items.is_object()), parent.preserves_unknown_fields()) {
            (None, false) => Self::Pruned,
            (None, true) => Self::Unknown,
            (Some(items), false) => Self::Declared(Cow::Borrowed(items)),
            (Some(items), true) => {
                // A list hands its preserving on to its items.
                let mut items = items.clone();
                items[PRESERVES] = json!(true);
                Self::Declared(Cow::Owned(items))
            }
        }
    }
}

/// The fields that every resource has, whether or not its schema lists them.
fn built_in_field(name: &str) -> Option<Value> {
    let text = json!({"type": "string"});
    match name {
        "apiVersion" | "kind" => Some(text),
        "metadata" => {
            Some(json!({"type": "object", PRESERVES: true, "properties": {"name": text, "generateName": text}}))
        }
        _ => None,
    }
}

/// The types that a schema admits; none means all.
pub fn types(schema: Schema<'_>) -> Vec<&str> {
    if schema.is_int_or_string() {
        return vec!["integer", "string"];
    }
    schema.declared_type().as_str().into_iter().collect()
}

pub fn admits(schema: Schema, wanted: &str) -> bool {
    let types = types(schema);
    types.is_empty() || types.contains(&wanted) || (wanted == "integer" && types.contains(&"number"))
}

/// Whether no stored value has the field `name`.
pub fn prunes(schema: Schema, name: &str) -> bool {
    built_in_field(name).is_none() && matches!(Slot::field(schema, name, false), Slot::Pruned)
}

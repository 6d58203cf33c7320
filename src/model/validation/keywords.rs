//! The words of JSON Schema that a CRD may use, and the JSON that each takes.

use serde_json::Value;

use super::{Node, pattern, position::Position};
use crate::{
    object::{json::Json, schema::Schema},
    problem::nearest,
};

#[derive(Clone, Copy)]
enum Takes {
    Text,
    Switch,
    Number,
    Count,
    Names,
    List,
    Map,
    Maps,
    MapOrSwitch,
    Anything,
    /// The server reads it, only to refuse it.
    Nothing,
}

/// The most common come first.
const KEYWORDS: [(&str, Takes); 44] = [
    ("type", Takes::Text),
    ("description", Takes::Text),
    ("properties", Takes::Map),
    ("required", Takes::Names),
    ("items", Takes::Map),
    ("format", Takes::Text),
    ("default", Takes::Anything),
    ("enum", Takes::List),
    ("pattern", Takes::Text),
    ("nullable", Takes::Switch),
    ("additionalProperties", Takes::MapOrSwitch),
    ("x-kubernetes-list-type", Takes::Text),
    ("x-kubernetes-map-type", Takes::Text),
    ("x-kubernetes-list-map-keys", Takes::Names),
    ("x-kubernetes-int-or-string", Takes::Switch),
    ("x-kubernetes-preserve-unknown-fields", Takes::Switch),
    ("x-kubernetes-embedded-resource", Takes::Switch),
    ("x-kubernetes-validations", Takes::Maps),
    ("anyOf", Takes::Maps),
    ("allOf", Takes::Maps),
    ("oneOf", Takes::Maps),
    ("not", Takes::Map),
    ("minimum", Takes::Number),
    ("maximum", Takes::Number),
    ("multipleOf", Takes::Number),
    ("exclusiveMinimum", Takes::Switch),
    ("exclusiveMaximum", Takes::Switch),
    ("minLength", Takes::Count),
    ("maxLength", Takes::Count),
    ("minItems", Takes::Count),
    ("maxItems", Takes::Count),
    ("minProperties", Takes::Count),
    ("maxProperties", Takes::Count),
    ("uniqueItems", Takes::Switch),
    ("title", Takes::Text),
    ("example", Takes::Anything),
    ("externalDocs", Takes::Map),
    ("$ref", Takes::Nothing),
    ("$schema", Takes::Nothing),
    ("id", Takes::Nothing),
    ("definitions", Takes::Nothing),
    ("dependencies", Takes::Nothing),
    ("patternProperties", Takes::Nothing),
    ("additionalItems", Takes::Nothing),
];

impl Takes {
    /// What is wanted, if `value` is not that.
    fn misfit(self, value: &Value) -> Option<&'static str> {
        let is_list_of = |is_item: fn(&Value) -> bool| value.is_array() && value.list().iter().all(is_item);
        let (fits, wanted) = match self {
            Self::Text => (value.is_string(), "takes one word or text"),
            Self::Switch => (value.is_boolean(), "takes true or false"),
            Self::Number => (value.is_number(), "takes a number"),
            Self::Count => (value.as_f64().is_some_and(|count| count.fract() == 0.0), "takes a whole number"),
            Self::Names => (is_list_of(Value::is_string), "takes a list of names"),
            Self::List => (value.is_array(), "takes a list"),
            Self::Map => (value.is_object(), "takes one map"),
            Self::Maps => (is_list_of(Value::is_object), "takes a list of maps"),
            Self::MapOrSwitch => (value.is_object() || value.is_boolean(), "takes a schema, true or false"),
            Self::Anything => (true, ""),
            Self::Nothing => (false, "is not supported"),
        };
        (!fits).then_some(wanted)
    }
}

/// Whether the server keeps a keyword's value. It reads `false` and empty values as absent, but for a few.
pub fn is_set(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default"
        | "example"
        | "additionalProperties"
        | "items"
        | "not"
        | "$ref"
        | "additionalItems"
        | "dependencies"
        | "x-kubernetes-list-type"
        | "x-kubernetes-map-type" => !value.is_null(),
        _ => !value.is_blank() && *value != false,
    }
}

pub fn is_known(keyword: &str) -> bool {
    KEYWORDS.iter().any(|(known, _)| *known == keyword)
}

/// The rules that hold for every schema, also for one inside `oneOf` and its like.
pub(super) fn check(schema: Schema, patterns: &mut pattern::Known, node: &mut Node) {
    node.require(schema.0.is_object() || schema.0.is_null(), "", "a schema must be a map");
    for (keyword, value) in schema.0.entries() {
        match KEYWORDS.iter().find(|(known, _)| known == keyword) {
            Some((_, Takes::Nothing)) if !is_set(keyword, value) => {}
            Some((_, takes)) => {
                if let Some(wanted) = takes.misfit(value).filter(|_| !value.is_null()) {
                    node.add(keyword, &format!("in a CRD, `{keyword}` {wanted}"));
                }
            }
            None => {}
        }
    }
    node.forbid(schema.has_unique_items(), "", "`uniqueItems` is forbidden; x-kubernetes-list-type: set says the same");
    let preserves = "x-kubernetes-preserve-unknown-fields";
    node.forbid(schema.0[preserves] == false, preserves, "this must be true, or left out");
    if let Some(cause) = schema.pattern().and_then(|pattern| patterns.fault(pattern)) {
        node.add("pattern", &format!("Kubernetes reads patterns as Go does, and there {cause}"));
    }
}

/// Under a list or a map, the server drops them whatever the client asks for.
pub(super) fn doubt_unknown(schema: Schema, position: Position, node: &mut Node) {
    if position.is_in_list || position.is_in_map {
        return;
    }
    for (keyword, _) in schema.0.entries().filter(|(keyword, _)| !is_known(keyword)) {
        let near = nearest(keyword, KEYWORDS.iter().map(|(known, _)| *known));
        let hint = near.map(|known| format!(" (did you mean `{known}`?)")).unwrap_or_default();
        node.doubt(
            "",
            &format!("a CRD has no keyword `{keyword}`{hint}, so kubectl refuses it and other clients drop it"),
        );
    }
}

//! A CRD's schema, compiled by a JSON Schema engine so that it decides as the API server does.

use std::sync::OnceLock;

use jsonschema::{Keyword, ValidationError, Validator};
use regex::Regex;
use serde_json::{Value, json};

use super::{keywords, pattern};
use crate::object::{
    json::{self, Json, dotted},
    schema::Schema,
};

/// The engine's own `pattern` is ECMAScript's.
const GO_PATTERN: &str = "goPattern";

/// An error says where the engine refuses the schema, and why.
pub fn for_resource(schema: &Value) -> Result<Validator, String> {
    compile(schema, true)
}

/// The server does not hold a default to the types of an int-or-string.
pub fn for_default(schema: &Value) -> Result<Validator, String> {
    compile(schema, false)
}

fn compile(schema: &Value, types_int_or_string: bool) -> Result<Validator, String> {
    let mut schema = schema.clone();
    to_draft4(&mut schema, types_int_or_string);
    let options =
        jsonschema::draft4::options().should_validate_formats(true).with_keyword(GO_PATTERN, |_, source, _| {
            Ok(Box::new(GoPattern { source: source.text().into(), compiled: OnceLock::new() }))
        });
    options.build(&schema).map_err(|error| format!("`{}`: {}", dotted(error.instance_path().as_str()), error.masked()))
}

/// Compiled when a value first meets it, which most never do.
struct GoPattern {
    source: String,
    /// `None` for one that is too large, which must not silence the rest of the schema.
    compiled: OnceLock<Option<Regex>>,
}

impl<'a> Keyword<'a> for GoPattern {
    fn is_valid(&self, value: &'a Value) -> bool {
        let compiled = || self.compiled.get_or_init(|| Regex::new(&pattern::translate(&self.source).ok()?).ok());
        value.as_str().is_none_or(|text| compiled().as_ref().is_none_or(|pattern| pattern.is_match(text)))
    }

    fn validate(&self, value: &'a Value) -> Result<(), ValidationError<'a>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            Err(ValidationError::custom(format!("value does not match \"{}\"", self.source)))
        }
    }
}

/// OpenAPI's `nullable` and Kubernetes's int-or-string, in JSON Schema's words.
fn to_draft4(schema: &mut Value, types_int_or_string: bool) {
    if !schema.is_object() {
        return;
    }
    if types_int_or_string && Schema(schema).is_int_or_string() {
        schema["type"] = json!(["integer", "string"]);
    }
    // The engine and the server disagree on the other formats, and the server ignores keywords that it lacks.
    let has_shared_format = matches!(Schema(schema).format(), Some("date" | "date-time"));
    // The server lets a list pass for text of a format.
    if has_shared_format && schema["type"] == "string" {
        schema["type"] = json!(["string", "array"]);
    }
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, value| {
            keywords::is_known(keyword)
                && keywords::is_set(keyword, value)
                && (keyword != "format" || has_shared_format)
        });
    }
    if let Some(pattern) = schema.take_key("pattern").as_str() {
        schema[GO_PATTERN] = pattern.into();
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(|inner| to_draft4(inner, types_int_or_string));
    }
    for field in ["items", "additionalProperties", "not"] {
        schema.get_mut(field).into_iter().for_each(|inner| to_draft4(inner, types_int_or_string));
    }
    for field in ["allOf", "anyOf", "oneOf"] {
        schema.list_mut(field).iter_mut().for_each(|inner| to_draft4(inner, types_int_or_string));
    }
    if Schema(schema).is_nullable() {
        admit_null(schema);
    }
}

/// The server holds a null against the type and the `enum` alone.
fn admit_null(schema: &mut Value) {
    match schema.get_mut("type") {
        Some(Value::Array(types)) => types.push("null".into()),
        Some(only) => *only = json!([only, "null"]),
        None => {}
    }
    let branches = json::object(["allOf", "anyOf", "oneOf", "not"].map(|keyword| (keyword, schema.take_key(keyword))))
        .without_blanks();
    if !branches.is_blank() {
        schema["anyOf"] = json!([{"type": "null"}, branches]);
    }
}

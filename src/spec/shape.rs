//! Checks input against the schemas of our types and Kubernetes's. A general validator could tell neither a typo
//! from a field newer than this build, nor leave a document that the later checks can still read.

use serde_json::{Value, json};

use super::schema::{resolve, types};
use crate::{
    object::json::{Json, child_pointer},
    problem::{Place, Problems, nearest, suggest},
};

/// Reports what does not fit `schema`, and removes it from `value`.
pub fn check(value: &mut Value, schema: &Value, place: &Place, newer_fields: &[String], problems: &mut Problems) {
    let mut checker = Checker { root: schema, place, newer_fields, problems };
    if !checker.fits(value, schema, "") {
        *value = json!({});
    }
}

struct Checker<'a> {
    root: &'a Value,
    place: &'a Place,
    newer_fields: &'a [String],
    problems: &'a mut Problems,
}

fn choices(schema: &Value) -> Vec<&str> {
    let variants = schema["oneOf"].list().iter().flat_map(|v| v["const"].as_str().into_iter().chain(v["enum"].texts()));
    schema["enum"].texts().chain(variants).collect()
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn in_words(json_type: &str) -> &'static str {
    match json_type {
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        "array" => "a list",
        "object" => "a mapping",
        _ => "nothing",
    }
}

impl Checker<'_> {
    fn fits(&mut self, value: &mut Value, schema: &Value, pointer: &str) -> bool {
        let (schema, name) = resolve(schema, self.root);
        if let Some((cause, remedy)) = misfit(value, schema, name) {
            self.problems.error(self.place.at(pointer), cause, remedy);
            self.problems.silence(self.place.at(pointer));
            return false;
        }
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if !self.fits(item, &schema["items"], &format!("{pointer}/{index}")) {
                        // A stand-in keeps the positions of the later items, which their messages name.
                        let is_text = resolve(&schema["items"], self.root).0["type"] == "string";
                        *item = if is_text { json!("") } else { json!({}) };
                    }
                }
            }
            Value::Object(entries) => {
                let is_struct = schema.get("properties").is_some();
                let mut misspelt = Vec::new();
                entries.retain(|key, item| {
                    let pointer = child_pointer(pointer, key);
                    match schema["properties"].get(key) {
                        Some(_) if item.is_null() => false,
                        Some(field) => self.fits(item, field, &pointer),
                        None if is_struct => self.unknown_survives(key, schema, &pointer, &mut misspelt),
                        // The API server reads a null label or annotation as empty.
                        None if item.is_null() && schema["additionalProperties"]["type"] == "string" => {
                            *item = json!("");
                            true
                        }
                        None => self.fits(item, &schema["additionalProperties"], &pointer),
                    }
                });
                for field in misspelt {
                    self.problems.silence(self.place.at(child_pointer(pointer, &field)));
                }
                for field in schema["required"].texts().filter(|field| !entries.contains_key(*field)) {
                    let place = self.place.at(child_pointer(pointer, field));
                    self.problems.error(place.clone(), format!("`{field}` is missing"), "Add it.");
                    self.problems.silence(place);
                }
            }
            _ => {}
        }
        true
    }

    fn unknown_survives(&mut self, key: &str, schema: &Value, pointer: &str, misspelt: &mut Vec<String>) -> bool {
        let ours = schema["additionalProperties"] == false;
        if !ours && self.newer_fields.iter().any(|field| field == key) {
            return true;
        }
        let known = || schema["properties"].entries().map(|(name, _)| name.as_str());
        let home = self.root["definitions"].entries().find(|(_, other)| other["properties"].get(key).is_some());
        let newer = "If it is newer than this dunnage, list it under `newerFields`.";
        let (place, cause) = (self.place.at(pointer), format!("unknown field `{key}`"));
        let remedy = match (nearest(key, known()), home) {
            (Some(field), _) => {
                misspelt.push(field.to_owned());
                format!("Did you mean `{field}`?")
            }
            _ if ours => suggest(key, known()),
            (_, Some((home, _))) => {
                format!("It is a field of {}: check the indentation. {newer}", home.rsplit('.').next().unwrap_or(home))
            }
            _ => {
                self.problems.warn(place, cause + " is passed through", newer);
                return true;
            }
        };
        if ours {
            self.problems.error(place, cause, remedy);
        } else {
            self.problems.error_unless_newer(key, place, cause, remedy);
        }
        false
    }
}

fn misfit(value: &Value, schema: &Value, name: &str) -> Option<(String, String)> {
    let (wanted, given) = (types(schema, name), type_of(value));
    if !(wanted.is_empty() || wanted.contains(&given) || (given == "integer" && wanted.contains(&"number"))) {
        let remedy = match value {
            Value::Bool(_) | Value::Number(_) if wanted[0] == "string" => {
                "YAML retypes words such as `on`, `no` and `1.10`: put it in quotes.".to_owned()
            }
            _ => format!("Write {} here.", in_words(wanted[0])),
        };
        return Some((format!("expected {}, found {}", in_words(wanted[0]), in_words(given)), remedy));
    }
    let choices = choices(schema);
    if let Some(word) = value.as_str().filter(|word| !choices.is_empty() && !choices.contains(word)) {
        return Some((format!("`{word}` is not a choice here"), suggest(word, choices)));
    }
    let (low, high) = match schema["format"].text() {
        "uint16" => (1.0, f64::from(u16::MAX)),
        "uint32" => (0.0, f64::from(i32::MAX)),
        "int32" => (f64::from(i32::MIN), f64::from(i32::MAX)),
        _ => return None,
    };
    let number = value.as_f64().filter(|number| !(low..=high).contains(number))?;
    Some((format!("{number} is out of range"), format!("Use {low} to {high}.")))
}

//! Checks input against the schemas of our types and Kubernetes's. A general validator could tell neither a typo
//! from a field newer than this build, nor leave a document that the later checks can still read.

use serde_json::{Map, Value, json};

use super::schema::{in_words, resolve, type_of, types};
use crate::{
    object::{
        json::{Json, child_pointer},
        schema::Schema,
    },
    problem::{Place, Problems, nearest, suggest},
};

/// Reports what does not fit `schema`, and removes it from `value`.
pub fn check(value: &mut Value, schema: &Value, place: &Place, newer_fields: &[String], problems: &mut Problems) {
    let mut checker = Checker { root: schema, place, newer_fields, problems };
    if !checker.fits(value, schema, "", false) {
        *value = json!({});
    }
}

struct Checker<'a> {
    root: &'a Value,
    place: &'a Place,
    newer_fields: &'a [String],
    problems: &'a mut Problems,
}

fn choices<'a>(schema: Schema<'a>) -> Vec<&'a str> {
    let listed = |schema: Schema<'a>| schema.allowed_values().into_iter().filter_map(Value::as_str);
    let variants =
        schema.one_of().into_iter().flat_map(|variant| variant.constant().into_iter().chain(listed(variant)));
    listed(schema).chain(variants).collect()
}

impl Checker<'_> {
    /// `in_kubernetes` is true within one of Kubernetes's types, any field of which can be a chart value.
    fn fits(&mut self, value: &mut Value, schema: &Value, pointer: &str, in_kubernetes: bool) -> bool {
        // The model knows the values, and checks that this one's type fits.
        if in_kubernetes && value.as_str().is_some_and(|text| text.starts_with("${dunnage.")) {
            return true;
        }
        let (schema, name) = resolve(schema, self.root);
        let schema = Schema(schema);
        if let Some((cause, remedy)) = misfit(value, schema, name) {
            self.problems.error(self.place.at(pointer), cause, remedy);
            self.problems.silence(self.place.at(pointer));
            return false;
        }
        let in_kubernetes = in_kubernetes || (schema.is_struct() && !schema.is_closed());
        match value {
            Value::Array(items) => self.check_items(items, schema, pointer, in_kubernetes),
            Value::Object(entries) => self.check_fields(entries, schema, pointer, in_kubernetes),
            _ => {}
        }
        true
    }

    fn check_items(&mut self, items: &mut [Value], schema: Schema, pointer: &str, in_kubernetes: bool) {
        for (index, item) in items.iter_mut().enumerate() {
            if !self.fits(item, schema.items(), &format!("{pointer}/{index}"), in_kubernetes) {
                // A stand-in keeps the positions of the later items, which their messages name.
                let is_text = Schema(resolve(schema.items(), self.root).0).declared_type() == "string";
                *item = if is_text { json!("") } else { json!({}) };
            }
        }
    }

    fn check_fields(&mut self, entries: &mut Map<String, Value>, schema: Schema, pointer: &str, in_kubernetes: bool) {
        let mut misspelt = Vec::new();
        entries.retain(|key, item| {
            let pointer = child_pointer(pointer, key);
            match schema.property(key) {
                Some(_) if item.is_null() => false,
                Some(field) => self.fits(item, field.0, &pointer, in_kubernetes),
                None if schema.is_struct() => self.unknown_survives(key, schema, &pointer, &mut misspelt),
                // The API server reads a null label or annotation as empty.
                None if item.is_null() && Schema(schema.additional_properties()).declared_type() == "string" => {
                    *item = json!("");
                    true
                }
                None => self.fits(item, schema.additional_properties(), &pointer, in_kubernetes),
            }
        });
        for field in misspelt {
            self.problems.silence(self.place.at(child_pointer(pointer, &field)));
        }
        for field in schema.required().into_iter().filter(|field| !entries.contains_key(*field)) {
            let place = self.place.at(child_pointer(pointer, field));
            self.problems.error(place.clone(), format!("`{field}` is missing"), "Add it.");
            self.problems.silence(place);
        }
    }

    fn unknown_survives(&mut self, key: &str, schema: Schema, pointer: &str, misspelt: &mut Vec<String>) -> bool {
        let ours = schema.is_closed();
        if !ours && self.newer_fields.iter().any(|field| field == key) {
            return true;
        }
        let known = || schema.property_names();
        let home = Schema(self.root).definitions().entries().find(|(_, other)| Schema(other).property(key).is_some());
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

fn misfit(value: &Value, schema: Schema, name: Option<&str>) -> Option<(String, String)> {
    let (wanted, given) = (types(schema.0, name), type_of(value));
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
    let (low, high) = match schema.format()? {
        "uint16" => (1.0, f64::from(u16::MAX)),
        "uint32" => (0.0, f64::from(i32::MAX)),
        "int32" => (f64::from(i32::MIN), f64::from(i32::MAX)),
        _ => return None,
    };
    let number = value.as_f64().filter(|number| !(low..=high).contains(number))?;
    Some((format!("{number} is out of range"), format!("Use {low} to {high}.")))
}

//! Reads the spec's `values`, whose JSON Schemas can nest, and checks what names one.

use serde_json::{Map, Value, json};

use super::{
    Resolver, placeholder,
    placeholder::Part,
    validation::resource::fault_in_default,
    values::{Declared, Values, admits_null},
};
use crate::{
    object::{
        json::{Json, child_pointer, object},
        schema::Schema,
    },
    problem::{Place, suggest},
    spec::{Port, schema},
};

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `.base64` at the end of a placeholder asks for an encoding.
fn is_nested_name(name: &str) -> bool {
    is_name(name) && name != "base64"
}

/// JSON Schema's own `required` is a list, so `true` cannot be mistaken for it.
fn is_required(schema: &Value) -> bool {
    schema["required"] == true
}

/// Whether each property can be a setting of its own, so that nothing of the schema or the default is lost.
fn is_group(schema: &Value, default: Option<&Value>) -> bool {
    let view = Schema(schema);
    let Some(default) = default else { return !view.properties().is_blank() && !is_required(schema) };
    let is_settled = |(name, property): (&String, &Value)| {
        is_nested_name(name) && property.is_object() && (default.get(name).is_some() || is_required(property))
    };
    default.is_object()
        && !view.properties().is_blank()
        && view.properties().entries().all(is_settled)
        && default.entries().all(|(name, _)| view.property(name).is_some())
}

/// The parts of a value that is set as a whole.
fn parts_of(name: &str, schema: &Value, default: &Value) -> Vec<Declared> {
    let view = Schema(schema::resolve(schema, &Value::Null).0);
    let undeclared = default.entries().map(|(key, _)| key.as_str()).filter(|key| view.property(key).is_none());
    let part = |key: &str| {
        let (name, schema, default) = (format!("{name}.{key}"), &view.properties()[key], &default[key]);
        let children = parts_of(&name, schema, default);
        Declared { name, schema: schema.clone(), default: default.clone(), children, ..Declared::default() }
    };
    view.property_names().chain(undeclared).filter(|key| is_nested_name(key)).map(part).collect()
}

/// Why a value's schema is of no use, and the remedy.
fn fault(schema: &Value, required: bool) -> Option<(String, &'static str)> {
    match (required, schema.get("default")) {
        (false, Some(_)) => Some((fault_in_default(schema)?, "Fix the schema or the default.")),
        (false, None) => Some((
            "the value has no default".into(),
            "Write it like {type: string, default: info}, or {type: string, required: true}; in Rust, add \
             #[serde(default)] and Serialize.",
        )),
        (true, Some(_)) => Some(("a required value has a default".into(), "Remove one of the two.")),
        (true, None) => {
            let error = jsonschema::draft7::new(schema).err()?;
            Some((format!("this is not a JSON Schema: {error}"), "Fix the schema."))
        }
    }
}

/// Files the schema of `a.b` as the property `b` of `a`. False if something else is there.
fn nest(properties: &mut Map<String, Value>, dotted: &str, schema: &Value) -> bool {
    let Some((first, rest)) = dotted.split_once('.') else {
        return !properties.contains_key(dotted) && properties.insert(dotted.to_owned(), schema.clone()).is_none();
    };
    let parent = properties.entry(first).or_insert_with(|| json!({"type": "object"}));
    let Some(parent) = parent.as_object_mut().filter(|parent| !parent.contains_key("default")) else { return false };
    let inner = parent.entry("properties").or_insert_with(|| json!({}));
    inner.as_object_mut().is_some_and(|inner| nest(inner, rest, schema))
}

impl Resolver<'_> {
    pub(super) fn declare_values(&mut self) {
        let mut tree = Map::new();
        for (name, schema) in &self.spec.values {
            let place = self.at(child_pointer("values", name));
            let mut steps = name.split('.');
            if !steps.next().is_some_and(is_name) || !steps.all(is_nested_name) || name.split('.').count() > 16 {
                let remedy = "Write it like logLevel or agent.enabled.";
                self.problems.error(place, format!("`{name}` is not a value's name"), remedy);
            } else if !nest(&mut tree, name, schema) {
                let remedy = "Declare the parts of a group either all with dots, or all under its `properties`.";
                self.problems.error(place, format!("`{name}` overlaps another value"), remedy);
            }
        }
        let top = self.at("values");
        let declared = tree.iter().map(|(name, schema)| self.declare(name.clone(), schema.clone(), top.at(name)));
        self.values = Values(declared.collect());
    }

    fn declare(&mut self, name: String, mut schema: Value, mut place: Place) -> Declared {
        if self.spec.values.contains_key(&name) {
            place = self.at(child_pointer("values", &name));
        }
        if is_group(&schema, schema.get("default")) {
            return self.declare_group(name, schema, &place);
        }
        let required = is_required(&schema);
        if required {
            schema.take_key("required");
        } else if schema.get("default").is_none() && admits_null(Schema(&schema)) {
            schema["default"] = Value::Null;
        }
        if let Some((cause, remedy)) = fault(&schema, required) {
            self.problems.error(place.clone(), cause, remedy);
        }
        let is_image = Schema(&schema).format() == Some("image");
        let default = match Schema(&schema).default() {
            Value::String(image) if is_image => self.settle_image_default(image, &place.at("default")).into(),
            Value::String(text) => text.replace(placeholder::VERSION, &self.spec.version).into(),
            other => other.clone(),
        };
        if is_image && default.text().is_empty() {
            let remedy = "Give it one, like ghcr.io/acme/operand:${dunnage.version}.";
            self.problems.error(place, "an image value needs an image as its default", remedy);
        }
        let children = parts_of(&name, &schema, &default);
        Declared { name, schema, default, required, is_image, is_group: false, children }
    }

    fn declare_group(&mut self, name: String, mut schema: Value, place: &Place) -> Declared {
        let (properties, given) = (schema.take_key("properties"), schema.take_key("default"));
        let listed = schema.take_key("required");
        let mut children = Vec::new();
        for (key, property) in properties.entries() {
            let (mut property, place) = (property.clone(), place.at(child_pointer("properties", key)));
            if !is_nested_name(key) || !property.is_object() {
                let remedy = "Write it like enabled: {type: boolean, default: false}.";
                self.problems.error(place, format!("`{key}` is not a value's name with a schema"), remedy);
                continue;
            }
            if let Some(default) = given.get(key) {
                property["default"] = default.clone();
            }
            let is_open = property.get("default").is_none() && !is_group(&property, None);
            if is_open && listed.texts().any(|listed| listed == key) {
                property["required"] = true.into();
            }
            children.push(self.declare(format!("{name}.{key}"), property, place));
        }
        // A group with a default of its own is an ordinary JSON Schema, which allows what it does not list.
        if !given.is_null() && schema.get("additionalProperties").is_none() {
            schema["additionalProperties"] = true.into();
        }
        let defaults = children.iter().filter(|child| !child.required);
        let default = object(defaults.map(|child| (child.key(), child.default.clone())));
        Declared { name, schema, default, is_group: true, children, ..Declared::default() }
    }

    /// Reports a `when` that does not name a boolean with a default.
    pub(super) fn check_switch(&mut self, when: Option<&str>, place: Place) {
        let is_switch = |value: &Declared| value.types() == ["boolean"] && !value.required;
        let Some(when) = when.filter(|when| !self.values.get(when).is_some_and(is_switch)) else { return };
        let switches = self.values.all().into_iter().filter(|value| is_switch(value));
        let remedy = match self.values.get(when) {
            Some(value) if value.children.is_empty() => "Declare it like {type: boolean, default: false}.".to_owned(),
            _ => suggest(when, switches.map(|value| value.name.as_str())),
        };
        self.problems.error(place, format!("`{when}` is not a boolean among `values`"), remedy);
    }

    /// The number, or the default of the value that holds it.
    pub(super) fn port(&mut self, port: &Port, place: &Place) -> u16 {
        let text = match port {
            Port::Number(number) => return *number,
            Port::Value(text) => text,
        };
        let default = match placeholder::parts(text)[..] {
            [Part::Value(name)] => self.values.get(name).and_then(|value| value.default.as_u64()),
            _ => None,
        };
        default.and_then(|number| u16::try_from(number).ok()).filter(|number| *number > 0).unwrap_or_else(|| {
            let remedy = "Write a number, or ${dunnage.values.NAME} of a value whose default is one.";
            self.problems.error(place.clone(), format!("`{text}` is not a port"), remedy);
            0
        })
    }
}

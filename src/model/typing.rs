//! Decides, for each placeholder that is a whole field, between text and its value's own type. The renderers then
//! need no schema: they keep the type only after [`placeholder::TYPED`].

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Resolver, placeholder, placeholder::Part, resources::CONTAINER_LISTS};
use crate::{
    object::{
        json::{Json, child_pointer},
        schema::Schema,
    },
    problem::Place,
    spec::schema,
};

/// Fields that hold text in whatever kind has them. They stand in where a schema says nothing.
static CONVENTIONS: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let (texts, text_map) = (json!({"items": text}), json!({"additionalProperties": text}));
    json!({
        "metadata": {"properties": {"name": text, "namespace": text}},
        "labels": text_map, "annotations": text_map, "matchLabels": text_map, "nodeSelector": text_map,
        "args": texts, "command": texts,
        "env": {"items": {"properties": {"name": text, "value": text}}},
    })
});

static POD: LazyLock<Value> = LazyLock::new(|| schema::builtin_schema("v1", "Pod").unwrap_or_default());

/// A node of a schema, with the root that its references are relative to.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    node: &'a Value,
    root: &'a Value,
}

impl<'a> Expected<'a> {
    /// Null stands for a schema that is not known.
    pub fn of(root: &'a Value) -> Self {
        Self { node: root, root }
    }

    pub fn pod() -> Expected<'static> {
        Expected::of(&POD).field("spec")
    }

    pub fn field(self, key: &str) -> Self {
        let schema = Schema(schema::resolve(self.node, self.root).0);
        let known = schema.property(key).map_or(schema.additional_properties(), |property| property.0);
        // A CRD describes its resources' metadata as no more than an object.
        let is_silent = !known.is_object() || (key == "metadata" && *known == json!({"type": "object"}));
        Self { node: if is_silent { &CONVENTIONS[key] } else { known }, ..self }
    }

    fn item(self) -> Self {
        Self { node: Schema(schema::resolve(self.node, self.root).0).items(), ..self }
    }

    fn types(self) -> Vec<&'a str> {
        let (node, name) = schema::resolve(self.node, self.root);
        if Schema(node).is_int_or_string() { vec!["string", "integer"] } else { schema::types(node, name) }
    }
}

impl Resolver<'_> {
    /// Call it after `check_placeholders`, which refuses the mark that this adds.
    pub(super) fn type_placeholders(&mut self, value: &mut Value, expected: Expected, place: &Place) {
        match value {
            Value::String(_) => self.type_field(value, expected, place),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| placeholder::occurs_within(item)) {
                    self.warn_of_list_as_text(item, expected.item(), place.at(index));
                    self.type_placeholders(item, expected.item(), &place.at(index));
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries.iter_mut().filter(|(_, entry)| placeholder::occurs_within(entry)) {
                    self.type_placeholders(entry, expected.field(key), &place.at(child_pointer("", key)));
                }
            }
            _ => {}
        }
    }

    fn type_field(&mut self, field: &mut Value, expected: Expected, place: &Place) {
        let (text, wanted) = (field.text().to_owned(), expected.types());
        let part = placeholder::whole(&text);
        let given = match (part, part.and_then(Part::value_name).map(|name| self.values.get(name))) {
            // It has been reported.
            (Some(Part::Unknown(_)), _) | (_, Some(None)) => return,
            (Some(Part::Value(_) | Part::Optional(_)), Some(Some(value))) => value.types(),
            (Some(Part::Each(_)), Some(Some(value))) => value.element_types(),
            _ => vec!["string"],
        };
        let fits = |given: &&str| wanted.contains(given) || (*given == "integer" && wanted.contains(&"number"));
        let takes_text = wanted.is_empty() || wanted.contains(&"string");
        if let (Some(Part::Value(name)), ["array"], ["array"]) = (part, &wanted[..], &given[..]) {
            // As a list, it can take the items that the chart and its user add.
            *field = json!([Part::Each(name).source()]);
            self.type_placeholders(field, expected, place);
        } else if given != ["string"] && wanted != ["string"] && (wanted.is_empty() || given.iter().all(fits)) {
            *field = format!("{}{text}", placeholder::TYPED).into();
        } else if !takes_text {
            let (wanted, given) = (schema::in_words(wanted[0]), schema::in_words(given[0]));
            let cause = format!("expected {wanted}, and {text} gives {given}");
            self.problems.error(place.clone(), cause, format!("Use a value that is declared as {wanted}."));
        }
    }

    fn warn_of_list_as_text(&mut self, item: &Value, expected: Expected, place: Place) {
        if let Some(Part::Value(name) | Part::Optional(name)) = placeholder::whole(item.text())
            && self.values.get(name).is_some_and(|value| value.types() == ["array"])
            && expected.types() == ["string"]
        {
            let (each, text) = (Part::Each(name).source(), Part::TextValue(name).source());
            let remedy = format!("Write {each} for an item for each element, or {text} if this is meant.");
            self.problems.warn(place, format!("the list `{name}` becomes one item, in JSON"), remedy);
        }
    }

    /// Empties what a renderer must be able to read, if a placeholder stands for the whole of it.
    pub(super) fn require_literal(&mut self, part: Option<&mut Value>, place: Place) {
        if let Some(part) = part.filter(|part| part.is_string()) {
            self.problems.error(place.clone(), "a value cannot stand for all of this", "Use values for its fields.");
            self.problems.silence(place);
            *part = json!({});
        }
    }

    pub(super) fn require_literal_containers(&mut self, pod: &mut Value, place: &Place) {
        for list in CONTAINER_LISTS {
            self.require_literal(pod.get_mut(list), place.at(list));
            for (index, container) in pod.list_mut(list).iter_mut().enumerate() {
                self.require_literal(Some(container), place.at(format!("{list}/{index}")));
            }
        }
    }
}

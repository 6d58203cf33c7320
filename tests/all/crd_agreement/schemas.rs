//! Seeded schemas, and changes to them. `parts.yaml` has what they are made of.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

use super::values;
use crate::support::{items, overlay, yaml};

static PARTS: LazyLock<Value> = LazyLock::new(|| yaml(include_str!("parts.yaml")));
pub const NAMES: [&str; 4] = ["a", "b", "c", "d-e"];

pub fn part(random: &mut Rng, table: &str) -> Value {
    random.choice(items(&PARTS[table])).unwrap().clone()
}

fn word(random: &mut Rng, table: &str) -> String {
    part(random, table).as_str().unwrap().to_owned()
}

/// The server accepts most of these.
pub fn sound(random: &mut Rng, depth: u8) -> Value {
    let mut schema = match random.u8(..if depth == 0 { 4 } else { 11 }) {
        0..4 => part(random, "leaves"),
        4 => json!({"type": "array", "maxItems": 4, "items": sound(random, depth - 1)}),
        5 => json!({"type": "object", "maxProperties": 4, "additionalProperties": sound(random, depth - 1)}),
        6 => {
            let fields = json!({"a": {"type": "string", "maxLength": 8}, "b": sound(random, depth - 1)});
            let item = json!({"type": "object", "required": ["a"], "properties": fields});
            json!({"type": "array", "maxItems": 4, "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"]})
        }
        _ => {
            let fields: Value =
                NAMES[..random.usize(2..4)].iter().map(|name| (*name, sound(random, depth - 1))).collect();
            let mut object = json!({"type": "object", "properties": fields});
            overlay(&mut object, &part(random, "objects"));
            object
        }
    };
    if random.u8(..12) == 0 {
        schema["default"] = values::fitting(random, &schema);
    }
    schema
}

fn collect_nodes(schema: &Value, pointer: &str, all: &mut Vec<String>) {
    all.push(pointer.to_owned());
    let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| format!("/properties/{name}"));
    for step in fields.chain(["/items".into(), "/additionalProperties".into()]) {
        if let Some(inner) = schema.pointer(&step).filter(|inner| inner.is_object()) {
            collect_nodes(inner, &format!("{pointer}{step}"), all);
        }
    }
}

/// With one node changed, for better or worse.
pub fn changed(random: &mut Rng, schema: &Value) -> Value {
    let (mut schema, mut pointers) = (schema.clone(), Vec::new());
    collect_nodes(&schema, "", &mut pointers);
    let node = schema.pointer_mut(random.choice(&pointers).unwrap()).unwrap();
    match random.u8(..20) {
        0..7 => overlay(node, &part(random, "keywords")),
        7..10 => {
            let keywords = node.as_object_mut().unwrap();
            let keyword = random.choice(keywords.keys()).unwrap().clone();
            keywords.remove(&keyword);
        }
        10 | 11 => *node = sound(random, 1),
        12 => node["default"] = if random.bool() { values::fitting(random, node) } else { part(random, "values") },
        13 => node["pattern"] = (0..random.u8(1..4)).map(|_| word(random, "patterns")).collect::<String>().into(),
        14..17 => node["x-kubernetes-validations"] = json!([rule(random)]),
        _ => add_field(random, node),
    }
    schema
}

fn rule(random: &mut Rng) -> Value {
    let text = word(random, "rules").replace('$', &word(random, "operands")).replace('#', &word(random, "literals"));
    let mut rule = json!({"rule": text});
    if random.u8(..5) == 0 {
        overlay(&mut rule, &part(random, "wordings"));
    }
    rule
}

/// As a new version of an operator would, with a variant of a `oneOf` if there is one.
fn add_field(random: &mut Rng, node: &mut Value) {
    let (name, mut field) = (*random.choice(&NAMES[1..]).unwrap(), sound(random, 0));
    if random.u8(..3) == 0 {
        field["default"] = values::fitting(random, &field);
    }
    node["properties"][name] = field;
    for keyword in ["oneOf", "anyOf"] {
        if let Some(branches) = node.get_mut(keyword).and_then(Value::as_array_mut).filter(|_| random.bool()) {
            branches.push(json!({"required": [name]}));
        }
    }
}

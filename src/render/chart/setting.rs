//! One tree gives a chart's `values.yaml`, its schema and the table in its README, so that they agree.

use anyhow::Result;
use serde_json::{Value, json};

use crate::object::{
    json::{Json, merge, object},
    yaml,
};

pub struct Setting {
    pub name: String,
    about: String,
    node: Node,
}

enum Node {
    Leaf {
        default: Value,
        schema: Value,
    },
    /// It stays out of `values.yaml`, where a blank would fail its schema even while nothing uses it.
    Required {
        schema: Value,
    },
    Group(Vec<Setting>),
}

impl Setting {
    pub fn new(name: &str, about: &str, default: Value, schema: Value) -> Self {
        Self { name: name.into(), about: about.into(), node: Node::Leaf { default, schema } }
    }

    /// One of the spec's `values`.
    pub fn authors(name: &str, schema: &Value) -> Self {
        let about = schema["description"].text();
        if !crate::model::values::is_required(schema) {
            return Self::new(name, about, schema["default"].clone(), schema.clone());
        }
        let mut schema = schema.clone();
        schema.take_key("required");
        Self { name: name.into(), about: about.into(), node: Node::Required { schema } }
    }

    /// A setting whose type is its default's.
    pub fn like(name: &str, about: &str, default: impl Into<Value>) -> Self {
        let default = default.into();
        let schema = match default {
            Value::Bool(_) => json!({"type": "boolean"}),
            Value::Number(_) => json!({"type": "integer", "minimum": 0}),
            Value::Array(_) => json!({"type": ["array", "null"]}),
            Value::Object(_) => json!({"type": ["object", "null"]}),
            _ => json!({"type": ["string", "null"]}),
        };
        Self::new(name, about, default, schema)
    }

    /// One of some words; the first is the default.
    pub fn choice(name: &str, about: &str, words: &[&str]) -> Self {
        Self::new(name, about, json!(words.first()), json!({"enum": words}))
    }

    pub fn group(name: &str, children: Vec<Setting>) -> Self {
        Self { name: name.into(), about: String::new(), node: Node::Group(children) }
    }
}

pub fn values_yaml(settings: &[Setting]) -> Result<String> {
    let mut text = String::new();
    for Setting { name, about, node } in settings {
        text.extend(
            about
                .split(crate::object::yaml_writer::is_odd)
                .filter(|line| !line.is_empty())
                .map(|line| format!("# {line}\n")),
        );
        match node {
            Node::Leaf { default, .. } => text += &yaml::write(&object([(name, default.clone())]))?,
            Node::Required { .. } => text += &format!("# {name}: (required)\n"),
            Node::Group(children) => {
                text += &yaml::write(&object([(name, json!(0))]))?.replace(": 0\n", ":\n");
                text.extend(values_yaml(children)?.lines().map(|line| format!("  {line}\n")));
            }
        }
    }
    Ok(text)
}

/// Strict, so that a misspelt value is an error and not a setting that does nothing.
pub fn schema(settings: &[Setting]) -> Value {
    let property = |setting: &Setting| match &setting.node {
        Node::Group(children) => schema(children),
        Node::Leaf { schema, .. } | Node::Required { schema } => {
            let mut described = json!({"description": setting.about}).without_blanks();
            merge(&mut described, schema);
            described
        }
    };
    let properties = object(settings.iter().map(|setting| (&setting.name, property(setting))));
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

/// The cells of each row of a Markdown table.
pub fn rows(settings: &[Setting], prefix: &str) -> Vec<String> {
    let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
    let rows_of = |Setting { name, about, node }: &Setting| match node {
        Node::Group(children) => rows(children, &format!("{prefix}{name}.")),
        Node::Required { .. } => vec![format!("`{prefix}{name}` | required | {}", cell(about))],
        Node::Leaf { default, .. } => {
            let default = Some(format!("`{default}`")).filter(|shown| shown.len() <= 50);
            vec![format!(
                "`{prefix}{name}` | {} | {}",
                cell(default.as_deref().unwrap_or("see values.yaml")),
                cell(about)
            )]
        }
    };
    settings.iter().flat_map(rows_of).collect()
}

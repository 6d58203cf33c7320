//! One tree gives a chart's `values.yaml`, its schema and the table in its README, so that they agree.

use anyhow::Result;
use serde_json::{Value, json};

use crate::object::{
    json::{Json, merge, object},
    yaml,
    yaml_writer::is_odd,
};

pub struct Setting {
    pub name: String,
    about: String,
    /// Whether `values.yaml` does without the comments within it, since it has the same above.
    is_repeat: bool,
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
    Group {
        children: Vec<Setting>,
        schema: Value,
    },
}

impl Setting {
    pub fn new(name: &str, about: &str, default: Value, schema: Value) -> Self {
        Self { name: name.into(), about: about.into(), is_repeat: false, node: Node::Leaf { default, schema } }
    }

    pub fn required(name: &str, about: &str, schema: Value) -> Self {
        Self { name: name.into(), about: about.into(), is_repeat: false, node: Node::Required { schema } }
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
        Self::group_with(name, "", children, Value::Null)
    }

    /// `schema` is laid over the group's own.
    pub fn group_with(name: &str, about: &str, children: Vec<Setting>, schema: Value) -> Self {
        Self { name: name.into(), about: about.into(), is_repeat: false, node: Node::Group { children, schema } }
    }

    /// A group of settings that have been explained above it.
    pub fn repeat(name: &str, about: &str, children: Vec<Setting>) -> Self {
        Self { is_repeat: true, ..Self::group_with(name, about, children, Value::Null) }
    }

    fn has_default(&self) -> bool {
        match &self.node {
            Node::Leaf { .. } => true,
            Node::Required { .. } => false,
            Node::Group { children, .. } => children.iter().any(Self::has_default),
        }
    }
}

pub fn values_yaml(settings: &[Setting]) -> Result<String> {
    write(settings, true)
}

fn write(settings: &[Setting], has_comments: bool) -> Result<String> {
    let mut text = String::new();
    for setting @ Setting { name, about, is_repeat, node } in settings {
        let comments = about.split(is_odd).filter(|line| has_comments && !line.is_empty());
        text.extend(comments.map(|line| format!("# {line}\n")));
        match node {
            Node::Leaf { default, .. } => text += &yaml::write(&object([(name, default.clone())]))?,
            Node::Required { .. } => text += &format!("# {name}: (required)\n"),
            Node::Group { children, .. } => {
                let opening = if setting.has_default() { ":\n" } else { ": {}\n" };
                text += &yaml::write(&object([(name, json!(0))]))?.replace(": 0\n", opening);
                text.extend(write(children, has_comments && !is_repeat)?.lines().map(|line| format!("  {line}\n")));
            }
        }
    }
    Ok(text)
}

/// Strict, so that a misspelt value is an error and not a setting that does nothing.
pub fn schema(settings: &[Setting]) -> Value {
    let property = |setting: &Setting| match &setting.node {
        Node::Group { children, schema: more } => {
            let mut whole = schema(children);
            merge(&mut whole, more);
            whole
        }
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
    let cell = |text: &str| text.replace('|', "\\|").replace("\r\n", " ").replace(is_odd, " ");
    let rows_of = |Setting { name, about, node, .. }: &Setting| match node {
        Node::Group { children, .. } => rows(children, &format!("{prefix}{name}.")),
        Node::Required { .. } => vec![format!("`{prefix}{name}` | required | {}", cell(about))],
        Node::Leaf { default, .. } => {
            let default = Some(format!("`{default}`"))
                .filter(|shown| shown.len() <= 50 && shown.matches('`').count() == 2 && !shown.contains(is_odd));
            vec![format!(
                "`{prefix}{name}` | {} | {}",
                cell(default.as_deref().unwrap_or("see values.yaml")),
                cell(about)
            )]
        }
    };
    settings.iter().flat_map(rows_of).collect()
}

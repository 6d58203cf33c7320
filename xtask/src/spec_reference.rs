//! `docs/spec.md`, from the spec's schema.

use serde_json::{Map, Value};

const HEAD: &str =
    "# The spec\n\nGenerated from the Rust types by `cargo xtask codegen`. The builder can set each field.\n";

/// A section for the spec, and one for each of its own types.
pub fn text(schema: &Value) -> String {
    let mut text = HEAD.to_owned() + &section("dunnage.yaml", schema);
    for (name, definition) in schema["definitions"].as_object().into_iter().flatten() {
        // Kubernetes's types have dots in their names.
        if !name.contains('.') {
            text += &section(name, definition);
        }
    }
    text
}

fn section(name: &str, definition: &Value) -> String {
    let mut text = format!("\n## {name}\n\n{}\n", about(definition));
    if let Some(fields) = definition["properties"].as_object() {
        text += &table(fields, list(&definition["required"]));
    }
    let word = |word: &Value| format!("- `{}`", word.as_str().unwrap_or_default());
    let explained = list(&definition["oneOf"]).iter().map(|it| format!("{}: {}\n", word(&it["const"]), about(it)));
    let choices: String = explained.chain(list(&definition["enum"]).iter().map(|it| word(it) + "\n")).collect();
    if !choices.is_empty() {
        text += &format!("\n{choices}");
    }
    text
}

fn table(fields: &Map<String, Value>, required: &[Value]) -> String {
    let mut text = String::from("\n| Field | Type | Meaning |\n|---|---|---|\n");
    for (field, node) in fields {
        let need = if required.iter().any(|name| name == field) { ", required" } else { "" };
        text += &format!("| `{field}` | {}{need} | {} |\n", type_of(node), about(node));
    }
    text
}

fn list(node: &Value) -> &[Value] {
    node.as_array().map_or(&[], Vec::as_slice)
}

fn about(node: &Value) -> String {
    node["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn type_of(node: &Value) -> String {
    let reference = [node, &node["allOf"][0], &node["anyOf"][0]]
        .into_iter()
        .find_map(|node| node["$ref"].as_str()?.rsplit('/').next());
    match (reference, node["type"].as_str().or(node["type"][0].as_str())) {
        (Some(name), _) if name.contains('.') => format!("Kubernetes {}", name.rsplit('.').next().unwrap_or(name)),
        (Some(name), _) => format!("[{name}](#{})", name.to_lowercase()),
        (_, Some("array")) => format!("list of {}", type_of(&node["items"])),
        (_, Some("object")) => "map".into(),
        (_, None) => "any".into(),
        (_, Some(other)) => other.into(),
    }
}

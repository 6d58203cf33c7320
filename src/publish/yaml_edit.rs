//! Adds to YAML text, and leaves the rest as it is written. Written anew, another's `1.10` would become `1.1`.

use std::ops::Range;

use serde_json::{Value, json};
use serde_saphyr::granit_parser::{Event, Parser};

use crate::object::yaml;

/// Where a node stands in its text.
pub struct Node {
    range: Range<usize>,
    /// As it is written, but for its quotes.
    pub scalar: Option<String>,
    /// A sequence's items, or a mapping's keys and values in turn.
    children: Vec<Node>,
}

impl Node {
    /// The root of the first document.
    pub fn parse(text: &str) -> Option<Self> {
        let mut open: Vec<Self> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let scalar = event.scalar().map(|(text, _)| text.to_owned());
            let node = match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(Self { range: span.byte_range()?, scalar, children: Vec::new() });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let node = open.pop()?;
                    Self { range: node.range.start..span.byte_range()?.end, ..node }
                }
                _ if event.is_node() => Self { range: span.byte_range()?, scalar, children: Vec::new() },
                _ => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(node),
                None => return Some(node),
            }
        }
        None
    }

    /// A mapping's key and its value.
    pub fn entry(&self, key: &str) -> Option<(&Self, &Self)> {
        let (pairs, _) = self.children.as_chunks::<2>();
        pairs.iter().find(|[name, _]| name.scalar.as_deref() == Some(key)).map(|[name, value]| (name, value))
    }

    fn is_flow(&self, text: &str) -> bool {
        text[self.range.start..].starts_with(['[', '{'])
    }
}

/// Puts `item` into the list at `path`, as its item number `position`. What is missing on the way is made.
pub fn insert(text: &str, path: &[&str], position: usize, item: &Value) -> Option<String> {
    let root = Node::parse(text)?;
    let nested = |path: &[&str]| path.iter().rfold(json!([item]), |inner, key| json!({*key: inner}));
    let mut node = &root;
    for (depth, step) in path.iter().enumerate() {
        let Some((key, value)) = node.entry(step) else {
            return add_to(text, node, node.children.len(), &nested(&path[depth..]));
        };
        if value.children.is_empty() {
            return replace(text, node, key, value, &nested(&path[depth + 1..]));
        }
        node = value;
    }
    add_to(text, node, position, &nested(&[]))
}

/// Sets a key of the root to a string.
pub fn set(text: &str, key: &str, new: &str) -> Option<String> {
    let root = Node::parse(text)?;
    match root.entry(key) {
        Some((name, value)) => replace(text, &root, name, value, &json!(new)),
        None => add_to(text, &root, root.children.len(), &json!({key: new})),
    }
}

/// `addition` is a collection of the same sort, whose content goes before the child number `position`.
fn add_to(text: &str, collection: &Node, position: usize, addition: &Value) -> Option<String> {
    let next = collection.children.get(position).map(|child| child.range.start);
    if collection.is_flow(text) {
        let json = addition.to_string();
        let content = &json[1..json.len() - 1];
        return match next {
            Some(at) => splice(text, at..at, &format!("{content}, ")),
            None => {
                let at = collection.children.last()?.range.end;
                splice(text, at..at, &format!(", {content}"))
            }
        };
    }
    let lines = block(addition, indent_at(text, collection.children.first()?.range.start))?;
    let at = next.unwrap_or(collection.range.end);
    if at == text.len() && !text.ends_with('\n') {
        return Some(format!("{text}\n{lines}"));
    }
    let at = line_start(text, at);
    splice(text, at..at, &lines)
}

fn replace(text: &str, mapping: &Node, key: &Node, value: &Node, new: &Value) -> Option<String> {
    let after_colon = key.range.end + text[key.range.end..].find(':')? + 1;
    // A value that is left out has no text of its own.
    let end = if value.range.is_empty() { after_colon } else { value.range.end.max(after_colon) };
    if mapping.is_flow(text) || new.is_string() {
        return splice(text, after_colon..end, &format!(" {new}"));
    }
    let lines = block(new, indent_at(text, key.range.start) + 2)?;
    splice(text, after_colon..end, &format!("\n{}", lines.trim_end()))
}

fn block(value: &Value, indent: usize) -> Option<String> {
    let margin = |line: &str| " ".repeat(if line.is_empty() { 0 } else { indent });
    Some(yaml::write(value).ok()?.lines().map(|line| format!("{}{line}\n", margin(line))).collect())
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn indent_at(text: &str, at: usize) -> usize {
    text[line_start(text, at)..].chars().take_while(|letter| *letter == ' ').count()
}

fn splice(text: &str, range: Range<usize>, new: &str) -> Option<String> {
    Some([text.get(..range.start)?, new, text.get(range.end..)?].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_goes_into_each_way_of_writing_a_list() {
        for (before, position, after) in [
            ("a:\n  b:\n  - x: 1.10 # é\nc: 1\n", 0, "a:\n  b:\n  - v: 1\n  - x: 1.10 # é\nc: 1\n"),
            ("a:\n  b:\n  - x: 1.10 # é\nc: 1\n", 1, "a:\n  b:\n  - x: 1.10 # é\n  - v: 1\nc: 1\n"),
            ("a:\n  b:\n  - x: 1\n  z: []\n", 1, "a:\n  b:\n  - x: 1\n  - v: 1\n  z: []\n"),
            ("a:\n  b:\n    - x: 1", 1, "a:\n  b:\n    - x: 1\n    - v: 1\n"),
            ("a:\n  z: []\nc: 1\n", 0, "a:\n  z: []\n  b:\n    - v: 1\nc: 1\n"),
            ("a: {}\nc: 1\n", 0, "a:\n  b:\n    - v: 1\nc: 1\n"),
            ("a:\nc: 1\n", 0, "a:\n  b:\n    - v: 1\nc: 1\n"),
            ("a: null # none\n", 0, "a:\n  b:\n    - v: 1 # none\n"),
            ("c: 1\n", 0, "c: 1\na:\n  b:\n    - v: 1\n"),
            (r#"{"a": {}}"#, 0, r#"{"a": {"b":[{"v":1}]}}"#),
            (r#"{"a": {"b": [{"x": 1.10}]}}"#, 0, r#"{"a": {"b": [{"v":1}, {"x": 1.10}]}}"#),
            (r#"{"a": {"z": [1]}}"#, 0, r#"{"a": {"z": [1], "b":[{"v":1}]}}"#),
        ] {
            assert_eq!(insert(before, &["a", "b"], position, &json!({"v": 1})).as_deref(), Some(after), "{before}");
        }
    }
}

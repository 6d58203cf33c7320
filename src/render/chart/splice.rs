//! Template source within data. It travels as placeholders that the model refuses from an author, so no author's text
//! can pass for it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    model::{placeholder, placeholder::Part},
    object::json::Json,
};

const EXPRESSION: &str = "expression.";
const LINES: &str = "lines.";
/// Written YAML has no control character of its own.
const MARK: char = '\u{1}';

fn encode(form: &str, source: &str) -> String {
    Part::Unknown(&format!("{form}{}", BASE64_STANDARD.encode(source))).source()
}

fn decode(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

/// Text that a template expression gives.
pub fn expression(source: &str) -> Value {
    encode(EXPRESSION, source).into()
}

pub fn expression_in(placeholder: &str) -> Option<String> {
    decode(placeholder.strip_prefix(EXPRESSION)?)
}

/// A list item that becomes these lines. In a line that ends with `nindent +N }}`, N is relative to their margin.
pub fn lines(source: &str) -> Value {
    encode(LINES, source).into()
}

/// Adds lines to the end of a mapping.
pub fn append_lines(mapping: &mut Value, source: &str) {
    if let Some(entries) = mapping.as_object_mut() {
        entries.insert(format!("{MARK}{}", entries.len()), lines(source));
    }
}

/// List items between an action, such as `if X`, and its end.
pub fn enclose(action: &str, items: Vec<Value>) -> Vec<Value> {
    [lines(&format!("{{{{- {action} }}}}"))].into_iter().chain(items).chain([lines("{{- end }}")]).collect()
}

/// Adds the items that `more` gives to the list under `key`. A list without items of its own is left out with them.
pub fn extend_list(chart: &str, parent: &mut Value, key: &str, more: &str) {
    let items = |indent: usize| format!(r#"{{{{- include "{chart}.yaml" . | nindent +{indent} }}}}"#);
    if parent[key].list().is_empty() {
        parent.take_key(key);
        append_lines(parent, &format!("{{{{- with {more} }}}}\n{key}:\n  {}\n{{{{- end }}}}", items(2)));
    } else {
        parent.push_to(key, json!(lines(&format!("{{{{- with {more} }}}}\n{}\n{{{{- end }}}}", items(0)))));
    }
}

fn lines_in(part: Part<'_>) -> Option<&str> {
    if let Part::Unknown(name) = part { name.strip_prefix(LINES) } else { None }
}

pub fn occurs_within(value: &Value) -> bool {
    placeholder::parts_within(value).into_iter().any(|part| lines_in(part).is_some())
}

/// What to write for a string that stands for lines, until [`unfold`] replaces it.
pub fn marked(text: &str) -> Option<String> {
    Some(format!("{MARK}{}", lines_in(placeholder::whole(text)?)?))
}

/// A line of written YAML, or the lines that it stands for.
pub fn unfold(line: String) -> String {
    let Some((before, source)) = line.split_once(MARK).and_then(|(before, rest)| Some((before, decode(rest)?))) else {
        return line;
    };
    let key = before.trim_start_matches([' ', '-']);
    let lead =
        if key.is_empty() { before.strip_suffix("- ").unwrap_or(before) } else { &before[..before.len() - key.len()] };
    let placed = |line: &str| {
        let relative = line.strip_suffix(" }}").and_then(|line| line.rsplit_once("nindent +"));
        match relative.and_then(|(start, depth)| Some((start, depth.parse::<usize>().ok()?))) {
            Some((start, depth)) => format!("{:1$}{start}nindent {2} }}}}", "", lead.len(), lead.len() + depth),
            None => format!("{:1$}{line}", "", lead.len()),
        }
    };
    // The first line of an outer list's item also holds that item's dash.
    let dashes = Some(lead.trim_end().to_owned()).filter(|dashes| !dashes.is_empty());
    dashes.into_iter().chain(source.lines().map(placed)).collect::<Vec<_>>().join("\n")
}

//! Writes YAML that kubectl, Helm and OLM read back unchanged. Their YAML is 1.1, with more line breaks and more
//! numbers than the serializer knows, so strings that could be misread are quoted here.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Stands in for a string while the serializer runs. A string that holds it counts as delicate.
const TOKEN: &str = "dunnageQuotedString";

pub fn is_odd(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        _ if is_odd(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub fn is_delicate(text: &str, is_key: bool) -> bool {
    let could_be_typed = || {
        text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
            && text.chars().all(|c| c.is_ascii_hexdigit() || "+-._:xXoOTtZ ".contains(c))
    };
    text.contains(|c| is_odd(c) && (c != '\n' || is_key))
        || text.starts_with(char::is_whitespace)
        || text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
        || text.contains(" \n")
        || text.contains(TOKEN)
        || ["=", "<<"].contains(&text)
        || could_be_typed()
}

/// The string that the YAML of `value` ends with, if it ends with one.
pub fn last_text(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => last_text(items.last()?),
        Value::Object(entries) => last_text(entries.values().next_back()?),
        other => other.as_str(),
    }
}

struct Masked<'a, F>(&'a Value, &'a F);

impl<F: Fn(&str, bool) -> bool> Serialize for Masked<'_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mask = |text, is_key| if self.1(text, is_key) { TOKEN } else { text };
        match self.0 {
            Value::String(text) => serializer.serialize_str(mask(text, false)),
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| Masked(item, self.1))),
            Value::Object(entries) => {
                serializer.collect_map(entries.iter().map(|(key, item)| (mask(key, true), Masked(item, self.1))))
            }
            other => other.serialize(serializer),
        }
    }
}

/// `special` gives the very text to write for some strings, keys among them. `escape` is applied to all the rest.
pub fn write_with(
    value: &Value,
    special: impl Fn(&str, bool) -> Option<String>,
    escape: impl Fn(&str) -> String,
) -> Result<String> {
    let mut options = serde_saphyr::SerializerOptions::default();
    // Folding could split a Helm expression.
    options.min_fold_chars = usize::MAX;
    options.folded_wrap_chars = usize::MAX;
    options.compact_list_indent = false;
    let replacements = std::cell::RefCell::new(Vec::new());
    let is_special = |text: &str, is_key: bool| {
        special(text, is_key).map(|replacement| replacements.borrow_mut().push(replacement)).is_some()
    };
    let written =
        serde_saphyr::to_string_with_options(&Masked(value, &is_special), options).context("cannot write YAML")?;
    let (written, mut replacements) = (escape(&written), replacements.into_inner().into_iter());
    Ok(written
        .split(TOKEN)
        .flat_map(|piece| [Cow::from(piece), replacements.next().unwrap_or_default().into()])
        .collect())
}

pub fn write(value: &Value) -> Result<String> {
    write_with(value, |text, is_key| is_delicate(text, is_key).then(|| quoted(text)), str::to_owned)
}

pub fn write_stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Result<String> {
    documents.into_iter().map(|document| Ok(format!("---\n{}", write(document)?))).collect()
}

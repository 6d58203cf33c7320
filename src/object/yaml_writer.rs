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

/// True of nearly all text. It does not stop early, so that it can look at many bytes at once.
pub fn is_printable_ascii(text: &str) -> bool {
    text.bytes().fold(true, |is_so, byte| is_so & matches!(byte, b' '..=b'~'))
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

/// JSON that means the same when it is read as YAML, which refuses some characters and takes others for line breaks.
pub fn as_json(value: &Value) -> String {
    // `to_string` goes through a formatter, which is several times slower.
    let json = serde_json::to_string(value).unwrap_or_default();
    if is_printable_ascii(&json) || !json.contains(is_odd) {
        return json;
    }
    json.chars().map(|c| if is_odd(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

pub fn is_delicate(text: &str, is_key: bool) -> bool {
    let could_be_typed = || {
        text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
            && text.chars().all(|c| c.is_ascii_hexdigit() || "+-._:xXoOTtZ ".contains(c))
    };
    let has_odd_part = || text.contains(|c| is_odd(c) && (c != '\n' || is_key)) || text.contains(" \n");
    (!is_printable_ascii(text) && has_odd_part())
        || text.starts_with(char::is_whitespace)
        || text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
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

/// A value with one part borrowed from elsewhere, which saves a copy of that part.
#[derive(Clone, Copy)]
pub struct Grafted<'a> {
    pub value: &'a Value,
    /// The keys that lead to the part, and the part.
    pub graft: Option<(&'a [&'a str], &'a Value)>,
}

impl<'a> From<&'a Value> for Grafted<'a> {
    fn from(value: &'a Value) -> Self {
        Self { value, graft: None }
    }
}

impl<'a> Grafted<'a> {
    fn field(self, key: &str, value: &'a Value) -> Self {
        match self.graft {
            Some(([last], part)) if *last == key => part.into(),
            Some(([first, rest @ ..], part)) if *first == key => Self { value, graft: Some((rest, part)) },
            _ => value.into(),
        }
    }

    pub fn to_json(self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&Masked(self, &|_: &str, _| false))?)
    }
}

struct Masked<'a, 'f, F>(Grafted<'a>, &'f F);

impl<'a, F: Fn(&'a str, bool) -> bool> Serialize for Masked<'a, '_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mask = |text, is_key| if self.1(text, is_key) { TOKEN } else { text };
        match self.0.value {
            Value::String(text) => serializer.serialize_str(mask(text, false)),
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| Masked(item.into(), self.1))),
            Value::Object(entries) => serializer.collect_map(
                entries.iter().map(|(key, item)| (mask(key, true), Masked(self.0.field(key, item), self.1))),
            ),
            other => other.serialize(serializer),
        }
    }
}

/// `special` gives the very text to write for some strings, keys among them. `escape` is applied to all the rest.
pub fn write_with<'a>(
    value: impl Into<Grafted<'a>>,
    special: impl Fn(&str, bool) -> Option<String>,
    escape: impl Fn(String) -> String,
) -> Result<String> {
    append(String::new(), value.into(), |text, is_key| special(text, is_key).map(Cow::from), escape)
}

fn append<'a>(
    mut whole: String,
    value: Grafted<'a>,
    special: impl Fn(&'a str, bool) -> Option<Cow<'a, str>>,
    escape: impl Fn(String) -> String,
) -> Result<String> {
    let mut options = serde_saphyr::SerializerOptions::default();
    // Folding could split a Helm expression.
    options.min_fold_chars = usize::MAX;
    options.folded_wrap_chars = usize::MAX;
    options.compact_list_indent = false;
    let replacements = std::cell::RefCell::new(Vec::new());
    let is_special = |text: &'a str, is_key: bool| {
        special(text, is_key).map(|replacement| replacements.borrow_mut().push(replacement)).is_some()
    };
    let written =
        serde_saphyr::to_string_with_options(&Masked(value, &is_special), options).context("cannot write YAML")?;
    let (written, replacements) = (escape(written), replacements.into_inner());
    if whole.is_empty() && replacements.is_empty() {
        return Ok(written);
    }
    whole.reserve(written.len() + replacements.iter().map(|text| text.len()).sum::<usize>());
    let mut replacements = replacements.into_iter();
    for piece in written.split(TOKEN) {
        whole += piece;
        whole += &replacements.next().unwrap_or_default();
    }
    Ok(whole)
}

pub fn write<'a>(value: impl Into<Grafted<'a>>) -> Result<String> {
    append(String::new(), value.into(), as_data, |written| written)
}

fn as_data(text: &str, is_key: bool) -> Option<Cow<'_, str>> {
    match is_delicate(text, is_key) {
        true => Some(quoted(text).into()),
        false => (!is_key && is_long_base64(text)).then(|| text.into()),
    }
}

/// It needs no quotes, which the serializer is slow to find out for the megabytes of a catalog.
fn is_long_base64(text: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'+' | b'/' | b'=');
    text.len() > 4096
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().fold(true, |is_so, byte| is_so & is_digit(byte))
}

pub fn write_stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Result<String> {
    let add = |stream: String, document: &'a Value| append(stream + "---\n", document.into(), as_data, |it| it);
    documents.into_iter().try_fold(String::new(), add)
}

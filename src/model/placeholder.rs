//! `${dunnage.…}` in an author's strings: what is known only at install time. `$${dunnage.` is the text itself.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{json::Json, kinds, names::LONGEST_RELEASE};

const OPENING: &str = "${dunnage.";
pub const NAMESPACE: &str = "${dunnage.namespace}";
pub const VERSION: &str = "${dunnage.version}";
/// The model puts this before a placeholder that is to keep its value's type.
pub const TYPED: &str = "${dunnage.typed}";
/// A `$` that must not escape the placeholder after it.
const DOLLAR: &str = "${dunnage.dollar}";

/// What an author may write.
pub const KNOWN: [&str; 12] = [
    "namespace",
    "release",
    "fullname",
    "clustername",
    "version",
    "image",
    "serviceAccount.WORKLOAD",
    "values.NAME",
    "text.NAME",
    "optional.NAME",
    "when.NAME",
    "each.NAME",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Text(&'a str),
    Namespace,
    Release,
    Fullname,
    Clustername,
    Cut(Cut<'a>),
    Version,
    Image,
    ServiceAccount(&'a str),
    Value(&'a str),
    /// A value in base64, as a Secret's `data` and a `caBundle` hold it.
    EncodedValue(&'a str),
    /// A value that stays text even as a whole field.
    TextValue(&'a str),
    /// A value whose list item is left out while it is empty.
    Optional(&'a str),
    /// No text. Its list item is there only while the value is true.
    When(&'a str),
    /// An element of a value, for each of which its list item is repeated.
    Each(&'a str),
    Typed,
    Unknown(&'a str),
}

/// `${dunnage.release-metrics:63}`: the release's name or the fullname, with a suffix, cut to a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut<'a> {
    pub is_of_fullname: bool,
    pub suffix: &'a str,
    pub limit: usize,
}

impl<'a> Cut<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (name, limit) = name.split_once(':')?;
        let suffix = name.strip_prefix("release").or(name.strip_prefix("fullname"))?;
        let limit = limit.parse().ok().filter(|limit| (1..=253).contains(limit))?;
        let is_plain = suffix.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_plain.then_some(Self { is_of_fullname: name.starts_with("fullname"), suffix, limit })
    }

    pub fn stem(self) -> Part<'static> {
        if self.is_of_fullname { Part::Fullname } else { Part::Release }
    }

    /// `stem` is what [`Self::stem`] stands for. As in most charts, a dash at the end is dropped.
    pub fn apply(self, stem: &str) -> String {
        let cut: String = stem.chars().chain(self.suffix.chars()).take(self.limit).collect();
        cut.strip_suffix('-').unwrap_or(&cut).to_owned()
    }
}

impl<'a> Part<'a> {
    /// The most characters that a chart gives for one of the release's names, and 1 for anything else.
    pub fn longest(self) -> usize {
        match self {
            Self::Namespace => 63,
            Self::Release => LONGEST_RELEASE,
            Self::ServiceAccount(_) => 52,
            Self::Clustername => 49,
            Self::Fullname => 40,
            _ => 1,
        }
    }

    /// The dotted name of the author's value that it reads.
    pub fn value_name(self) -> Option<&'a str> {
        match self {
            Self::Value(name) | Self::EncodedValue(name) | Self::TextValue(name) => Some(name),
            Self::Optional(name) | Self::When(name) | Self::Each(name) => Some(name),
            _ => None,
        }
    }

    /// Whether it decides how often its list item occurs.
    pub fn controls_item(self) -> bool {
        matches!(self, Self::Optional(_) | Self::When(_) | Self::Each(_))
    }

    /// As it is written.
    pub fn source(self) -> String {
        let name = match self {
            Self::Text(text) => return escape(text),
            Self::Namespace => "namespace".to_owned(),
            Self::Release => "release".to_owned(),
            Self::Fullname => "fullname".to_owned(),
            Self::Clustername => "clustername".to_owned(),
            Self::Cut(Cut { is_of_fullname, suffix, limit }) => {
                format!("{}{suffix}:{limit}", if is_of_fullname { "fullname" } else { "release" })
            }
            Self::Version => "version".to_owned(),
            Self::Image => "image".to_owned(),
            Self::Typed => "typed".to_owned(),
            Self::ServiceAccount(workload) => format!("serviceAccount.{workload}"),
            Self::Value(name) => format!("values.{name}"),
            Self::EncodedValue(name) => format!("values.{name}.base64"),
            Self::TextValue(name) => format!("text.{name}"),
            Self::Optional(name) => format!("optional.{name}"),
            Self::When(name) => format!("when.{name}"),
            Self::Each(name) => format!("each.{name}"),
            Self::Unknown(name) => name.to_owned(),
        };
        format!("{OPENING}{name}}}")
    }
}

pub fn value(name: &str) -> String {
    Part::Value(name).source()
}

pub fn encoded_value(name: &str) -> String {
    Part::EncodedValue(name).source()
}

/// The version as a tag or a label spells it: neither can hold `+`.
pub fn version_tag(version: &str) -> String {
    version.replace('+', "_")
}

/// The pointers of the parts of an object in which placeholders count. In a CRD's schemas they do not.
pub fn places_in(object: &Value) -> &'static [&'static str] {
    if object.kind() == kinds::CRD { &["/metadata", "/spec/conversion"] } else { &[""] }
}

pub fn occurs_in(text: &str) -> bool {
    text.contains(OPENING)
}

pub fn occurs_within(value: &Value) -> bool {
    match value {
        Value::String(text) => occurs_in(text),
        Value::Array(items) => items.iter().any(occurs_within),
        Value::Object(entries) => entries.values().any(occurs_within),
        _ => false,
    }
}

/// Text from elsewhere, made to stay as it is.
pub fn escape(text: &str) -> String {
    text.replace(OPENING, &format!("${OPENING}"))
}

pub fn parts(mut text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once(OPENING) {
        if let Some(before) = before.strip_suffix('$') {
            parts.extend([Part::Text(before), Part::Text(OPENING)]);
            text = after;
            continue;
        }
        let (name, rest) = after.split_once('}').unwrap_or((after, ""));
        let part = match name.split_once('.').unwrap_or((name, "")) {
            _ if name == after => Part::Unknown(name),
            ("namespace", "") => Part::Namespace,
            ("release", "") => Part::Release,
            ("fullname", "") => Part::Fullname,
            ("clustername", "") => Part::Clustername,
            ("version", "") => Part::Version,
            ("image", "") => Part::Image,
            ("typed", "") => Part::Typed,
            ("dollar", "") => Part::Text("$"),
            ("serviceAccount", workload) => Part::ServiceAccount(workload),
            ("values", value) => value.strip_suffix(".base64").map_or(Part::Value(value), Part::EncodedValue),
            ("text", value) => Part::TextValue(value),
            ("optional", value) => Part::Optional(value),
            ("when", value) => Part::When(value),
            ("each", value) => Part::Each(value),
            _ => Cut::parse(name).map_or(Part::Unknown(name), Part::Cut),
        };
        parts.extend([Part::Text(before), part]);
        text = rest;
    }
    parts.push(Part::Text(text));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// The one part of `text` that gives anything.
pub fn whole(text: &str) -> Option<Part<'_>> {
    let mut giving = parts(text).into_iter().filter(|part| !matches!(part, Part::When(_) | Part::Typed));
    giving.next().filter(|_| giving.next().is_none())
}

/// `text` with the placeholders that `fill` knows replaced by plain text. The others stay.
pub fn replace(text: &str, fill: impl Fn(Part) -> Option<String>) -> String {
    let (mut replaced, mut plain) = (String::new(), String::new());
    for part in parts(text) {
        match (part, fill(part)) {
            (Part::Text(text), _) => plain += text,
            (_, Some(text)) => plain += &text,
            (_, None) => {
                let before = std::mem::take(&mut plain);
                let without_dollars = before.trim_end_matches('$');
                replaced += &escape(without_dollars);
                replaced += &DOLLAR.repeat(before.len() - without_dollars.len());
                replaced += &part.source();
            }
        }
    }
    replaced + &escape(&plain)
}

/// The placeholders that decide on this list item: those that no list within it holds.
pub fn controls(item: &Value) -> Vec<Part<'_>> {
    let mut found = match item {
        Value::String(text) if occurs_in(text) => parts(text),
        Value::Object(entries) => entries.values().flat_map(controls).collect(),
        _ => Vec::new(),
    };
    let mut seen = Vec::new();
    found.retain(|part| {
        let is_new = part.controls_item() && !seen.contains(part);
        seen.push(*part);
        is_new
    });
    found
}

/// Every placeholder in `value`.
pub fn parts_within(value: &Value) -> Vec<Part<'_>> {
    match value {
        Value::String(text) if occurs_in(text) => parts(text),
        Value::Array(items) => items.iter().flat_map(parts_within).collect(),
        Value::Object(entries) => entries.values().flat_map(parts_within).collect(),
        _ => Vec::new(),
    }
}

/// The dotted names of the author's values that `value` uses.
pub fn values_used(value: &Value) -> Vec<String> {
    let names: BTreeSet<_> = parts_within(value).into_iter().filter_map(Part::value_name).collect();
    names.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_stays_text_beside_the_placeholders_that_remain() {
        for filling in ["$", "a$$", "${dunnage.release}", "$${dunnage.", "${dunnage"] {
            let fill = |part: Part| part.value_name().map(|_| filling.to_owned());
            let replaced = replace("${dunnage.values.a}${dunnage.namespace}${dunnage.values.a}.x}", fill);
            let shown = |part| if let Part::Text(text) = part { text.to_owned() } else { format!("<{part:?}>") };
            let read: String = parts(&replaced).into_iter().map(shown).collect();
            assert_eq!(read, format!("{filling}<Namespace>{filling}.x}}"));
        }
    }
}

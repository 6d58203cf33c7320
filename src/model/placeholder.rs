//! `${dunnage.…}` in an author's strings: what is known only at install time. `$${dunnage.` is the text itself.

use serde_json::Value;

const OPENING: &str = "${dunnage.";
pub const NAMESPACE: &str = "${dunnage.namespace}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Text(&'a str),
    Namespace,
    Release,
    Fullname,
    Clustername,
    ServiceAccount(&'a str),
    Value(&'a str),
    /// A value in base64, as a Secret's `data` and a `caBundle` hold it.
    EncodedValue(&'a str),
    Unknown(&'a str),
}

pub fn value(name: &str) -> String {
    format!("{OPENING}values.{name}}}")
}

pub fn encoded_value(name: &str) -> String {
    format!("{OPENING}values.{name}.base64}}")
}

pub fn occurs_in(text: &str) -> bool {
    text.contains(OPENING)
}

pub fn occurs_within(value: &Value) -> bool {
    occurs_in(&value.to_string())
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
            ("serviceAccount", workload) => Part::ServiceAccount(workload),
            ("values", value) => value.strip_suffix(".base64").map_or(Part::Value(value), Part::EncodedValue),
            _ => Part::Unknown(name),
        };
        parts.extend([Part::Text(before), part]);
        text = rest;
    }
    parts.push(Part::Text(text));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// The names of the author's values that `value` uses.
pub fn values_used(value: &Value) -> Vec<String> {
    let text = value.to_string();
    let names = parts(&text).into_iter().filter_map(|part| {
        if let Part::Value(name) | Part::EncodedValue(name) = part { Some(name.to_owned()) } else { None }
    });
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

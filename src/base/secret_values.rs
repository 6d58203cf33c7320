//! The spec over a kept chart is committed, so what the given values put into a Secret must not be in it.

use serde_json::{Value, json};

use crate::{
    import::{Need, Note},
    object::{
        chart::printed_as_float,
        json::{child_pointer, dotted},
        kinds,
    },
};

const NOT_A_SECRET: &str = "not-a-secret";
/// A shorter value that is also in a Secret's data may be there by chance, as a port is.
const SHORTEST_SECRET: usize = 6;

/// `objects` are what the chart gives with these values. The note names those that were replaced.
pub fn withhold(values: &mut Value, objects: &[Value]) -> Option<Note> {
    let data: Vec<_> = objects.iter().flat_map(kinds::secret_texts).collect();
    let mut replaced = Vec::new();
    replace_values(values, "", &|value| data.iter().any(|entry| holds(entry, value)), &mut replaced);
    if replaced.is_empty() {
        return None;
    }
    let what =
        format!("These values end up in a Secret, so the spec has `{NOT_A_SECRET}` for them, or 1 for a number.");
    Some(Note { kind: Need::Changed, what, objects: replaced })
}

/// Whether an entry of a Secret was made from this value.
fn holds(entry: &str, value: &Value) -> bool {
    let is_within = |text: &str| text.len() >= SHORTEST_SECRET && entry.contains(text);
    match value {
        Value::String(text) => !text.is_empty() && (entry == text || is_within(text)),
        Value::Number(number) => {
            let (digits, float) = (number.to_string(), printed_as_float(number.as_f64().unwrap_or_default()));
            is_within(&digits) || (digits.len() >= SHORTEST_SECRET && is_within(&float))
        }
        _ => false,
    }
}

/// Puts a stand-in of the same type in place of each secret, and adds its name to `replaced`.
fn replace_values(value: &mut Value, pointer: &str, is_secret: &impl Fn(&Value) -> bool, replaced: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                replace_values(item, &format!("{pointer}/{index}"), is_secret, replaced);
            }
        }
        Value::Object(entries) => {
            for (key, item) in entries {
                replace_values(item, &child_pointer(pointer, key), is_secret, replaced);
            }
        }
        _ if is_secret(value) => {
            *value = if value.is_number() { json!(1) } else { json!(NOT_A_SECRET) };
            replaced.push(dotted(pointer));
        }
        _ => {}
    }
}

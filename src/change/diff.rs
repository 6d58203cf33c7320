//! How one object would change. Both sides come from the API server, so its defaults make no noise.

use serde::Serialize;
use serde_json::Value;

use super::version_labels::{self, Folded};
use crate::{
    files::unified_diff,
    object::{
        json::{Json, strip_server_fields},
        kinds::ObjectId,
        redact::HIDDEN,
        yaml,
    },
};

/// The annotations of a Secret that are shown. Many tools keep a copy of the whole object in one of their own.
const PUBLIC_ANNOTATIONS: [&str; 3] = ["helm.sh/", "meta.helm.sh/", "dunnage.dev/"];

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub id: ObjectId,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
    pub diff: String,
    /// `diff` without the version labels. It is empty if nothing else changes.
    #[serde(skip)]
    pub brief: String,
    #[serde(skip)]
    pub folded: Folded,
}

impl Difference {
    /// `None` if they are the same.
    pub fn between(before: Option<&Value>, after: Option<&Value>) -> Option<Self> {
        let id = ObjectId::of(after.or(before)?);
        let plain = |object: Option<&Value>| {
            let mut object = object?.clone();
            strip_server_fields(&mut object);
            object.sort_all_objects();
            Some(object)
        };
        let (mut before, mut after) = (plain(before), plain(after));
        if before == after {
            return None;
        }
        if let Some(after) = &mut after {
            mask_secrets(after, before.as_ref().unwrap_or(&Value::Null));
        }
        if let Some(before) = &mut before {
            mask_secrets(before, &Value::Null);
        }
        let change = match (&before, &after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let text =
            |object: &Option<Value>| object.as_ref().and_then(|object| yaml::write(object).ok()).unwrap_or_default();
        let (old, from, to) = (text(&before), format!("{id} (live)"), format!("{id} (new)"));
        let diff = unified_diff(&old, &text(&after), &from, &to);
        let pair = before.as_ref().zip(after.as_mut());
        let folded = pair.map(|(before, after)| version_labels::fold(before, after)).unwrap_or_default();
        let brief = match (folded.names.is_empty(), before == after) {
            (true, _) => diff.clone(),
            (false, true) => String::new(),
            (false, false) => unified_diff(&old, &text(&after), &from, &to),
        };
        Some(Self { id, change, diff, brief, folded })
    }
}

/// Also finds the Secrets inside a List, or inside a resource that holds manifests. `old` is what it changes from.
fn mask_secrets(value: &mut Value, old: &Value) {
    if value.kind() == "Secret" && value["apiVersion"] == "v1" {
        return mask_secret(value, old);
    }
    match value {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| mask_secrets(item, &old[index])),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| mask_secrets(field, &old[name])),
        _ => {}
    }
}

fn mask_secret(secret: &mut Value, old: &Value) {
    for (name, field) in entries_mut(secret) {
        match name.as_str() {
            // A reference to a Secret has the last three.
            "apiVersion" | "kind" | "type" | "immutable" | "name" | "namespace" | "uid" => {}
            "metadata" => {
                for (key, value) in field.get_mut("annotations").into_iter().flat_map(entries_mut) {
                    if !PUBLIC_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)) {
                        hide(value, &old["metadata"]["annotations"][key]);
                    }
                }
            }
            // Not only `data` and `stringData`: a misspelt field holds the same.
            _ if field.is_object() => entries_mut(field).for_each(|(key, value)| hide(value, &old[name][key])),
            _ => hide(field, &old[name]),
        }
    }
}

fn entries_mut(value: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    value.as_object_mut().into_iter().flatten()
}

fn hide(value: &mut Value, old: &Value) {
    *value = if old.is_null() || old == value { HIDDEN } else { "(hidden, changed)" }.into();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_shows_which_key_changes_and_no_value() {
        let secret = |password| {
            json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": "s"},
                "data": {"user": "same", "password": password},
            })
        };
        let diff = Difference::between(Some(&secret("first")), Some(&secret("second"))).unwrap().diff;
        assert!(diff.contains("+  password: ") && !diff.contains("+  user"), "{diff}");
        assert!(["same", "first", "second"].iter().all(|value| !diff.contains(value)), "{diff}");
    }

    #[test]
    fn a_value_is_hidden_wherever_a_secret_holds_it() {
        let copies = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "a.test/copy": "hunter2"});
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "shown", "annotations": copies},
            "data": "hunter2",
            "stringdata": {"password": "hunter2"},
        });
        let list = json!({"apiVersion": "v1", "kind": "List", "items": [secret]});
        for object in [&secret, &list] {
            for (before, after) in [(Some(object), None), (None, Some(object))] {
                let diff = Difference::between(before, after).unwrap().diff;
                assert!(
                    diff.contains("name: shown") && diff.contains("password: ") && !diff.contains("hunter2"),
                    "{diff}"
                );
            }
        }
    }
}

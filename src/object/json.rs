//! Objects are JSON values, not typed structs, so that fields newer than this build survive.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub type Labels = BTreeMap<String, String>;

/// Total accessors: what is absent, or of another type, reads as empty.
pub trait Json {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn texts(&self) -> impl Iterator<Item = &str>;
    fn labels(&self) -> Labels;
    fn is_blank(&self) -> bool;
    fn kind(&self) -> &str;
    fn name(&self) -> &str;
    fn uid(&self) -> &str;
    fn annotation(&self, key: &str) -> &str;
    /// Removes a key and keeps the order of the rest.
    fn take_key(&mut self, key: &str) -> Value;
    fn list_mut(&mut self, key: &str) -> &mut [Value];
    /// Appends to the list under `key`, which is created if need be.
    fn push_to(&mut self, key: &str, item: Value);
    /// Drops the top-level keys whose values are blank.
    fn without_blanks(self) -> Value;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }
    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.list().iter().filter_map(Value::as_str)
    }
    fn labels(&self) -> Labels {
        self.entries().map(|(key, value)| (key.clone(), value.text().to_owned())).collect()
    }
    fn is_blank(&self) -> bool {
        match self {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(entries) => entries.is_empty(),
            _ => false,
        }
    }
    fn kind(&self) -> &str {
        self["kind"].text()
    }
    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }
    fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }
    fn annotation(&self, key: &str) -> &str {
        self["metadata"]["annotations"][key].text()
    }
    fn take_key(&mut self, key: &str) -> Value {
        self.as_object_mut().and_then(|entries| entries.shift_remove(key)).unwrap_or_default()
    }
    fn list_mut(&mut self, key: &str) -> &mut [Value] {
        self.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }
    fn push_to(&mut self, key: &str, item: Value) {
        let Some(entries) = self.as_object_mut() else { return };
        match entries.entry(key).or_insert(Value::Null) {
            Value::Array(items) => items.push(item),
            other => *other = Value::Array(vec![item]),
        }
    }
    fn without_blanks(mut self) -> Value {
        if let Some(entries) = self.as_object_mut() {
            entries.retain(|_, value| !value.is_blank());
        }
        self
    }
}

/// `a=b,c=d`.
pub fn selector(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

/// Overlays `patch`: maps merge, and anything else replaces.
pub fn merge(base: &mut Value, patch: &Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (base, patch) => *base = patch.clone(),
    }
}

/// Visits every string value, with its JSON pointer.
pub fn visit_texts(value: &mut Value, pointer: &str, visit: &mut impl FnMut(&mut String, &str)) {
    match value {
        Value::String(text) => visit(text, pointer),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit_texts(item, &format!("{pointer}/{index}"), visit);
            }
        }
        Value::Object(entries) => {
            for (key, item) in entries {
                visit_texts(item, &child_pointer(pointer, key), visit);
            }
        }
        _ => {}
    }
}

pub fn child_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The key that one step of a JSON pointer names.
pub fn unescape_step(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// A JSON pointer as people write it: `workloads[0].pod`.
pub fn dotted(pointer: &str) -> String {
    let mut path = String::new();
    for step in pointer.split('/').skip(1) {
        if step.parse::<usize>().is_ok() {
            path += &format!("[{step}]");
        } else {
            path += &format!(".{}", unescape_step(step));
        }
    }
    path.trim_start_matches('.').to_owned()
}

pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    Value::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map<_, _>>())
}

/// Drops what the API server wrote, leaving what a client would send.
pub fn strip_server_fields(object: &mut Value) {
    object.take_key("status");
    let Some(metadata) = object.get_mut("metadata") else { return };
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"] {
        metadata.take_key(field);
    }
    if let Some(annotations) = metadata.get_mut("annotations") {
        annotations.take_key("kubectl.kubernetes.io/last-applied-configuration");
    }
    *metadata = metadata.take().without_blanks();
}

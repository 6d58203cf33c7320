//! How one object would change. Both sides come from the API server, so its defaults make no noise.

use serde::Serialize;
use serde_json::Value;

use crate::{
    data::{json::strip_server_fields, kinds::ObjectId, yaml},
    files::unified_diff,
};

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub id: ObjectId,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
    pub diff: String,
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
        if id.is("", "Secret") {
            mask(&mut before, &mut after);
        }
        let change = match (&before, &after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let text =
            |object: &Option<Value>| object.as_ref().and_then(|object| yaml::write(object).ok()).unwrap_or_default();
        Some(Self {
            diff: unified_diff(&text(&before), &text(&after), &format!("{id} (live)"), &format!("{id} (new)")),
            id,
            change,
        })
    }
}

fn mask(before: &mut Option<Value>, after: &mut Option<Value>) {
    let original = before.clone().unwrap_or_default();
    for (side, is_after) in [(before, false), (after, true)] {
        for field in ["data", "stringData"] {
            for (key, value) in
                side.as_mut().and_then(|secret| secret.get_mut(field)?.as_object_mut()).into_iter().flatten()
            {
                let is_changed = is_after && original[field].get(key).is_some_and(|old| old != value);
                *value = if is_changed { "(hidden, changed)" } else { "(hidden)" }.into();
            }
        }
    }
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
}

//! The fields of a CRD around its schemas, and the JSON that each takes.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Fault, Node};
use crate::{
    model::placeholder,
    object::{
        json::{Json, child_pointer},
        names,
    },
    problem::nearest,
};

/// Each field holds a value of its type. Null stands for anything.
static SPEC: LazyLock<Value> = LazyLock::new(|| {
    let column = json!({"name": "", "type": "", "format": "", "description": "", "priority": 0, "jsonPath": ""});
    let scale = json!({"specReplicasPath": "", "statusReplicasPath": "", "labelSelectorPath": ""});
    let client = json!({"url": "", "caBundle": "", "service": {"name": "", "namespace": "", "path": "", "port": 0}});
    json!({
        "group": "",
        "scope": "",
        "preserveUnknownFields": false,
        "names": {"plural": "", "singular": "", "kind": "", "listKind": "", "shortNames": [""], "categories": [""]},
        "conversion": {"strategy": "", "webhook": {"clientConfig": client, "conversionReviewVersions": [""]}},
        "versions": [{
            "name": "",
            "served": false,
            "storage": false,
            "deprecated": false,
            "deprecationWarning": "",
            "schema": {"openAPIV3Schema": null},
            "subresources": {"status": {}, "scale": scale},
            "additionalPrinterColumns": [column],
            "selectableFields": [{"jsonPath": ""}],
        }],
    })
});

pub fn check(crd: &Value, faults: &mut Vec<Fault>) {
    compare(&crd["spec"], &SPEC, "/spec", faults);
    for field in ["labels", "annotations"] {
        for (key, value) in crd["metadata"][field].entries() {
            let node = &mut Node { pointer: &child_pointer(&format!("/metadata/{field}"), key), faults };
            let is_label = field == "labels";
            let is_key = names::is_qualified_name(key) || (!is_label && names::is_qualified_name(&key.to_lowercase()));
            // A placeholder stands for what only a release knows.
            let is_open = placeholder::occurs_in;
            node.require(is_key || is_open(key), "", &format!("`{key}` is not a key such as example.com/name"));
            node.require(value.is_string() || value.is_null(), "", "this takes text: put it in quotes");
            let is_value = !is_label || names::is_label_value(value.text()) || is_open(value.text());
            node.require(is_value, "", "a label holds at most 63 letters, digits, dashes, dots and underscores");
        }
    }
}

fn compare(value: &Value, pattern: &Value, pointer: &str, faults: &mut Vec<Fault>) {
    let wanted = match (value, pattern) {
        (Value::Object(fields), Value::Object(known)) => {
            for (name, field) in fields {
                let pointer = &child_pointer(pointer, name);
                let Some(pattern) = known.get(name) else {
                    let hint = nearest(name, known.keys().map(String::as_str))
                        .map(|near| format!(" (did you mean `{near}`?)"));
                    let cause = format!(
                        "a CRD has no field `{name}` here{}, so kubectl refuses it and other clients drop it",
                        hint.unwrap_or_default()
                    );
                    Node { pointer, faults }.doubt("", &cause);
                    continue;
                };
                compare(field, pattern, pointer, faults);
            }
            return;
        }
        (Value::Array(items), Value::Array(item)) => {
            return items
                .iter()
                .enumerate()
                .for_each(|(index, one)| compare(one, &item[0], &format!("{pointer}/{index}"), faults));
        }
        _ if value.is_null() || std::mem::discriminant(value) == std::mem::discriminant(pattern) => return,
        (_, Value::Null) => return,
        (_, Value::Object(_)) => "a map",
        (_, Value::Array(_)) => "a list",
        (_, Value::Bool(_)) => "true or false",
        (_, Value::Number(_)) => "a number",
        (_, Value::String(_)) => "text",
    };
    faults.push(Fault::new(pointer, &format!("this field takes {wanted}")));
}

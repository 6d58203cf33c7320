//! Which differences between two versions of a CRD break its users.

mod schema;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::object::{json::Json, kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Harmless,
    /// Resources or clients that worked may stop working.
    Breaking,
    /// The API server refuses it: the CRD would have to be deleted, with its data.
    Impossible,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub impact: Impact,
    /// Such as `v1 spec.size`; empty for the CRD as a whole.
    pub field: String,
    pub what: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}{}", self.field, if self.field.is_empty() { "" } else { ": " }, self.what)
    }
}

/// `old` is a file's CRD or a live one. A CRD that a webhook converts must say so in `spec.conversion`.
pub fn compare(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = whole_crd(old, new);
    for before in old["spec"]["versions"].list() {
        let name = before["name"].text();
        if let Some(after) = kinds::crd_version(new, name).filter(|_| before["served"] == true || may_hold(old, name)) {
            changes.extend(one_version(name, before, after));
        }
    }
    match (has_webhook(old), has_webhook(new)) {
        (_, true) => {}
        (true, false) => changes.extend(lost_webhook(old, new)),
        (false, false) => changes.extend(unconverted_versions(old, new)),
    }
    changes
}

fn breaking(field: &str, what: impl Into<String>) -> Change {
    Change { impact: Impact::Breaking, field: field.into(), what: what.into() }
}

fn has_webhook(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook"
}

/// Whether resources may be stored as this version. Only a live CRD can rule that out.
fn may_hold(crd: &Value, version: &str) -> bool {
    let stored = &crd["status"]["storedVersions"];
    if stored.is_blank() {
        return kinds::crd_version(crd, version).is_some();
    }
    stored.texts().any(|name| name == version)
}

fn schema_of(version: &Value) -> &Value {
    &version["schema"]["openAPIV3Schema"]
}

fn whole_crd(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind")] {
        if let Some((before, after)) = old.pointer(pointer).zip(new.pointer(pointer))
            && before != after
        {
            let what = format!("the {name} changes from {} to {}", before.text(), after.text());
            changes.push(Change { impact: Impact::Impossible, field: String::new(), what });
        }
    }
    for version in kinds::served_versions(old) {
        if !kinds::served_versions(new).any(|served| served == version) {
            changes.push(breaking("", format!("the version {version} is no longer served")));
        }
    }
    // A live CRD says what is stored, and its resources can be migrated. A file cannot.
    let stored = kinds::storage_version(old);
    if old["status"]["storedVersions"].is_blank() && kinds::crd_version(new, stored).is_none() {
        changes.push(breaking("", format!("the stored version {stored} is removed")));
    }
    if old["spec"]["preserveUnknownFields"] == true && new["spec"]["preserveUnknownFields"] != true {
        changes.push(breaking("", "preserveUnknownFields is dropped, so fields that the schema lacks are pruned"));
    }
    changes
}

fn one_version(name: &str, old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = schema::compare(name, schema_of(old), schema_of(new));
    for (subresource, _) in old["subresources"].entries() {
        if old["served"] == true && new["subresources"].get(subresource).is_none() {
            changes.push(breaking(name, format!("the subresource {subresource} is removed")));
        }
    }
    changes
}

/// Equal schemas prove nothing here: the webhook may have changed the values.
fn lost_webhook(old: &Value, new: &Value) -> Option<Change> {
    let is_in_use = |version: &&Value| {
        version["served"] == true || version["storage"] == true || may_hold(old, version["name"].text())
    };
    let in_use: Vec<_> =
        new["spec"]["versions"].list().iter().filter(is_in_use).map(|version| version["name"].text()).collect();
    if in_use.len() < 2 {
        return None;
    }
    Some(breaking(
        "",
        format!("the conversion webhook is removed, so nothing converts between {}", in_use.join(" and ")),
    ))
}

/// Without a webhook, a resource changes its version by being pruned to that version's schema. So a version that
/// comes to be served or stored must admit all that is stored today.
fn unconverted_versions(old: &Value, new: &Value) -> Vec<Change> {
    let stored = kinds::storage_version(old);
    let Some(source) = kinds::crd_version(old, stored) else { return Vec::new() };
    let mut changes = Vec::new();
    for version in new["spec"]["versions"].list().iter().filter(|version| version["name"] != stored) {
        let name = version["name"].text();
        let role = if version["storage"] == true {
            "stored"
        } else if version["served"] == true && !kinds::served_versions(old).any(|served| served == name) {
            "served"
        } else {
            continue;
        };
        for Change { impact, field, what } in schema::compare(name, schema_of(source), schema_of(version)) {
            if impact > Impact::Harmless {
                changes.push(breaking(
                    &field,
                    format!("{what}; {name} is now {role}, and nothing converts from {stored}"),
                ));
            }
        }
    }
    changes
}

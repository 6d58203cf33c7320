//! Which differences between two versions of a CRD break its users.

mod branches;
mod schema;
mod slot;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::object::{
    crd::{Crd, Version},
    json::Json,
};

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
    /// Such as `v1 spec.size`; `None` for the CRD as a whole.
    pub field: Option<String>,
    pub what: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.field {
            Some(field) => write!(formatter, "{field}: {}", self.what),
            None => formatter.write_str(&self.what),
        }
    }
}

/// `old` is a file's CRD or a live one. A CRD that a webhook converts must say so in `spec.conversion`.
pub fn compare(old: &Value, new: &Value) -> Vec<Change> {
    let (old, new) = (Crd(old), Crd(new));
    let mut changes = whole_crd(old, new);
    for before in old.versions() {
        if let Some(after) = new.version(before.name())
            && (before.is_served() || may_hold(old, before.name()))
        {
            changes.extend(one_version(before, after));
        }
    }
    match (old.has_conversion_webhook(), new.has_conversion_webhook()) {
        (_, true) => {}
        (true, false) => changes.extend(lost_webhook(old, new)),
        (false, false) => changes.extend(unconverted_versions(old, new)),
    }
    changes
}

fn breaking(field: Option<String>, what: impl Into<String>) -> Change {
    Change { impact: Impact::Breaking, field, what: what.into() }
}

/// Whether resources may be stored as this version. Only a live CRD can rule that out.
fn may_hold(crd: Crd, version: &str) -> bool {
    let stored = crd.stored_versions();
    if stored.is_empty() {
        return crd.version(version).is_some();
    }
    stored.contains(&version)
}

fn whole_crd(old: Crd, new: Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind")] {
        if let Some((before, after)) = old.0.pointer(pointer).zip(new.0.pointer(pointer))
            && before != after
        {
            let what = format!("the {name} changes from {} to {}", before.text(), after.text());
            changes.push(Change { impact: Impact::Impossible, field: None, what });
        }
    }
    for version in old.versions() {
        if version.is_served() && !new.serves(version.name()) {
            changes.push(breaking(None, format!("the version {} is no longer served", version.name())));
        }
    }
    // A live CRD says what is stored, and its resources can be migrated. A file cannot.
    if old.stored_versions().is_empty() {
        match old.storage_version().map(Version::name) {
            Some(stored) if new.version(stored).is_some() => {}
            Some(stored) => changes.push(breaking(None, format!("the stored version {stored} is removed"))),
            None => changes.push(breaking(None, "the earlier CRD names no stored version, so it may be removed")),
        }
    }
    if old.preserves_unknown_fields() && !new.preserves_unknown_fields() {
        changes.push(breaking(None, "preserveUnknownFields is dropped, so fields that the schema lacks are pruned"));
    }
    changes
}

fn one_version(old: Version, new: Version) -> Vec<Change> {
    let mut changes = schema::compare(old.name(), old.schema(), new.schema());
    for (subresource, _) in old.subresources().entries() {
        if old.is_served() && new.subresources().get(subresource).is_none() {
            changes.push(breaking(Some(old.name().into()), format!("the subresource {subresource} is removed")));
        }
    }
    changes
}

/// Equal schemas prove nothing here: the webhook may have changed the values.
fn lost_webhook(old: Crd, new: Crd) -> Option<Change> {
    let is_in_use = |version: &Version| version.is_served() || version.is_storage() || may_hold(old, version.name());
    let in_use: Vec<_> = new.versions().into_iter().filter(is_in_use).map(Version::name).collect();
    if in_use.len() < 2 {
        return None;
    }
    let what = format!("the conversion webhook is removed, so nothing converts between {}", in_use.join(" and "));
    Some(breaking(None, what))
}

/// Without a webhook, a resource changes its version by being pruned to that version's schema. So a version that
/// comes to be served or stored must admit all that is stored today.
fn unconverted_versions(old: Crd, new: Crd) -> Vec<Change> {
    let Some(source) = old.storage_version() else { return Vec::new() };
    let (stored, mut changes) = (source.name(), Vec::new());
    for version in new.versions().into_iter().filter(|version| version.name() != stored) {
        let name = version.name();
        let role = if version.is_storage() {
            "stored"
        } else if version.is_served() && !old.serves(name) {
            "served"
        } else {
            continue;
        };
        for Change { impact, field, what } in schema::compare(name, source.schema(), version.schema()) {
            if impact > Impact::Harmless {
                changes
                    .push(breaking(field, format!("{what}; {name} is now {role}, and nothing converts from {stored}")));
            }
        }
    }
    changes
}

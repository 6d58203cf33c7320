//! A release as it is about to become.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{json::Json, kinds::ObjectId, release::ReleaseId};

/// What is about to be applied.
pub struct Intent<'a> {
    pub release: &'a ReleaseId,
    pub is_upgrade: bool,
    /// With hooks, and without CRDs.
    pub objects: &'a [Value],
    /// The release's objects until now.
    pub previous: &'a [Value],
    /// CRDs that are applied first.
    pub crds: Vec<&'a Value>,
    /// Namespaces that do not exist yet, and will.
    pub new_namespaces: BTreeSet<String>,
}

impl Intent<'_> {
    pub(super) fn previous_of(&self, id: &ObjectId) -> Option<&Value> {
        self.previous.iter().find(|old| old.name() == id.name && ObjectId::of(old).key() == id.key())
    }

    /// Nothing can be tried in a namespace that does not exist yet.
    pub(super) fn is_in_new_namespace(&self, id: &ObjectId) -> bool {
        id.namespace().is_some_and(|namespace| self.new_namespaces.contains(namespace))
    }
}

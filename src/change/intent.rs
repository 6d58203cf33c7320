//! A release as it is about to become.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::object::{kinds, kinds::ObjectId, release::ReleaseId};

/// What is about to be applied.
pub struct Intent<'a> {
    pub release: &'a ReleaseId,
    pub is_upgrade: bool,
    /// With hooks, and without CRDs.
    pub objects: &'a [Value],
    pub previous: Previous<'a>,
    /// CRDs that are applied first.
    pub crds: Vec<&'a Value>,
    /// Namespaces that do not exist yet, and will.
    pub new_namespaces: BTreeSet<String>,
}

/// The release's objects until now, by their ids without a version.
pub struct Previous<'a>(IndexMap<ObjectId, &'a Value>);

impl<'a> Previous<'a> {
    pub fn of(objects: &'a [Value]) -> Self {
        Self(objects.iter().map(|object| (ObjectId::of(object).without_version(), object)).collect())
    }
}

impl Intent<'_> {
    pub(super) fn previous_of(&self, id: &ObjectId) -> Option<&Value> {
        self.previous.0.get(&id.without_version()).copied()
    }

    /// What Helm would delete, which includes what has become a hook. CRDs are protected from that.
    pub(super) fn dropped(&self) -> Vec<ObjectId> {
        let staying = self.objects.iter().filter(|object| !kinds::is_hook(object));
        let staying: BTreeSet<_> = staying.map(|object| ObjectId::of(object).without_version()).collect();
        let dropped = self.previous.0.iter().filter(|(id, _)| id.kind != kinds::CRD && !staying.contains(id));
        dropped.map(|(_, object)| ObjectId::of(object)).collect()
    }

    /// Nothing can be tried in a namespace that does not exist yet.
    pub(super) fn is_in_new_namespace(&self, id: &ObjectId) -> bool {
        id.namespace().is_some_and(|namespace| self.new_namespaces.contains(namespace))
    }
}

//! What one release uses, as its marker or its ClusterServiceVersion tells the others.

use crate::object::{
    kinds::ObjectId,
    release::{ReleaseId, Watched},
};

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub release: ReleaseId,
    pub package: String,
    pub state: State,
    pub watched: Watched,
    /// The CRDs that it needs.
    pub uses: Vec<String>,
    /// Those of them that it keeps current.
    pub manages: Vec<String>,
    /// Whether its namespace gets access to those kinds from its installer, and needs no other release for that.
    pub has_own_roles: bool,
    /// The object that says all this.
    pub source: ObjectId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Active,
    /// It is being uninstalled, and still has custom resources to drain.
    Leaving,
    Done,
}

impl Usage {
    /// Whether both would reconcile the same resources, were they in one namespace.
    pub fn overlaps(&self, package: Option<&str>, uses: impl Fn(&str) -> bool) -> bool {
        self.state == State::Active && (Some(self.package.as_str()) == package || self.uses.iter().any(|crd| uses(crd)))
    }
}

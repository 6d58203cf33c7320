//! How an installer marks and removes what it installs. This is all that the planner knows of it.

use super::rule::Rule;
use crate::object::kinds::ObjectId;

#[derive(Clone, Debug, Default)]
pub struct Conventions {
    /// As a message calls it.
    pub name: &'static str,
    /// Its objects have Helm's ownership annotations, and it deletes them whatever else owns them.
    pub annotates: bool,
    /// It keeps no record, and takes over whatever has the name of one of its objects.
    pub applies: bool,
    /// How it names an owner where an owner reference cannot reach.
    pub owner_labels: Option<OwnerLabels>,
    /// A package holds only CRDs that it reconciles, and the installer creates those that are missing.
    pub packages_own_crds: bool,
    /// It deletes the CRDs that have its labels along with the release.
    pub deletes_crds: bool,
    /// Kinds that would put back whatever goes before them, in the order of their deletion.
    pub deleted_first: &'static [&'static str],
    /// Groups and kinds that it makes again for as long as a CRD of the release exists.
    pub deleted_after_crds: &'static [(&'static str, &'static str)],
    /// Kinds of which one object may serve several releases, each with the resources that can need it.
    pub shared_kinds: &'static [(&'static str, &'static [&'static str])],
    /// The kinds from which it installs the rest anew. Empty if it installs nothing by itself.
    pub installs_from: &'static [&'static str],
}

impl Conventions {
    /// Whether it makes this object of its own again, once what it installs from is back.
    pub fn makes_again(&self, id: &ObjectId, rule: Rule) -> bool {
        let is_by_dunnage = rule == Rule::CreatedForRelease;
        !self.installs_from.is_empty() && !self.installs_from.contains(&id.kind.as_str()) && !is_by_dunnage
    }
}

/// The keys of the labels that name an owner.
#[derive(Clone, Debug)]
pub struct OwnerLabels {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub namespace: &'static str,
    pub name: &'static str,
    /// On a copy: the namespace of its original, which has the same kind and name.
    pub copied_from: &'static str,
}

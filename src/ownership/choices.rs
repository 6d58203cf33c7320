//! What the user lets go.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::object_name::ObjectName;
use crate::object::{kinds::ObjectId, meta::Meta};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Keep,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrdDecision {
    Auto,
    Keep,
    Delete,
}

/// What the user says of a GitOps controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitOps {
    Delete,
    /// One that cannot be seen no longer manages the release.
    Gone,
}

/// The flags of an uninstall. A run that resumes a stored plan inherits those that keep, and no others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    pub crds: Option<CrdDecision>,
    pub volumes: Option<Decision>,
    pub resources: Option<Decision>,
    pub elsewhere: Option<Decision>,
    pub older: Option<Decision>,
    pub gitops: BTreeSet<GitOps>,
    pub include_kept: bool,
    pub include: BTreeSet<ObjectName>,
    pub exclude: BTreeSet<ObjectName>,
    /// The user wants no backup.
    pub is_unsaved: bool,
    /// Set while a failed install is undone: the CRDs that it created.
    pub undoing: Option<Vec<String>>,
    /// Set while a failed install is undone that did not create its namespace.
    pub keep_namespace: bool,
    /// Set while a failed install is undone.
    pub before: Option<Before>,
}

/// What was in the cluster when an install began.
#[derive(Clone, Debug, PartialEq)]
pub struct Before {
    /// By the server's clock.
    pub began: Timestamp,
    /// The UIDs of those under the release's names. Timestamps have whole seconds, so age alone cannot tell them.
    pub uids: BTreeMap<ObjectId, String>,
}

impl Before {
    pub fn had(&self, object: &Meta) -> bool {
        // Helm creates a hook anew, so a Secret may hold its old data under a new UID.
        let is_same = |uid: &String| *uid == object.uid || object.id.is("", "Secret");
        object.created < self.began || self.uids.get(&object.id).is_some_and(is_same)
    }
}

impl Choices {
    pub fn over(self, earlier: &Self) -> Self {
        let still_excluded = earlier.exclude.difference(&self.include);
        Self {
            exclude: self.exclude.iter().chain(still_excluded).cloned().collect(),
            crds: self.crds.or(earlier.crds),
            volumes: self.volumes.or(earlier.volumes),
            resources: self.resources.or(earlier.resources),
            elsewhere: self.elsewhere.or(earlier.elsewhere),
            older: self.older.or(earlier.older),
            ..self
        }
    }

    pub fn includes(&self, id: &ObjectId, home: &str) -> bool {
        self.include.iter().any(|name| name.matches(id, home))
    }

    pub fn excludes(&self, id: &ObjectId, home: &str) -> bool {
        self.exclude.iter().any(|name| name.matches(id, home))
    }

    /// The flags that delete more than the default.
    pub fn consent(&self) -> Vec<String> {
        let is_delete = |decision| decision == Some(Decision::Delete);
        let flags = [
            ("--crds delete", self.crds == Some(CrdDecision::Delete)),
            ("--volumes delete", is_delete(self.volumes)),
            ("--resources delete", is_delete(self.resources)),
            ("--elsewhere delete", is_delete(self.elsewhere)),
            ("--older delete", is_delete(self.older)),
            ("--gitops delete", self.gitops.contains(&GitOps::Delete)),
            ("--gitops gone", self.gitops.contains(&GitOps::Gone)),
            ("--include-kept", self.include_kept),
        ];
        let given = flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.to_owned());
        given.chain(self.include.iter().map(|name| format!("--include {}", name.quoted()))).collect()
    }

    /// The flags that delete less than the default, or answer a question with keep.
    pub fn restraint(&self) -> Vec<String> {
        let crds = (self.crds == Some(CrdDecision::Keep)).then_some(Decision::Keep);
        let flags = [
            ("crds", crds),
            ("volumes", self.volumes),
            ("resources", self.resources),
            ("elsewhere", self.elsewhere),
            ("older", self.older),
        ];
        let given = flags.into_iter().filter(|(_, decision)| *decision == Some(Decision::Keep));
        let excluded = self.exclude.iter().map(|name| format!("--exclude {}", name.quoted()));
        given.map(|(flag, _)| format!("--{flag} keep")).chain(excluded).collect()
    }

    pub fn lets_more_go_than(&self, earlier: &Self) -> bool {
        let given = earlier.consent();
        self.consent().iter().any(|flag| !given.contains(flag))
    }

    pub fn is_undoing(&self) -> bool {
        self.undoing.is_some()
    }

    /// Consent to delete more than the default holds for one uninstall, and not for a later one from a saved plan.
    pub fn forget_consent(&mut self) {
        for decision in [&mut self.volumes, &mut self.resources, &mut self.elsewhere, &mut self.older] {
            decision.take_if(|decision| *decision == Decision::Delete);
        }
        self.crds.take_if(|decision| *decision == CrdDecision::Delete);
        (self.include_kept, self.undoing) = (false, None);
        self.include.clear();
        self.gitops.clear();
    }
}

//! One thing that was left, how bad it is, and what to do about it.

use std::collections::BTreeSet;

use super::remedy::Remedy;
use crate::object::{kinds::ObjectId, meta::Meta};

/// The worst first. A dead backend can refuse the remedies of the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    DeadWebhook,
    DeadApiService,
    DeadConversion,
    StuckFinalizer,
    StuckDeletion,
    PendingRelease,
    DanglingBinding,
    OperatorGone,
    AbandonedCrd,
    ReleaseGone,
    CsvGone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Requests fail, or something cannot finish.
    Blocking,
    /// It does harm once someone else acts.
    Risky,
    Clutter,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub object: Meta,
    pub rule: Rule,
    pub severity: Severity,
    /// The best name that the leftovers give for who left them.
    pub operator: String,
    pub reason: String,
    pub remedy: Remedy,
    /// Of a CRD: how many resources it has.
    pub resources: Option<usize>,
    /// The findings that this one waits for.
    pub causes: Vec<ObjectId>,
    /// Of an object without a mark: the CRD of the operator that made it.
    pub(super) crd: Option<Meta>,
    /// Where it points to, or has resources.
    pub namespaces: BTreeSet<String>,
}

/// A CRD without a controller of its own, which need not be a leftover.
#[derive(Clone, Debug)]
pub struct Undecided {
    pub name: String,
    pub resources: usize,
    pub reason: String,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::DeadWebhook => "dead-webhook",
            Self::DeadApiService => "dead-apiservice",
            Self::DeadConversion => "dead-conversion",
            Self::StuckFinalizer => "stuck-finalizer",
            Self::StuckDeletion => "stuck-deletion",
            Self::PendingRelease => "pending-release",
            Self::DanglingBinding => "dangling-binding",
            Self::OperatorGone => "operator-gone",
            Self::AbandonedCrd => "abandoned-crd",
            Self::ReleaseGone => "release-gone",
            Self::CsvGone => "csv-gone",
        }
    }

    fn severity(self) -> Severity {
        match self {
            Self::DanglingBinding => Severity::Risky,
            Self::OperatorGone | Self::AbandonedCrd | Self::ReleaseGone | Self::CsvGone => Severity::Clutter,
            _ => Severity::Blocking,
        }
    }
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Risky => "risky",
            Self::Clutter => "clutter",
        }
    }
}

impl Finding {
    pub(super) fn new(object: &Meta, rule: Rule, reason: String, remedy: Remedy) -> Self {
        Self {
            object: object.clone(),
            rule,
            severity: rule.severity(),
            operator: String::new(),
            reason,
            remedy,
            resources: None,
            causes: Vec::new(),
            crd: None,
            namespaces: BTreeSet::new(),
        }
    }

    pub(super) fn touching<'a>(mut self, namespaces: impl IntoIterator<Item = &'a str>) -> Self {
        self.namespaces.extend(namespaces.into_iter().map(str::to_owned));
        self
    }

    pub(super) fn left_with(self, crd: &Meta) -> Self {
        Self { crd: Some(crd.clone()), ..self }
    }

    pub(super) fn concerns(&self, namespace: &str) -> bool {
        let id = &self.object.id;
        id.is_in(namespace)
            || *id == ObjectId::of_namespace(namespace)
            || self.namespaces.contains(namespace)
            || self.object.release().is_some_and(|release| release.namespace == namespace)
    }
}

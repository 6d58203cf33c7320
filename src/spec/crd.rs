//! A package's CRDs.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CrdListing, Trace, builder};
use crate::object::{
    crd,
    json::{Json, merge},
};

/// A CRD, and what happens to its resources.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Crd {
    /// With `chart.base`: which of that chart's CRDs this is about, in place of `file`.
    pub(crate) name: Option<String>,
    /// A file of one or more CRDs.
    pub(crate) file: Option<PathBuf>,
    /// The CRD itself, in place of `file`.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub(crate) definition: Value,
    /// Example resources, as files or in place: shown by the hubs, and created by `dunnage test`.
    pub(crate) samples: Vec<Sample>,
    /// Confirms that the CRD is cluster-scoped on purpose.
    pub(crate) cluster_scoped: bool,
    /// What an uninstall does with the resources.
    pub(crate) on_uninstall: OnUninstall,
    /// Kinds with a lower number are drained first, for a finalizer that needs another resource alive.
    pub(crate) order: i32,
    /// The operator's finalizers. Under a CRD that someone else owns, they show which resources are ours.
    pub(crate) finalizers: Vec<String>,
    /// The status condition that is `True` once a resource is reconciled, for `dunnage test`.
    pub(crate) ready_condition: Option<String>,
    /// How OperatorHub and consoles show it: one entry, or one for each version.
    pub(crate) listing: Vec<CrdListing>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// A file of resources, or one resource.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Sample {
    File(PathBuf),
    Inline(#[schemars(with = "serde_json::Map<String, Value>")] Value),
}

/// What an uninstall does with a CRD's resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnUninstall {
    /// Delete them while the operator still runs.
    #[default]
    Delete,
    /// Keep them, with their operands and the CRD.
    Keep,
    /// Refuse to uninstall while any exist.
    Block,
}

impl Crd {
    /// One of the [base chart's](super::BaseChart) CRDs, such as `widgets.example.com`.
    #[track_caller]
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), trace: Trace::here(), ..Self::default() }
    }

    /// From a typed CRD of any kube version: `Crd::new(Widget::crd())`.
    #[track_caller]
    pub fn new(definition: impl Serialize) -> Self {
        let mut trace = Trace::here();
        Self { definition: trace.json("/definition", definition), trace, ..Self::default() }
    }

    /// From a file of one or more CRDs.
    #[track_caller]
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), trace: Trace::here(), ..Self::default() }
    }

    /// Also serves the version of another type: `Crd::new(v2::Widget::crd()).version(v1::Widget::crd())`. The first
    /// stays the one that is stored.
    #[must_use]
    #[track_caller]
    pub fn version(mut self, definition: impl Serialize) -> Self {
        let pointer = format!("/definition/spec/versions/{}", crd::Crd(&self.definition).versions().len());
        let other = self.trace.json(&pointer, definition);
        let (ours, theirs) = (crd::Crd(&self.definition), crd::Crd(&other));
        if ours.versions().is_empty() || theirs.versions().is_empty() {
            self.trace.error(
                &pointer,
                "`version` joins two typed CRDs",
                "Pass `Widget::crd()` to it and to `Crd::new`.",
            );
        } else if (ours.name(), ours.kind(), ours.scope()) != (theirs.name(), theirs.kind(), theirs.scope()) {
            let cause = format!("this is no version of {}", ours.name());
            self.trace.error(&pointer, cause, "Give both types the same group, kind, plural and scope.");
        } else {
            for version in theirs.versions() {
                let mut version = version.0.clone();
                merge(&mut version, &json!({"storage": false}));
                self.definition["spec"].push_to("versions", version);
            }
        }
        self
    }

    /// Adds an example resource, or the path of a file of them.
    #[must_use]
    #[track_caller]
    pub fn sample(mut self, resource: impl Serialize) -> Self {
        let resource = self.trace.json(&format!("/samples/{}", self.samples.len()), resource);
        self.samples.push(Sample::Inline(resource));
        self
    }

    /// Confirms that the CRD is cluster-scoped on purpose.
    #[must_use]
    pub fn cluster_scoped(self) -> Self {
        Self { cluster_scoped: true, ..self }
    }

    builder! {
        /// What an uninstall does with the resources.
        set on_uninstall(on_uninstall: OnUninstall);
        /// Kinds with a lower number are drained first.
        set order(order: i32);
        /// Declares a finalizer that the operator sets.
        add finalizer(finalizers: impl Into<String>);
        /// The status condition that is `True` once a resource is reconciled.
        some ready_condition(ready_condition: impl Into<String>);
        /// Adds how OperatorHub and consoles show it, or one of its versions.
        add listing(listing: CrdListing);
    }
}

//! A package's CRDs.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CrdListing, builder, to_json};

/// A CRD, and what happens to its resources.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Crd {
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
    /// From a typed CRD of any kube version: `Crd::new(Widget::crd())`.
    pub fn new(definition: impl Serialize) -> Self {
        Self { definition: to_json(definition), ..Self::default() }
    }

    /// From a file of one or more CRDs.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), ..Self::default() }
    }

    /// Adds an example resource.
    #[must_use]
    pub fn sample(mut self, resource: impl Serialize) -> Self {
        self.samples.push(Sample::Inline(to_json(resource)));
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

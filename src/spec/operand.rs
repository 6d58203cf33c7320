//! What an operator creates at run time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Trace, builder};
use crate::object::json::Labels;

/// Objects that the operator creates at run time, known by labels or by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["apiVersion", "kind"]))]
pub struct Operand {
    /// Such as `apps/v1`.
    pub(crate) api_version: String,
    /// Such as `Deployment`.
    pub(crate) kind: String,
    /// Labels that they all carry, and nothing else does. They count where the release watches.
    pub(crate) labels: Labels,
    /// In place of labels: the name of one object, in the operator's own namespace or cluster-scoped.
    pub(crate) name: Option<String>,
    /// The kind's plural, where it is irregular.
    pub(crate) resource: Option<String>,
    /// For a cluster-scoped kind that is not built into Kubernetes.
    pub(crate) cluster_scoped: bool,
    /// The workload that makes them, if it has a `when` or a `target`: they count only where it runs.
    pub(crate) workload: Option<String>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Operand {
    /// Objects of one kind. Give them a [`label`](Self::label) or a [`name`](Self::name).
    #[track_caller]
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), trace: Trace::here(), ..Self::default() }
    }

    /// For a cluster-scoped kind that is not built into Kubernetes.
    #[must_use]
    pub fn cluster_scoped(self) -> Self {
        Self { cluster_scoped: true, ..self }
    }

    builder! {
        /// A label that they all carry.
        entry label(labels);
        /// The name of one object, in the operator's own namespace or cluster-scoped.
        some name(name: impl Into<String>);
        /// The kind's plural, where it is irregular.
        some resource(resource: impl Into<String>);
        /// The workload that makes them: they count only where it runs.
        some workload(workload: impl Into<String>);
    }
}

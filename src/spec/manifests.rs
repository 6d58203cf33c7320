//! The settings of the plain manifests, whose users cannot give any.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Trace, ValueName, builder};
use crate::object::json::child_pointer;

/// What only the plain manifests have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifests {
    /// The namespace that they install into. The package's name with `-system`, unless given.
    pub(crate) namespace: Option<String>,
    /// Has the operator watch every namespace, where the chart's default is its own.
    pub(crate) watch_all: bool,
    /// What some of `values` are in the manifests, in place of their defaults: by name, with dots if it is nested.
    pub(crate) values: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Manifests {
    /// Gives the manifests their own setting of a value, such as `(value!(Settings.agent.enabled), true)`.
    #[must_use]
    #[track_caller]
    pub fn value<T: Serialize>(mut self, name: impl ValueName<T>, value: T) -> Self {
        let name = name.into_name();
        let value = self.trace.json(&child_pointer("/values", &name), value);
        self.values.insert(name, value);
        self
    }

    builder! {
        /// The namespace that they install into.
        some namespace(namespace: impl Into<String>);
        /// Has the operator watch every namespace.
        set watch_all(watch_all: bool);
    }
}

//! What a ServiceAccount may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Trace, Verb, builder, strings};

/// An RBAC policy rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["verbs"]))]
pub struct Rule {
    /// API groups; `""` is the core group.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) api_groups: Vec<String>,
    /// Plural resource names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) resources: Vec<String>,
    /// Limits the rule to objects of these names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) resource_names: Vec<String>,
    /// Paths such as `/metrics`, in place of resources.
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) non_resource_urls: Vec<String>,
    /// Such as `get`, `list` and `watch`.
    pub(crate) verbs: Vec<String>,
    /// The name of a boolean among `values` that switches it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<String>,
    /// Known only of a rule on a [`Kind`].
    #[serde(skip)]
    pub(crate) cluster_scoped: bool,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Rule {
    /// Allows `verbs` on a kind. If that is cluster-scoped, the rule is granted in the whole cluster.
    #[track_caller]
    pub fn on(kind: Kind, verbs: impl IntoIterator<Item = Verb>) -> Self {
        Self { cluster_scoped: kind.cluster_scoped, ..Self::new(kind.group(), &[&kind.plural], &Verb::words(verbs)) }
    }

    /// Moves the rule from the objects to one of their subresources, such as `log` or `scale`.
    #[must_use]
    pub fn subresource(mut self, name: &str) -> Self {
        self.resources.iter_mut().for_each(|resource| *resource = format!("{resource}/{name}"));
        self
    }

    /// Allows `verbs` on `resources` of one API group; `""` is the core group.
    #[track_caller]
    pub fn new(group: &str, resources: &[&str], verbs: &[&str]) -> Self {
        let (resources, verbs) = (strings(resources.iter().copied()), strings(verbs.iter().copied()));
        Self { api_groups: vec![group.into()], resources, verbs, trace: Trace::here(), ..Self::default() }
    }

    /// Allows `verbs` on paths such as `/metrics`.
    #[track_caller]
    pub fn urls(paths: &[&str], verbs: &[&str]) -> Self {
        Self {
            non_resource_urls: strings(paths.iter().copied()),
            verbs: strings(verbs.iter().copied()),
            trace: Trace::here(),
            ..Self::default()
        }
    }

    builder! {
        /// Limits the rule to an object of this name.
        add named(resource_names: impl Into<String>);
        /// The boolean value that switches it on.
        switch when(when);
    }
}

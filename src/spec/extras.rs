//! What a package holds beside its workloads and CRDs.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BaseChart, HookEvent, Rule, Trace, builder, builder::with_names_first};

/// A kind of package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// A Helm chart. A part with this target is in the manifests too, since they are the chart at its defaults.
    Helm,
    /// An OLM bundle and catalog.
    Olm,
    /// Plain YAML for kubectl and kustomize.
    Manifests,
}

impl Target {
    /// Whether this kind of package has a part whose `target` is `only`.
    pub(crate) fn holds(self, only: Option<Self>) -> bool {
        only.is_none_or(|only| only == self || (only, self) == (Self::Helm, Self::Manifests))
    }
}

/// Further Kubernetes objects. Those without a namespace go to the release's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Object {
    /// A file of one or more objects.
    pub(crate) file: Option<PathBuf>,
    /// The object itself, in place of `file`.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub(crate) object: Value,
    /// Puts it in one kind of package only.
    pub(crate) target: Option<Target>,
    /// The name of a boolean among `values` that switches it on.
    pub(crate) when: Option<String>,
    /// For a cluster-scoped kind that is not built into Kubernetes.
    pub(crate) cluster_scoped: bool,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Object {
    /// From a typed object of any k8s-openapi version, or JSON.
    #[track_caller]
    pub fn new(object: impl Serialize) -> Self {
        let mut trace = Trace::here();
        Self { object: trace.json("/object", object), trace, ..Self::default() }
    }

    /// From a file of one or more objects.
    #[track_caller]
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), trace: Trace::here(), ..Self::default() }
    }

    /// For a cluster-scoped kind that is not built into Kubernetes.
    #[must_use]
    pub fn cluster_scoped(self) -> Self {
        Self { cluster_scoped: true, ..self }
    }

    builder! {
        /// Puts it in one kind of package only.
        some only(target: Target);
        /// The boolean value that switches it on.
        switch when(when);
    }
}

/// A Job that Helm runs, with a service account of its own. A bundle cannot hold one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name", "events", "pod"]))]
pub struct Hook {
    /// A short name, unique in the spec.
    pub(crate) name: String,
    /// When it runs, as Helm spells it: `pre-install`, `post-upgrade`, `pre-delete` and so on.
    pub(crate) events: Vec<String>,
    /// Lower weights run first. The chart's own hooks have 100.
    pub(crate) weight: i32,
    /// Granted in the release's namespace.
    pub(crate) rules: Vec<Rule>,
    /// Granted in the whole cluster.
    pub(crate) cluster_rules: Vec<Rule>,
    /// A Kubernetes PodSpec.
    #[schemars(with = "super::schema::PodSpec")]
    pub(crate) pod: Value,
    /// `helm` confirms that the bundle does without it.
    pub(crate) target: Option<Target>,
    /// The name of a boolean among `values` that switches it on.
    pub(crate) when: Option<String>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Hook {
    /// As [`at`](Self::at), with the events as text, such as `post-install`.
    #[track_caller]
    pub fn new(name: impl Into<String>, events: &[&str], pod: impl Serialize) -> Self {
        let (events, mut trace) = (super::strings(events.iter().copied()), Trace::here());
        Self { name: name.into(), events, pod: with_names_first(trace.json("/pod", pod)), trace, ..Self::default() }
    }

    /// A Job for these events.
    #[track_caller]
    pub fn at(name: impl Into<String>, events: impl IntoIterator<Item = HookEvent>, pod: impl Serialize) -> Self {
        Self::new(name, &HookEvent::words(events), pod)
    }

    builder! {
        /// Lower weights run first.
        set weight(weight: i32);
        /// Grants a rule in the release's namespace.
        grant rule(rules);
        /// Grants a rule in the whole cluster.
        add cluster_rule(cluster_rules: Rule);
        /// [`Target::Helm`] confirms that the bundle does without it.
        some only(target: Target);
        /// The boolean value that switches it on.
        switch when(when);
    }
}

/// What only the chart has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Chart {
    /// The author's own chart, to build on in place of generating one.
    pub(crate) base: Option<BaseChart>,
    /// Files to copy as they are: by path in the chart, such as `templates/extra.yaml`, the file to read.
    pub(crate) files: BTreeMap<String, PathBuf>,
    /// Annotations of `Chart.yaml`.
    pub(crate) annotations: crate::object::json::Labels,
    /// Leaves the descriptions out of the chart's CRDs, which makes them several times smaller.
    pub(crate) drop_crd_descriptions: bool,
    /// The default of the value `crds.aggregateRoles`: whether the view, edit and admin roles gain the resources.
    /// True, unless given.
    pub(crate) aggregate_roles: Option<bool>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Chart {
    /// Copies the file `from` to `path` in the chart, such as `templates/extra.yaml`.
    #[must_use]
    #[track_caller]
    pub fn file(mut self, path: impl Into<String>, from: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.trace.mark(crate::object::json::child_pointer("/files", &path));
        self.files.insert(path, from.into());
        self
    }

    builder! {
        /// Builds on the author's own chart, in place of generating one.
        some base(base: BaseChart);
        /// Annotates `Chart.yaml`.
        entry annotation(annotations);
        /// Leaves the descriptions out of the chart's CRDs.
        set drop_crd_descriptions(drop_crd_descriptions: bool);
        /// Whether, by default, the view, edit and admin roles gain the resources.
        some aggregate_roles(aggregate_roles: bool);
    }
}

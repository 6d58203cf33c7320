//! A chart that its author keeps, and that the package is made from.

use std::{collections::BTreeSet, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Rule, Trace, builder};
use crate::{files::Files, object::chart::leaves_of};

/// The author's own chart. The package's chart is a copy of it, and its CRDs, workloads and objects are read from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["path"]))]
pub struct BaseChart {
    /// The chart's folder.
    pub(crate) path: PathBuf,
    /// The values with which it is read. They decide what the bundle holds, and change no default of the chart.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub(crate) values: Value,
    /// Which of its values say what the operator watches. Without this, the delete hook keeps to the release's
    /// namespace.
    pub(crate) watch: Option<WatchValues>,
    /// Objects that a bundle cannot hold and may do without, each as `Kind/name`, and webhooks' selectors, each as
    /// `namespaceSelector/name`. A name may end in `*`.
    pub(crate) chart_only: Vec<String>,
    /// Leaves each `crds/` folder to Helm, for users whose first install has resources of those kinds.
    pub(crate) leave_crd_folders: bool,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// Where a chart's values say what its operator watches.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct WatchValues {
    /// The value with the namespaces, as a list or with commas between, such as `config.watchNamespace`.
    pub(crate) namespaces: Option<String>,
    /// The boolean value that makes it watch every namespace.
    pub(crate) all: Option<String>,
    /// Whether it watches every namespace while those values say nothing. If not, it watches its own.
    pub(crate) otherwise_all: bool,
}

/// What reading a [`BaseChart`] gave, beside the parts of the spec.
#[derive(Debug)]
pub(crate) struct ReadChart {
    /// As Helm packs it: without what it ignores, and with each subchart as a folder.
    pub files: Files,
    /// Its `values.yaml`.
    pub defaults: Value,
    /// The templates that gave a CRD, by the path that Helm names them with.
    pub crd_templates: BTreeSet<String>,
    /// Whether such a CRD had `helm.sh/resource-policy`.
    pub has_keep_policy: bool,
    /// What its templates gave, compressed.
    pub rendered_size: usize,
    /// The API groups of the objects that its templates gave.
    pub groups: BTreeSet<String>,
    /// Those of all its roles.
    pub rules: Vec<Rule>,
}

impl BaseChart {
    /// The chart in this folder.
    #[track_caller]
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), trace: Trace::here(), ..Self::default() }
    }

    /// The values with which it is read, and which decide what the bundle holds.
    #[must_use]
    #[track_caller]
    pub fn values(mut self, values: impl Serialize) -> Self {
        self.values = self.trace.json("/values", values);
        self
    }

    /// Names the value with the namespaces that the operator watches.
    #[must_use]
    pub fn watches_namespaces_in(mut self, value: impl Into<String>) -> Self {
        self.watch.get_or_insert_default().namespaces = Some(value.into());
        self
    }

    /// Names the boolean value that makes the operator watch every namespace.
    #[must_use]
    pub fn watches_all_when(mut self, value: impl Into<String>) -> Self {
        self.watch.get_or_insert_default().all = Some(value.into());
        self
    }

    /// The operator watches every namespace unless a value says otherwise.
    #[must_use]
    pub fn otherwise_watches_all(mut self) -> Self {
        self.watch.get_or_insert_default().otherwise_all = true;
        self
    }

    /// Its `values`, for Helm's `--set-json`.
    pub(crate) fn settings(&self) -> Vec<String> {
        let setting = |(path, value): (Vec<&str>, &Value)| {
            let escaped =
                |step: &&str| step.replace('\\', r"\\").replace('.', r"\.").replace(',', r"\,").replace('=', r"\=");
            format!("{}={value}", path.iter().map(escaped).collect::<Vec<_>>().join("."))
        };
        leaves_of(&self.values).into_iter().map(setting).collect()
    }

    builder! {
        /// Confirms that the bundle does without an object, given as `Kind/name`.
        add chart_only(chart_only: impl Into<String>);
        /// Leaves each `crds/` folder to Helm.
        set leave_crd_folders(leave_crd_folders: bool);
    }
}

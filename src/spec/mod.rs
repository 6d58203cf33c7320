//! What an author writes. `dunnage.yaml` is the serde form of [`Spec`], and the doc comments on its fields are
//! the reference that editors show.

mod base;
mod builder;
mod cargo;
mod controller;
mod crd;
mod crd_listing;
mod extras;
mod fill;
mod kind;
mod listing;
mod load;
mod manifests;
mod olm;
mod operand;
mod places;
mod port;
mod rule;
pub(crate) mod schema;
mod settings;
pub(crate) mod shape;
mod standalone;
mod trace;
mod value_ref;
mod watch;
mod webhook;
mod words;
mod workload;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    base::BaseChart,
    crd::{Crd, OnUninstall},
    crd_listing::{CrdListing, Descriptor},
    extras::{Chart, Hook, Object, Target},
    kind::Kind,
    listing::Listing,
    manifests::Manifests,
    olm::Olm,
    operand::Operand,
    rule::Rule,
    value_ref::{ValueName, ValueRef},
    watch::Watch,
    webhook::Webhook,
    words::{HookEvent, Operation, Verb},
    workload::{Account, Workload},
};
pub(crate) use self::{
    base::ReadChart,
    crd::Sample,
    port::{Port, Scheme},
    watch::Namespaces,
    webhook::WebhookType,
    workload::WorkloadKind,
};
use self::{builder::builder, trace::Trace};
use crate::{
    object::json::Json,
    problem::{Place, Problems},
};

pub(crate) const API_VERSION: &str = "dunnage/v1";

/// A Kubernetes operator, described once.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["apiVersion", "name"]))]
pub struct Spec {
    /// The format of this file: `dunnage/v1`.
    pub(crate) api_version: String,
    /// The name of the chart and of the OLM package.
    pub(crate) name: String,
    /// The package's version, in full semver. Required, unless `chart.base` gives it.
    pub(crate) version: String,
    /// The operator's own version, where it differs from the package's.
    pub(crate) app_version: Option<String>,
    /// One line on what the operator does.
    pub(crate) description: String,
    /// What to generate. `helm` and `olm`, unless given.
    pub(crate) targets: Vec<Target>,
    /// What the operator can be told to watch.
    pub(crate) watch: Watch,
    /// The CRDs that the package brings.
    pub(crate) crds: Vec<Crd>,
    /// What the operator creates at run time, so that an uninstall can remove it.
    pub(crate) operands: Vec<Operand>,
    /// What runs. The first is the operator, and its chart values are at the top level.
    pub(crate) workloads: Vec<Workload>,
    /// Service accounts for pods that the operator starts.
    pub(crate) accounts: Vec<Account>,
    /// Admission and conversion webhooks.
    pub(crate) webhooks: Vec<Webhook>,
    /// The author's own chart values: by name, a JSON Schema with a `default`, or with `required: true` for one
    /// that whoever installs must give. A string in a pod or an object can use one as `${dunnage.values.NAME}`, except
    /// in a workload's `resources` and `imagePullPolicy`, which are chart values already.
    pub(crate) values: serde_json::Map<String, Value>,
    /// Further Kubernetes objects.
    pub(crate) objects: Vec<Object>,
    /// Jobs that Helm runs at points of a release's life.
    pub(crate) hooks: Vec<Hook>,
    /// What only the chart has.
    pub(crate) chart: Chart,
    /// How OperatorHub and Artifact Hub present the package.
    pub(crate) listing: Listing,
    /// What only the bundle and catalog have.
    pub(crate) olm: Olm,
    /// What only the plain manifests have.
    pub(crate) manifests: Manifests,
    /// Names of Kubernetes fields that are newer than this dunnage, to pass through unchecked.
    pub(crate) newer_fields: Vec<String>,
    /// Rules of `dunnage check` that do not apply, each with its reason.
    pub(crate) allow: crate::object::json::Labels,
    #[serde(skip)]
    pub(crate) origin: Origin,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// Where a spec came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub folder: PathBuf,
    pub place: Place,
    /// What loading found; `None` for a spec whose shape is not checked yet.
    pub problems: Option<Problems>,
    /// What `chart.base` names, once it has been read.
    pub base: Option<std::sync::Arc<ReadChart>>,
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Spec {
    /// A package with a name and a semver version.
    #[track_caller]
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            api_version: API_VERSION.into(),
            name: name.into(),
            version: version.into(),
            trace: Trace::here(),
            ..Self::default()
        }
    }

    builder! {
        /// One line on what the operator does.
        set description(description: impl Into<String>);
        /// The package's version.
        set version(version: impl Into<String>);
        /// The operator's own version, where it differs from the package's.
        some app_version(app_version: impl Into<String>);
        /// What the operator can be told to watch.
        set watch(watch: Watch);
        /// Adds a CRD.
        add crd(crds: Crd);
        /// Declares something that the operator creates at run time.
        add operand(operands: Operand);
        /// Adds a service account for pods that the operator starts.
        add account(accounts: Account);
        /// Adds a webhook.
        add webhook(webhooks: Webhook);
        /// Adds a further Kubernetes object.
        add object(objects: Object);
        /// Adds a Helm hook Job.
        add hook(hooks: Hook);
        /// What only the chart has.
        set chart(chart: Chart);
        /// What only the bundle and catalog have.
        set olm(olm: Olm);
        /// What only the plain manifests have. They are generated only if [`targets`](Self::targets) names them.
        set manifests(manifests: Manifests);
        /// Passes a Kubernetes field that is newer than this dunnage through unchecked.
        add newer_field(newer_fields: impl Into<String>);
        /// Allows a rule of `dunnage check`, with the reason.
        entry allow(allow);
    }

    /// The folder that the spec's paths are relative to: the working directory, unless given.
    #[must_use]
    pub fn relative_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.origin.folder = folder.into();
        self
    }

    /// How the hubs present the package. What it leaves out stays as it was, such as from
    /// [`from_cargo`](Self::from_cargo).
    #[must_use]
    #[track_caller]
    pub fn listing(mut self, listing: Listing) -> Self {
        let [mut merged, given] = [&self.listing, &listing].map(|one| serde_json::to_value(one).unwrap_or_default());
        crate::object::json::merge(&mut merged, &given.without_blanks());
        self.trace.adopt("/listing", &listing.trace);
        self.listing = serde_json::from_value(merged).unwrap_or(listing);
        self
    }

    /// Generates for one target only.
    #[must_use]
    #[track_caller]
    pub fn only(self, target: Target) -> Self {
        self.targets([target])
    }

    /// Generates for these targets, in place of the chart and the bundle.
    #[must_use]
    #[track_caller]
    pub fn targets(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.trace.mark("/targets");
        self.targets = targets.into_iter().collect();
        self
    }

    pub(crate) fn has_target(&self, target: Target) -> bool {
        (self.targets.is_empty() && target != Target::Manifests) || self.targets.contains(&target)
    }
}

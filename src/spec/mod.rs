//! What an author writes. `dunnage.yaml` is the serde form of [`Spec`], and the doc comments on its fields are
//! the reference that editors show.

mod cargo;
mod crd;
mod crd_listing;
mod extras;
mod listing;
mod load;
mod olm;
mod operand;
pub(crate) mod schema;
pub(crate) mod shape;
mod watch;
mod webhook;
mod workload;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::{
    crd::Sample,
    watch::Namespaces,
    webhook::WebhookType,
    workload::{Port, WorkloadKind},
};
pub use self::{
    crd::{Crd, OnUninstall},
    crd_listing::{CrdListing, Descriptor},
    extras::{Chart, Hook, Object, Target},
    listing::Listing,
    olm::Olm,
    operand::Operand,
    watch::Watch,
    webhook::Webhook,
    workload::{Account, Rule, Workload},
};
use crate::{
    object::json::Json,
    problem::{Place, Problems},
};

pub(crate) const API_VERSION: &str = "dunnage/v1";

/// A Kubernetes operator, described once.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["apiVersion", "name", "version"]))]
pub struct Spec {
    /// The format of this file: `dunnage/v1`.
    pub(crate) api_version: String,
    /// The name of the chart and of the OLM package.
    pub(crate) name: String,
    /// The package's version, in full semver.
    pub(crate) version: String,
    /// The operator's own version, where it differs from the package's.
    pub(crate) app_version: Option<String>,
    /// One line on what the operator does.
    pub(crate) description: String,
    /// What to generate. Both, unless given.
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
    /// that whoever installs must give. Any string in a pod or an object can use one as `${dunnage.values.NAME}`.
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
    /// Names of Kubernetes fields that are newer than this dunnage, to pass through unchecked.
    pub(crate) newer_fields: Vec<String>,
    /// Rules of `dunnage check` that do not apply, each with its reason.
    pub(crate) allow: crate::object::json::Labels,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

/// Where a spec came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub folder: PathBuf,
    pub place: Place,
    /// What loading found; `None` for a spec whose shape is not checked yet.
    pub problems: Option<Problems>,
}

/// Declares consuming builder methods: `set` replaces a field, `some` fills an optional one, `add` appends to
/// a list, and `json` takes any serializable value.
macro_rules! builder {
    ($($(#[$doc:meta])* $how:ident $method:ident($($field:ident).+ $(: $type:ty)?);)*) => {
        $(builder!(@$how $(#[$doc])* $method [$($field).+] $($type)?);)*
    };
    (@set $(#[$doc:meta])* $method:ident [$($field:tt)+] $type:ty) => {
        $(#[$doc])* #[must_use] pub fn $method(mut self, value: $type) -> Self { self.$($field)+ = value.into(); self }
    };
    (@some $(#[$doc:meta])* $method:ident [$($field:tt)+] $type:ty) => {
        $(#[$doc])* #[must_use]
        pub fn $method(mut self, value: $type) -> Self { self.$($field)+ = Some(value.into()); self }
    };
    (@add $(#[$doc:meta])* $method:ident [$($field:tt)+] $type:ty) => {
        $(#[$doc])* #[must_use]
        pub fn $method(mut self, value: $type) -> Self { self.$($field)+.push(value.into()); self }
    };
    (@entry $(#[$doc:meta])* $method:ident [$($field:tt)+]) => {
        $(#[$doc])* #[must_use]
        pub fn $method(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
            self.$($field)+.insert(key.into(), value.into());
            self
        }
    };
    (@json $(#[$doc:meta])* $method:ident [$($field:tt)+]) => {
        $(#[$doc])* #[must_use]
        pub fn $method(mut self, value: impl serde::Serialize) -> Self {
            self.$($field)+ = $crate::spec::to_json(value);
            self
        }
    };
}
use builder;

/// A value that cannot be serialized becomes text where a mapping is due, so it is reported with its place.
fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_else(|error| format!("a value that is not JSON: {error}").into())
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Spec {
    /// A package with a name and a semver version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { api_version: API_VERSION.into(), name: name.into(), version: version.into(), ..Self::default() }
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
        /// Adds a workload. The first is the operator.
        add workload(workloads: Workload);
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
        /// Passes a Kubernetes field that is newer than this dunnage through unchecked.
        add newer_field(newer_fields: impl Into<String>);
        /// Allows a rule of `dunnage check`, with the reason.
        entry allow(allow);
        /// The folder that the spec's paths are relative to: the working directory, unless given.
        set relative_to(origin.folder: impl Into<PathBuf>);
    }

    /// How the hubs present the package. What it leaves out stays as it was, such as from [`from_cargo`](Self::from_cargo).
    #[must_use]
    pub fn listing(mut self, listing: Listing) -> Self {
        let mut merged = to_json(&self.listing);
        crate::object::json::merge(&mut merged, &to_json(&listing).without_blanks());
        self.listing = serde_json::from_value(merged).unwrap_or(listing);
        self
    }

    /// Generates for one target only.
    #[must_use]
    pub fn only(mut self, target: Target) -> Self {
        self.targets = vec![target];
        self
    }

    /// Makes each field of a type a chart value. Pass `schemars::schema_for!(Settings)`; the defaults are those
    /// that `#[serde(default)]` puts in the schema.
    #[must_use]
    pub fn values(mut self, schema: impl Serialize) -> Self {
        let root = to_json(schema);
        for (name, property) in root["properties"].entries() {
            self.values.insert(name.clone(), schema::inline_references(property, &root, 0));
        }
        self
    }

    pub(crate) fn has_target(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target)
    }
}

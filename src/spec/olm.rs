//! A package's place in an OLM catalog.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Trace, ValueName, builder};
use crate::object::json::{Labels, child_pointer};

/// What only the bundle and catalog have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Olm {
    /// The channels that this version joins. `stable`, unless given.
    pub(crate) channels: Vec<String>,
    /// The default channel. Unless given, the first of `channels`; a pre-release or another channel leaves it as it is.
    pub(crate) default_channel: Option<String>,
    /// The version that this one replaces, or a CSV's full name. Unless given, the channel's next lower version that
    /// is not in `skips`.
    pub(crate) replaces: Option<String>,
    /// Versions that upgrade straight to this one, and are never installed on the way.
    pub(crate) skips: Vec<String>,
    /// A range of versions that upgrade straight to this one, such as `>=0.1.0 <${dunnage.version}`.
    pub(crate) skip_range: Option<String>,
    /// The `catalog.yaml` of the earlier versions, which this one joins.
    pub(crate) previous_catalog: Option<PathBuf>,
    /// The oldest Kubernetes for the bundle alone, in place of `listing.minKubeVersion`.
    pub(crate) min_kube_version: Option<String>,
    /// The repository of the bundle image. Without it, the catalog holds the bundle's objects itself.
    pub(crate) bundle_image: Option<String>,
    /// Packages that OLM must install first: by name, a version range.
    pub(crate) dependencies: Labels,
    /// Other packages' CRDs that it needs.
    pub(crate) required_crds: Vec<RequiredCrd>,
    /// Images that the operator runs, by name, for mirroring. Those of the workloads are added.
    pub(crate) related_images: Labels,
    /// What some of `values` are in the bundle, in place of their defaults: by name, with dots if it is nested.
    pub(crate) values: serde_json::Map<String, serde_json::Value>,
    /// Messages for what is deprecated: by `package`, `channel/NAME` or a version.
    pub(crate) deprecations: BTreeMap<String, String>,
    /// Further annotations of the ClusterServiceVersion.
    pub(crate) annotations: Labels,
    /// Its labels, such as `operatorframework.io/arch.arm64: supported`.
    pub(crate) labels: Labels,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// Another package's CRD.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name", "version", "kind"]))]
pub(crate) struct RequiredCrd {
    /// Such as `certificates.cert-manager.io`.
    pub name: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `Certificate`.
    pub kind: String,
}

impl Olm {
    /// Needs another package's CRD, such as `("certificates.cert-manager.io", "v1", "Certificate")`.
    #[must_use]
    #[track_caller]
    pub fn required_crd(mut self, name: &str, version: &str, kind: &str) -> Self {
        self.trace.mark(format!("/requiredCrds/{}", self.required_crds.len()));
        self.required_crds.push(RequiredCrd { name: name.into(), version: version.into(), kind: kind.into() });
        self
    }

    /// Needs the CRD of another package's kind.
    #[must_use]
    #[track_caller]
    pub fn requires(self, kind: Kind) -> Self {
        self.required_crd(&kind.crd_name(), kind.version(), &kind.name)
    }

    /// Gives the bundle its own setting of a value, such as `(value!(Settings.agent.enabled), true)`.
    #[must_use]
    #[track_caller]
    pub fn value<T: Serialize>(mut self, name: impl ValueName<T>, value: T) -> Self {
        let name = name.into_name();
        let value = self.trace.json(&child_pointer("/values", &name), value);
        self.values.insert(name, value);
        self
    }

    builder! {
        /// Joins a channel.
        add channel(channels: impl Into<String>);
        /// Moves the package's default channel.
        some default_channel(default_channel: impl Into<String>);
        /// The version that this one replaces.
        some replaces(replaces: impl Into<String>);
        /// A version that upgrades straight to this one.
        add skip(skips: impl Into<String>);
        /// A range of versions that upgrade straight to this one.
        some skip_range(skip_range: impl Into<String>);
        /// The `catalog.yaml` of the earlier versions.
        some previous_catalog(previous_catalog: impl Into<PathBuf>);
        /// The oldest Kubernetes for the bundle alone.
        some min_kube_version(min_kube_version: impl Into<String>);
        /// The repository of the bundle image.
        some bundle_image(bundle_image: impl Into<String>);
        /// Needs a package, in a version range.
        entry dependency(dependencies);
        /// Names an image that the operator runs.
        entry related_image(related_images);
        /// Deprecates `package`, `channel/NAME` or a version, with a message.
        entry deprecation(deprecations);
        /// Annotates the ClusterServiceVersion.
        entry annotation(annotations);
        /// Labels the ClusterServiceVersion.
        entry label(labels);
    }
}

//! How a package presents itself.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Trace, builder};
use crate::object::json::Labels;

/// How OperatorHub and Artifact Hub present the package.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Listing {
    /// The name that people see. Made from the package's, unless given.
    pub(crate) display_name: Option<String>,
    /// The long description, in Markdown.
    pub(crate) about: Option<String>,
    /// Who publishes it. Unless given, the maintainer who is first by name, or else the display name.
    pub(crate) provider: Option<String>,
    /// A PNG, JPEG, GIF or SVG file.
    pub(crate) icon: Option<PathBuf>,
    /// Email addresses, by name.
    pub(crate) maintainers: Labels,
    /// URLs, by title.
    pub(crate) links: Labels,
    /// The URL of the source code.
    pub(crate) repository: Option<String>,
    /// An SPDX identifier.
    pub(crate) license: Option<String>,
    /// Words to be found by.
    pub(crate) keywords: Vec<String>,
    /// OperatorHub's categories, such as `Database`.
    pub(crate) categories: Vec<String>,
    /// OperatorHub's capability level. `Basic Install`, unless given.
    pub(crate) capabilities: Option<String>,
    /// The oldest Kubernetes that it runs on, in full semver.
    pub(crate) min_kube_version: Option<String>,
    /// The OpenShift versions that list it, such as `v4.14` or `v4.14-v4.18`.
    pub(crate) openshift_versions: Option<String>,
    /// The OpenShift features that it has, such as `disconnected` or `proxy-aware`.
    pub(crate) features: Vec<String>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Listing {
    builder! {
        /// The name that people see.
        some display_name(display_name: impl Into<String>);
        /// The long description, in Markdown.
        some about(about: impl Into<String>);
        /// Who publishes it.
        some provider(provider: impl Into<String>);
        /// A PNG, JPEG, GIF or SVG file.
        some icon(icon: impl Into<PathBuf>);
        /// Adds a maintainer's name and email address.
        entry maintainer(maintainers);
        /// Adds a title and its URL.
        entry link(links);
        /// The URL of the source code.
        some repository(repository: impl Into<String>);
        /// An SPDX identifier.
        some license(license: impl Into<String>);
        /// Adds a word to be found by.
        add keyword(keywords: impl Into<String>);
        /// Adds one of OperatorHub's categories.
        add category(categories: impl Into<String>);
        /// OperatorHub's capability level.
        some capabilities(capabilities: impl Into<String>);
        /// The oldest Kubernetes that it runs on.
        some min_kube_version(min_kube_version: impl Into<String>);
        /// The OpenShift versions that list it.
        some openshift_versions(openshift_versions: impl Into<String>);
        /// Adds an OpenShift feature that it has.
        add feature(features: impl Into<String>);
    }
}

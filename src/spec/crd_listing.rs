//! How OperatorHub and consoles show a CRD.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Kind, Trace, builder};
use crate::object::resources::is_builtin_group;

/// A CRD's entry in the ClusterServiceVersion. What it leaves out is derived from the schema and the operands.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CrdListing {
    /// The kind that this is about, where `file` holds several CRDs.
    pub(crate) kind: Option<String>,
    /// The version that this is about, laid over an entry without one. Every version, unless given.
    pub(crate) version: Option<String>,
    /// The name that people see.
    pub(crate) display_name: Option<String>,
    /// What a resource of this kind is for.
    pub(crate) description: Option<String>,
    /// What the operator creates for a resource.
    pub(crate) resources: Option<Vec<ListedResource>>,
    /// How to show the fields of `spec`, in this order.
    pub(crate) spec_descriptors: Option<Vec<Descriptor>>,
    /// How to show the fields of `status`, in this order.
    pub(crate) status_descriptors: Option<Vec<Descriptor>>,
    /// What a user can do to a resource.
    pub(crate) action_descriptors: Option<Vec<Descriptor>>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// A kind that the operator creates.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["kind", "version"]))]
pub(crate) struct ListedResource {
    /// Such as `Deployment`.
    pub kind: String,
    /// For a custom resource, the name of its CRD.
    pub name: String,
    /// Such as `v1`.
    pub version: String,
}

/// How a console shows one field of a resource.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["path"]))]
pub struct Descriptor {
    /// The field, below `spec` or `status`, such as `storage.size`.
    pub(crate) path: String,
    /// Its label.
    pub(crate) display_name: Option<String>,
    /// Its help text.
    pub(crate) description: Option<String>,
    /// The console's widgets, such as `urn:alm:descriptor:com.tectonic.ui:podCount`.
    #[serde(rename = "x-descriptors")]
    pub(crate) widgets: Vec<String>,
    /// The value, if it is the same in every resource.
    pub(crate) value: Value,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl CrdListing {
    builder! {
        /// The kind that this is about, for a file of several CRDs.
        some kind(kind: impl Into<String>);
        /// Limits this to one version of the CRD.
        some version(version: impl Into<String>);
        /// The name that people see.
        some display_name(display_name: impl Into<String>);
        /// What a resource of this kind is for.
        some description(description: impl Into<String>);
    }

    /// Lists a kind that the operator creates. Only those that are added are listed.
    #[must_use]
    pub fn resource(mut self, kind: Kind) -> Self {
        let name = if is_builtin_group(kind.group()) { String::new() } else { kind.crd_name() };
        let resource = ListedResource { version: kind.version().into(), kind: kind.name, name };
        self.resources.get_or_insert_default().push(resource);
        self
    }

    /// Shows a field of `spec`. Only those that are added are shown.
    #[must_use]
    pub fn spec_descriptor(mut self, descriptor: Descriptor) -> Self {
        let list = self.spec_descriptors.get_or_insert_default();
        self.trace.adopt(&format!("/specDescriptors/{}", list.len()), &descriptor.trace);
        list.push(descriptor);
        self
    }

    /// Shows a field of `status`. Only those that are added are shown.
    #[must_use]
    pub fn status_descriptor(mut self, descriptor: Descriptor) -> Self {
        let list = self.status_descriptors.get_or_insert_default();
        self.trace.adopt(&format!("/statusDescriptors/{}", list.len()), &descriptor.trace);
        list.push(descriptor);
        self
    }

    /// Shows something that a user can do to a resource.
    #[must_use]
    pub fn action_descriptor(mut self, descriptor: Descriptor) -> Self {
        let list = self.action_descriptors.get_or_insert_default();
        self.trace.adopt(&format!("/actionDescriptors/{}", list.len()), &descriptor.trace);
        list.push(descriptor);
        self
    }
}

impl Descriptor {
    /// For a field below `spec` or `status`, such as `storage.size`.
    #[track_caller]
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), trace: Trace::here(), ..Self::default() }
    }

    builder! {
        /// Its label.
        some display_name(display_name: impl Into<String>);
        /// Its help text.
        some description(description: impl Into<String>);
        /// Adds a widget, such as `urn:alm:descriptor:com.tectonic.ui:podCount`.
        add widget(widgets: impl Into<String>);
    }

    /// The value, if it is the same in every resource.
    #[must_use]
    #[track_caller]
    pub fn value(mut self, value: impl Serialize) -> Self {
        self.value = self.trace.json("/value", value);
        self
    }
}

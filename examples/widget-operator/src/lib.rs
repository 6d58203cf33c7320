//! An operator that runs a Deployment for each Widget, and its package.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

mod package;
pub use package::spec;

pub const FINALIZER: &str = "example.com/cleanup";
pub const LEASE: &str = "widget-operator";
/// The label of everything that the operator makes for a Widget.
pub const MADE_BY: (&str, &str) = ("made-by", "widget-operator");
pub const WIDGET_IMAGE: &str = "docker.io/library/busybox:1.37.0-musl";

/// A few pods that hold a message.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced, status = "WidgetStatus")]
#[kube(doc = "A few pods that hold a message.")]
pub struct WidgetSpec {
    /// How many pods.
    #[serde(default)]
    pub replicas: u16,
    /// What they hold.
    #[serde(default)]
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct WidgetStatus {
    /// `Ready` is true once the Widget's objects exist.
    #[serde(default)]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
}

/// The chart's own values.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Switches on a failure that real operators have had, to see dunnage catch it.
    pub fault: Fault,
    /// The image of a Widget's pods.
    pub widget_image: String,
    /// The port that serves metrics over HTTPS.
    #[schemars(range(min = 1))]
    pub metrics_port: u16,
    pub agent: Agent,
}

impl Default for Settings {
    fn default() -> Self {
        Self { fault: Fault::None, widget_image: WIDGET_IMAGE.into(), metrics_port: 8443, agent: Agent::default() }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    /// Runs an agent on each node, which logs how many pods fit there.
    pub enabled: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    #[default]
    None,
    // Makes a Secret with no label and no owner, which a plain uninstall leaves.
    Leftovers,
    // Watches its own namespace, whatever it is told.
    OwnNamespaceOnly,
    // Gives the Deployment no owner reference.
    NoOwner,
    // Gives the Deployment's pods requests and no limits.
    NoLimits,
    // Records a Widget late, so that its deletion can overtake that.
    LateCreate,
}

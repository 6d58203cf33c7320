//! The OLM drivers: v0's Subscriptions and v1's ClusterExtensions, through their real APIs.

pub mod deploy;
mod extension;
pub mod removal;
mod subscription;

pub const V0: &str = "operators.coreos.com";
pub const V1: &str = "olm.operatorframework.io";
const V1_API: &str = "olm.operatorframework.io/v1";
/// On a Subscription: the CRDs that were this package's before it, which their age would hide.
const OWN_CRDS: &str = "dunnage.dev/own-crds";

/// The labels that OLM v1 gives an extension's objects.
fn extension_labels(name: &str) -> crate::data::json::Labels {
    [(format!("{V1}/owner-kind"), "ClusterExtension".into()), (format!("{V1}/owner-name"), name.into())].into()
}

fn selector(labels: &crate::data::json::Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

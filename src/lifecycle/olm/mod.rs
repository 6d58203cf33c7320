//! The OLM drivers: v0's Subscriptions and v1's ClusterExtensions, through their real APIs.

mod catalog_server;
pub mod deploy;
mod extension;
mod install_plans;
pub mod removal;
mod subscription;
mod watch;

use crate::object::json::Labels;
pub use crate::object::olm::GROUP as V0;

pub const V1: &str = "olm.operatorframework.io";
const V1_API: &str = "olm.operatorframework.io/v1";
/// On a Subscription: the CRDs that were this package's before it, which their age would hide.
const OWN_CRDS: &str = "dunnage.dev/own-crds";

/// The labels that OLM v1 gives an extension's objects.
fn extension_labels(name: &str) -> Labels {
    [(format!("{V1}/owner-kind"), "ClusterExtension".into()), (format!("{V1}/owner-name"), name.into())].into()
}

//! The OLM installers: v0's Subscriptions and v1's ClusterExtensions, through their real APIs.

mod deploy;
mod remnants;
mod v0;
mod v1;
mod watch;

pub use self::{v0::OlmV0, v1::OlmV1};

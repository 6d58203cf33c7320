//! What every installer does before and after it changes a release: ask the API server first, apply CRDs, and wait.

pub mod crds;
pub mod dependents;
pub mod diff;
mod findings;
mod intent;
mod objects;
pub mod older_crds;
pub mod others;
mod pods;
pub mod stranding;
mod version_labels;
pub mod wait;

use self::diff::Difference;
pub use self::{
    findings::Findings,
    intent::{Intent, Previous},
};
use crate::cluster::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrdPolicy {
    Auto,
    Adopt,
    Skip,
}

/// The flags of an install or upgrade.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub crds: Option<CrdPolicy>,
    pub create_namespace: bool,
    pub allow_breaking: bool,
    pub allow_overlap: bool,
    pub no_wait: bool,
    pub keep_on_failure: bool,
    pub track: bool,
}

/// What a change would do, and what stands against it.
#[derive(Default)]
pub struct Preview {
    pub findings: Findings,
    pub differences: Vec<Difference>,
    /// The names of the installed values that stay although this run does not give them.
    pub carried_values: Vec<String>,
}

impl Preview {
    /// Dry-runs each object and a pod of each template, and adds how the cluster would differ.
    pub async fn try_out(&mut self, cluster: &Cluster, intent: &Intent<'_>) {
        self.differences.extend(intent.check_objects(cluster, &mut self.findings).await);
        pods::check(intent, cluster, &mut self.findings).await;
    }
}

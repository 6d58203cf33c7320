//! What happens to a release in a cluster. State is read from the cluster each time, so any step can be run again.

pub mod backup;
pub mod change;
mod crds;
pub mod diff;
pub mod helm;
pub mod list;
pub mod marker;
pub mod olm;
mod preflight;
pub mod removal;
pub mod restore;
mod revert;
mod state;
pub mod status;
pub mod wait;
mod watched;

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::watched::Watched;
use crate::cluster::{Cluster, Lock};

/// A cluster, and where to say what is going on.
pub struct Session {
    pub cluster: Cluster,
    pub progress: Box<dyn Fn(&str)>,
}

impl Session {
    pub fn say(&self, what: impl AsRef<str>) {
        (self.progress)(what.as_ref());
    }

    /// Comes before any change, so that a log shows where it went even if nobody was asked.
    fn name_the_cluster(&self) {
        self.say(format!("Using {}", self.cluster.description()));
    }

    async fn lock(&self, release: &ReleaseId) -> Result<Lock<'_>> {
        // A question may have waited long before this.
        self.cluster.access.ensure_unchanged()?;
        self.name_the_cluster();
        Lock::acquire(&self.cluster, &release.namespace, &release.name, &*self.progress).await
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseId {
    pub namespace: String,
    pub name: String,
}

impl ReleaseId {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// How a command names it.
    fn arguments(&self) -> String {
        format!("{} -n {}", self.name, self.namespace)
    }
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

/// What installs a release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// The chart, with Helm.
    #[default]
    Helm,
    /// The bundle, with OLM v0 where the cluster has it, and else with v1.
    Olm,
    /// The bundle, with OLM v1.
    OlmV1,
}

/// `a, b, c and 4 more`.
pub fn some_of(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 3;
    let mut names = names.into_iter();
    let first = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

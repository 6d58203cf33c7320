//! What happens to a release in a cluster. State is read from the cluster each time, so any step can be run again.

pub mod change;
pub mod conformance;
mod crds;
pub mod diff;
pub mod helm;
mod marker;
pub mod olm;
mod preflight;
pub mod removal;
pub mod status;
mod wait;

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cluster::{Cluster, Lock};

/// A cluster, and where to say what is going on.
pub struct Session {
    pub cluster: Cluster,
    pub progress: Box<dyn Fn(&str)>,
}

impl Session {
    fn say(&self, what: impl AsRef<str>) {
        (self.progress)(what.as_ref());
    }

    async fn lock(&self, release: &ReleaseId) -> Result<Lock<'_>> {
        Lock::acquire(&self.cluster, &release.namespace, &release.name, |what| self.say(what)).await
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

/// Where an operator looks for resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Watched {
    /// The package does not say.
    #[default]
    Unknown,
    All,
    Only(Vec<String>),
}

impl Watched {
    /// From a list with commas; an empty one, or `*`, is every namespace.
    fn parse(list: &str) -> Self {
        match list {
            "" | "*" => Self::All,
            "-" => Self::Only(Vec::new()),
            _ => Self::Only(list.split(',').map(str::to_owned).collect()),
        }
    }

    /// Whatever runs at all sees cluster-scoped objects, whose namespace is empty.
    fn covers(&self, namespace: &str) -> bool {
        match self {
            Self::Unknown => false,
            Self::All => true,
            Self::Only(namespaces) => namespaces.iter().any(|watched| watched == namespace || namespace.is_empty()),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        match self {
            Self::Only(namespaces) => namespaces.iter().any(|namespace| other.covers(namespace)),
            _ => self.covers("") && other.covers(""),
        }
    }
}

impl fmt::Display for Watched {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => formatter.write_str("unknown"),
            Self::All => formatter.write_str("every namespace"),
            Self::Only(namespaces) if namespaces.is_empty() => formatter.write_str("nothing"),
            Self::Only(namespaces) => formatter.write_str(&namespaces.join(", ")),
        }
    }
}

/// `a, b, c and 4 more`.
fn some_of(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 3;
    let mut names = names.into_iter();
    let first = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

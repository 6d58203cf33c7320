//! Where an operator looks for resources.

use std::fmt;

use serde::{Deserialize, Serialize};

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
    pub fn parse(list: &str) -> Self {
        match list {
            "" | "*" => Self::All,
            "-" => Self::Only(Vec::new()),
            _ => Self::Only(list.split(',').map(str::to_owned).collect()),
        }
    }

    /// Whatever runs at all sees cluster-scoped objects, whose namespace is empty.
    pub fn covers(&self, namespace: &str) -> bool {
        match self {
            Self::Unknown => false,
            Self::All => true,
            Self::Only(namespaces) => namespaces.iter().any(|watched| watched == namespace || namespace.is_empty()),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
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

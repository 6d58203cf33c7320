//! A release's name, and where its operator looks for resources.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReleaseId {
    pub namespace: String,
    pub name: String,
}

impl ReleaseId {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// How a command names it.
    pub fn arguments(&self) -> String {
        format!("{} -n {}", self.name, self.namespace)
    }
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

    /// Whatever runs at all sees cluster-scoped objects, which have no namespace.
    pub fn covers(&self, namespace: Option<&str>) -> bool {
        match self {
            Self::Unknown => false,
            Self::All => true,
            Self::Only(namespaces) => {
                namespaces.iter().any(|watched| namespace.is_none_or(|namespace| watched == namespace))
            }
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        match self {
            Self::Only(namespaces) => namespaces.iter().any(|namespace| other.covers(Some(namespace))),
            _ => self.covers(None) && other.covers(None),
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

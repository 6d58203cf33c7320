//! Which namespaces an operator is installed for.

use serde::Serialize;

/// OLM's install modes, as it spells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Mode {
    OwnNamespace,
    SingleNamespace,
    MultiNamespace,
    AllNamespaces,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::OwnNamespace, Self::SingleNamespace, Self::MultiNamespace, Self::AllNamespaces];

    pub fn name(self) -> &'static str {
        match self {
            Self::OwnNamespace => "OwnNamespace",
            Self::SingleNamespace => "SingleNamespace",
            Self::MultiNamespace => "MultiNamespace",
            Self::AllNamespaces => "AllNamespaces",
        }
    }

    pub fn list(modes: &[Self]) -> String {
        modes.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    /// The mode of an operator in `own` that watches `watched`; an empty list is every namespace.
    pub fn of(own: &str, watched: &[String]) -> Self {
        match watched {
            [] => Self::AllNamespaces,
            [only] if only == own => Self::OwnNamespace,
            [_] => Self::SingleNamespace,
            _ => Self::MultiNamespace,
        }
    }
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(self.name())
    }
}

//! What an operator can be told to watch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Trace, builder};

/// What the operator can be told to watch. Install modes, RBAC and the watch variable all derive from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// Which namespaces it can be limited to.
    pub(crate) namespaces: Namespaces,
    /// Whether it can watch every namespace, which an empty variable tells it.
    pub(crate) all: bool,
    /// The variable that holds the comma-separated namespaces. `WATCH_NAMESPACE` where there is a choice of modes
    /// and no `arg`.
    pub(crate) env: Option<String>,
    /// A flag such as `--namespaces`, passed as `--namespaces=a,b`.
    pub(crate) arg: Option<String>,
    /// What it can watch under OLM, where that differs, as it must with a conversion webhook.
    pub(crate) olm: Option<BundleWatch>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// What the operator can be told to watch under OLM.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BundleWatch {
    /// Which namespaces it can be limited to.
    pub(crate) namespaces: Namespaces,
    /// Whether it can watch every namespace.
    pub(crate) all: bool,
}

/// Which namespaces an operator can be limited to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Namespaces {
    /// It cannot be limited.
    None,
    /// Its own: OwnNamespace.
    #[default]
    Own,
    /// Any one: adds SingleNamespace.
    Single,
    /// Any several: adds MultiNamespace.
    List,
}

impl Watch {
    /// Only the namespace that it runs in.
    #[track_caller]
    pub fn own() -> Self {
        Self { trace: Trace::here(), ..Self::default() }
    }

    /// Any one namespace.
    #[track_caller]
    pub fn single() -> Self {
        Self { namespaces: Namespaces::Single, ..Self::own() }
    }

    /// Any list of namespaces.
    #[track_caller]
    pub fn list() -> Self {
        Self { namespaces: Namespaces::List, ..Self::own() }
    }

    /// Every namespace, and nothing less.
    #[track_caller]
    pub fn all() -> Self {
        Self { namespaces: Namespaces::None, all: true, ..Self::own() }
    }

    /// It can also watch every namespace.
    #[must_use]
    pub fn or_all(self) -> Self {
        Self { all: true, ..self }
    }

    /// What it can watch under OLM, where that differs, as it must with a conversion webhook. The variable and the
    /// flag are the same for both.
    #[must_use]
    #[track_caller]
    pub fn under_olm(mut self, watch: Self) -> Self {
        self.trace.mark("/olm");
        if watch.env.is_some() || watch.arg.is_some() {
            self.trace.error(
                "/olm",
                "the variable and the flag cannot differ by target",
                "Set them on the outer `Watch`.",
            );
        }
        self.olm = Some(BundleWatch { namespaces: watch.namespaces, all: watch.all });
        self
    }

    builder! {
        /// The variable that holds the comma-separated namespaces.
        some env(env: impl Into<String>);
        /// A flag such as `--namespaces`, passed as `--namespaces=a,b`.
        some arg(arg: impl Into<String>);
    }
}

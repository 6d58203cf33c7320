//! What the user lets go.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cluster::Meta;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Keep,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum CrdDecision {
    Auto,
    Keep,
    Delete,
}

/// What the user decided. A run that resumes a stored plan inherits what it does not decide anew.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "What goes")]
pub struct Choices {
    /// CRDs. auto, the default, removes those that the release owns; delete also those of crds/. One that another
    /// release or a remaining resource needs is always kept
    #[arg(long, value_name = "WHAT")]
    pub crds: Option<CrdDecision>,
    /// Volume claims. They are kept, but where removing the release would take one along, this must be given
    #[arg(long, value_name = "WHAT")]
    pub volumes: Option<Decision>,
    /// Custom resources, whatever the package's onUninstall says
    #[arg(long, value_name = "WHAT")]
    pub resources: Option<Decision>,
    /// Custom resources outside the release's namespace, and what else may be other people's data
    #[arg(long, value_name = "WHAT")]
    pub elsewhere: Option<Decision>,
    /// Resources and operands that are older than the release. They are kept unless this says delete
    #[arg(long, value_name = "WHAT")]
    pub older: Option<Decision>,
    /// Also delete objects with helm.sh/resource-policy: keep
    #[arg(long)]
    pub include_kept: bool,
    /// Set while a failed install is undone: the CRDs that it created. Nothing that was there before may go.
    #[arg(skip)]
    pub undoing: Option<Vec<String>>,
    /// Set while a failed install is undone that did not create its namespace.
    #[arg(skip)]
    pub keep_namespace: bool,
    /// Set while a failed install is undone.
    #[arg(skip)]
    #[serde(skip)]
    pub before: Option<Before>,
}

/// What was in the cluster when an install began.
#[derive(Clone, Debug, PartialEq)]
pub struct Before {
    /// By the server's clock.
    pub began: Timestamp,
    /// Those under the release's names. Timestamps have whole seconds, so age alone cannot tell them.
    pub uids: BTreeSet<String>,
}

impl Before {
    pub fn had(&self, object: &Meta) -> bool {
        object.created < self.began || self.uids.contains(&object.uid)
    }
}

impl Choices {
    pub fn over(self, earlier: &Self) -> Self {
        Self {
            crds: self.crds.or(earlier.crds),
            volumes: self.volumes.or(earlier.volumes),
            resources: self.resources.or(earlier.resources),
            elsewhere: self.elsewhere.or(earlier.elsewhere),
            older: self.older.or(earlier.older),
            include_kept: self.include_kept || earlier.include_kept,
            ..self
        }
    }
}

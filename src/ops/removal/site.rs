//! All that carrying out a plan needs from outside. Tests put a cluster here that fails on cue.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde_json::Value;

use crate::{
    cluster::{Progress, Reply},
    installer::Mandate,
    object::{kinds::ObjectId, meta::Meta, release::ReleaseId},
    ops::backup::Wanted,
    ownership::{Inventory, Plan, Snapshot},
};

pub struct Pace {
    /// The limit for each wait without progress.
    pub timeout: Duration,
    /// How long the cluster must stay free of the release before that is believed.
    pub quiet: Duration,
}

pub trait Site {
    fn pace(&self) -> Pace;

    fn tell(&self, progress: Progress, what: &str);

    async fn look(&mut self, plan: &Plan) -> Result<Snapshot>;

    /// Has the next look list every kind, and take nothing from a watch.
    fn stop_following(&mut self, plan: &Plan);

    /// The objects of the same kind and namespace.
    async fn list(&self, like: &ObjectId) -> Reply<Vec<Meta>>;

    async fn get(&self, id: &ObjectId) -> Reply<Option<Value>>;

    /// A merge patch. That the object is gone is no error.
    async fn patch(&self, id: &ObjectId, patch: &Value) -> Reply<()>;

    /// By its UID. That it is gone is no error.
    async fn delete(&self, object: &Meta, orphan_dependents: bool) -> Reply<()>;

    /// Saves those that are not saved yet, and those of `crds` that define them. Gives the file, if there is one.
    async fn back_up(&mut self, wanted: &Wanted, crds: &[&str]) -> Result<Option<PathBuf>>;

    /// Keeps the plan where a rerun finds it.
    async fn store(&self, plan: &Plan) -> Result<()>;

    async fn forget(&self, release: &ReleaseId) -> Result<()>;

    /// Lets a later `verify` know what the release held.
    fn keep_receipt(&self, plan: &Plan) -> Result<()>;

    async fn check_installer(&self) -> Result<()>;

    /// Says whether there were any. The installer deletes nothing yet.
    async fn run_pre_delete_hooks(&self, inventory: &Inventory, mandate: &Mandate) -> Result<bool>;

    /// For a run that stops while those hooks run.
    async fn leave_unfinished(&self, inventory: &Inventory, mandate: &Mandate) -> Result<()>;

    /// Has the installer drop its records, and touch no more than it may.
    async fn run_installer(&self, inventory: &Inventory, mandate: &Mandate) -> Result<()>;
}

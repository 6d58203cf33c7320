//! What the operations ask of an installer.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::PathBuf,
};

use anyhow::Result;
use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;

use crate::{
    change::{Options, Preview, crds::CrdChange},
    cluster::{Cluster, Session},
    model::Model,
    object::{kinds, kinds::ObjectId, release::ReleaseId},
    ownership::{Conventions, Inventory},
    stored::Via,
};

#[async_trait(?Send)]
pub trait Installer: Sync {
    fn via(&self) -> Via;

    /// All that the planner learns of it.
    fn conventions(&self) -> Conventions;

    /// Whether the cluster can use it.
    fn is_in(&self, cluster: &Cluster) -> bool;

    /// Its releases in a namespace, or in all.
    async fn list(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Summary>>;

    /// The same, but only the release of the name `in_full` needs its package and version, where those are costly.
    async fn outline(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
        _in_full: Option<&str>,
    ) -> Result<Vec<Summary>> {
        self.list(cluster, namespace).await
    }

    /// Whether it has a release of exactly this name.
    async fn has(&self, cluster: &Cluster, release: &ReleaseId) -> Result<bool>;

    /// What the release holds, if anything of it is there.
    async fn inventory(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Option<Inventory>>;

    /// The workloads that should be running now.
    async fn workloads(&self, _cluster: &Cluster, inventory: &Inventory) -> Result<Vec<ObjectId>> {
        let shipped = inventory.shipped.iter().map(|shipped| shipped.id.clone());
        Ok(shipped.filter(|id| kinds::WORKLOADS.contains(&id.kind.as_str())).collect())
    }

    /// Checks an install or an upgrade, and changes nothing.
    async fn prepare<'a>(&self, session: &'a Session, request: Request<'a>) -> Result<Box<dyn Deployment + 'a>>;

    /// Fails if [`remove`](Self::remove) could not run, so that an uninstall stops before any change.
    async fn check_removable(&self) -> Result<()> {
        Ok(())
    }

    /// Runs what the package wants run before [`remove`](Self::remove), and deletes nothing. Says whether any ran.
    async fn run_pre_delete_hooks(&self, _: &Session, _: &Inventory, _: &Mandate) -> Result<bool> {
        Ok(false)
    }

    /// For a run that stops once the hooks have begun, so that the installer's own command could go on.
    async fn leave_unfinished(&self, _: &Cluster, _: &Inventory, _: &Mandate) -> Result<()> {
        Ok(())
    }

    /// Has the installer drop its records, and touch no more than it may. One whose records are ordinary objects
    /// needs nothing here: those are in the plan.
    async fn remove(&self, _: &Session, _: &Inventory, _: &Mandate, _run_hooks: bool) -> Result<()> {
        Ok(())
    }
}

/// An install or upgrade that has been checked.
#[async_trait(?Send)]
pub trait Deployment {
    fn is_upgrade(&self) -> bool;

    /// The package's name and version.
    fn package(&self) -> (&str, &str);

    fn preview(&self) -> &Preview;

    fn crds(&self) -> Vec<&CrdChange>;

    /// What will run pods, with the roles and bindings that come along. It may hold other objects too.
    fn objects(&self) -> Vec<Value>;

    /// Whether the release's namespace is still to be created.
    fn needs_namespace(&self) -> bool;

    /// Checks all again, as when the namespace has been created and admission can be asked.
    async fn check(&mut self) -> Result<()>;

    /// Under the lock: fails if the release is no longer as it was checked. Gives the UIDs that an undo must spare,
    /// however young they are.
    async fn begin(&self) -> Result<BTreeMap<ObjectId, String>>;

    async fn apply(&self) -> Result<()>;

    /// Records a failure. Says whether all that happened to the release since it began was this run's doing.
    async fn mark_failed(&self, _failure: &anyhow::Error) -> Result<bool> {
        Ok(true)
    }

    /// Why a failed upgrade cannot be rolled back, if it cannot.
    fn obstacle_to_rollback(&self) -> Option<&'static str>;

    /// Takes a failed upgrade back. Gives the revision that runs again, if there is one.
    async fn roll_back(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Puts back what a failed install changed and did not create.
    async fn put_back(&self) -> Result<()> {
        Ok(())
    }
}

/// What an installer may do to a release's objects as it removes it.
#[derive(Clone)]
pub struct Mandate {
    /// All that it may delete of its manifest.
    pub allowed: BTreeSet<ObjectId>,
    /// What stays, and so must not be replaced by a hook of that name.
    pub spared: BTreeSet<ObjectId>,
}

pub struct Request<'a> {
    pub release: ReleaseId,
    /// `None` for the one that the release has.
    pub package: Option<Package<'a>>,
    pub values: Values,
    pub options: Options,
    pub catalog: Catalog,
    /// Forget the values of earlier revisions.
    pub reset_values: bool,
}

#[derive(Clone, Copy)]
pub enum Package<'a> {
    Spec(&'a Model),
    Chart(&'a Location),
}

/// Where to fetch a chart from.
#[derive(Clone, Debug, Default)]
pub struct Location {
    /// A folder, an archive, REPOSITORY/NAME, a URL or oci://…
    pub reference: String,
    pub version: Option<String>,
    pub repo: Option<String>,
    pub plain_http: bool,
}

impl Location {
    pub fn at(reference: impl Into<String>) -> Self {
        Self { reference: reference.into(), ..Self::default() }
    }
}

/// Helm's own flags for values.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub files: Vec<PathBuf>,
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    pub set_json: Vec<String>,
}

impl Values {
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments: Vec<_> = self.files.iter().flat_map(|file| ["--values".into(), file.into()]).collect();
        for (flag, settings) in [("set", &self.set), ("set-string", &self.set_string), ("set-json", &self.set_json)] {
            arguments.extend(settings.iter().map(|setting| OsString::from(format!("--{flag}={setting}"))));
        }
        arguments
    }
}

/// Where OLM finds the bundle. With neither an image nor an address, a pod serves the spec's own catalog.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    pub image: Option<String>,
    pub address: Option<String>,
    pub opm_image: Option<String>,
}

impl Catalog {
    /// Whether its image may have changed under the same name.
    pub fn has_moving_tag(&self) -> bool {
        self.image.as_ref().is_some_and(|image| !image.contains('@'))
    }
}

/// A line of `dunnage list`. Its JSON has an empty string for what is not known.
#[derive(Clone, Serialize)]
pub struct Summary {
    pub release: String,
    pub namespace: String,
    pub via: Via,
    pub package: String,
    pub version: String,
    pub revision: Option<u64>,
    pub status: String,
    /// The GitOps controller, such as `Application argocd/widgets`.
    #[serde(rename = "managedBy")]
    pub managed_by: String,
}

impl Summary {
    pub fn new(release: ReleaseId, via: Via, package: Option<&str>, version: Option<&str>, status: &str) -> Self {
        Self {
            release: release.name,
            namespace: release.namespace,
            via,
            package: package.unwrap_or_default().into(),
            version: version.unwrap_or_default().into(),
            revision: None,
            managed_by: String::new(),
            status: status.to_lowercase(),
        }
    }

    pub fn id(&self) -> ReleaseId {
        ReleaseId::new(&self.namespace, &self.release)
    }
}

//! `uninstall` and `verify`: a [`Removal`] in a real cluster.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    backup::{Backup, Wanted},
    lock, managed, plans,
    plans::Found,
    removal::{Pace, Removal, Site, Surveyor},
    unless_interrupted,
};
use crate::{
    cluster::{Progress, Reply, Session, absent_as_none},
    installer::{Installer, Mandate},
    object::{kinds::ObjectId, meta::Meta, release::ReleaseId},
    ownership::{Choices, Inventory, Plan, Report, Snapshot, Stage},
};

/// How a plan is carried out.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub strip_finalizers: bool,
    /// Where to save, if not in the state folder.
    pub backup: Option<PathBuf>,
    pub no_backup: bool,
    pub no_hooks: bool,
    /// Leaves no record of the uninstall on this machine.
    pub no_receipt: bool,
    /// The plan will not be carried out, so nothing is watched or kept for a later look.
    pub only_looks: bool,
}

pub struct Uninstall<'a> {
    session: &'a Session,
    pub removal: Removal<LiveSite<'a>>,
}

impl<'a> Uninstall<'a> {
    /// Looks at the cluster and decides on each object. It changes nothing, and is all that `verify` needs.
    pub async fn plan(session: &'a Session, found: Found, choices: Choices, options: Options) -> Result<Self> {
        let Found { installer, mut plan } = found;
        managed::add_to_plan(&session.cluster, &mut plan, &choices).await?;
        let release = &plan.inventory.release;
        let is_valid = release.name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        ensure!(is_valid, "the plan names no valid release");
        let (mut backup, strips) = (Backup::new(release, options.backup.clone()), options.strip_finalizers);
        (backup.contents.via, backup.contents.package) = (Some(installer.via()), plan.inventory.package.clone());
        if plan.rests_on.is_none() && !plan.entries.is_empty() {
            backup.resume(&session.cluster, &plan.entries.iter().map(|entry| entry.uid.as_str()).collect());
        }
        let earlier = plan.choices.consent();
        let mut surveyor = Surveyor::new(&session.cluster);
        surveyor.start_anew(!options.only_looks);
        let site = LiveSite { session, installer, surveyor, backup, options };
        let removal = Removal::plan(site, plan, choices, strips).await?;
        let given = removal.plan.choices.consent();
        let lapsed: Vec<_> = earlier.into_iter().filter(|flag| !given.contains(flag)).collect();
        if !lapsed.is_empty() {
            session.warn(format!("the unfinished uninstall had {}, which holds only if given again", lapsed.join(" ")));
        }
        Ok(Self { session, removal })
    }

    /// Carries the plan out under the release's lock.
    pub async fn run(mut self) -> Result<Report> {
        self.removal.plan.refuse_open_questions()?;
        let lock = lock(self.session, &self.removal.plan.inventory.release).await?;
        lock.during(Box::pin(async {
            let report = unless_interrupted(Box::pin(async {
                // The question, or the lock, may have taken long.
                self.removal.look().await?;
                self.removal.run().await
            }))
            .await;
            if let Err(error) = self.removal.end_drain().await {
                self.session.warn(format!("other uninstalls will take this release for gone: {error:#}"));
            }
            if let Err(error) = self.removal.end_hooks().await {
                self.session.warn(format!("a plain `helm uninstall` would now delete nothing: {error:#}"));
            }
            report
        }))
        .await
    }

    /// Ends an uninstall that has nothing left to remove.
    pub async fn conclude(self) -> Result<Report> {
        self.removal.plan.refuse_open_questions()?;
        match plans::load(&self.session.cluster, &self.removal.plan.inventory.release).await? {
            Some(_) => self.run().await,
            None => {
                self.removal.keep_receipt();
                Ok(self.removal.report())
            }
        }
    }
}

pub struct LiveSite<'a> {
    session: &'a Session,
    installer: &'static dyn Installer,
    surveyor: Surveyor<'a>,
    backup: Backup,
    options: Options,
}

impl Site for LiveSite<'_> {
    fn pace(&self) -> Pace {
        Pace { timeout: self.session.cluster.access.timeout, quiet: Duration::from_secs(1) }
    }

    fn tell(&self, progress: Progress, what: &str) {
        (self.session.progress)(progress, what);
    }

    async fn look(&mut self, plan: &Plan) -> Result<Snapshot> {
        self.surveyor.look(plan).await
    }

    fn stop_following(&mut self, plan: &Plan) {
        self.surveyor.start_anew(plan.deleted().any(|entry| entry.stage == Stage::Namespace));
    }

    async fn list(&self, like: &ObjectId) -> Reply<Vec<Meta>> {
        match self.session.cluster.kind(like.group(), &like.kind) {
            Some(kind) => self.session.cluster.list_metadata(&kind, like.namespace(), None).await,
            None => Ok(Vec::new()),
        }
    }

    async fn get(&self, id: &ObjectId) -> Reply<Option<Value>> {
        self.session.cluster.get(id).await
    }

    async fn patch(&self, id: &ObjectId, patch: &Value) -> Reply<()> {
        absent_as_none(self.session.cluster.patch(id, patch).await).map(drop)
    }

    async fn delete(&self, object: &Meta, orphan_dependents: bool) -> Reply<()> {
        let (cluster, mut id) = (&self.session.cluster, object.id.clone());
        // The stored version needs no conversion webhook.
        if let Some(kind) = cluster.kind(id.group(), &id.kind) {
            id.api_version = kind.api_version(kind.version()).into();
        }
        cluster.delete(&id, &object.uid, orphan_dependents).await
    }

    async fn back_up(&mut self, wanted: &Wanted, crds: &[&str]) -> Result<Option<PathBuf>> {
        if !self.options.no_backup {
            self.backup.add(self.session, wanted, crds).await?;
        }
        Ok(self.backup.path.clone())
    }

    async fn store(&self, plan: &Plan) -> Result<()> {
        plans::save(&self.session.cluster, plan, self.installer.via()).await
    }

    async fn forget(&self, release: &ReleaseId) -> Result<()> {
        plans::remove(&self.session.cluster, release).await
    }

    fn keep_receipt(&self, plan: &Plan) -> Result<()> {
        if self.options.no_receipt || plan.unrecorded {
            return Ok(());
        }
        plans::save_receipt(&self.session.cluster, plan, self.installer.via())
    }

    async fn check_installer(&self) -> Result<()> {
        self.installer.check_removable().await
    }

    async fn run_pre_delete_hooks(&self, inventory: &Inventory, mandate: &Mandate) -> Result<bool> {
        Ok(!self.options.no_hooks && self.installer.run_pre_delete_hooks(self.session, inventory, mandate).await?)
    }

    async fn leave_unfinished(&self, inventory: &Inventory, mandate: &Mandate) -> Result<()> {
        self.installer.leave_unfinished(&self.session.cluster, inventory, mandate).await
    }

    async fn run_installer(&self, inventory: &Inventory, mandate: &Mandate) -> Result<()> {
        self.installer.remove(self.session, inventory, mandate, !self.options.no_hooks).await
    }
}

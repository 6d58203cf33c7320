//! Removing a release and proving it. Deleting someone else's object is worse than any leak, so an object goes only
//! on strong evidence and by its UID; `docs/removal.md` has the rules.

mod authorship;
mod choices;
mod delete;
mod evidence;
mod footprint;
mod job;
mod judge;
mod learn;
mod mounts;
mod plan;
mod policy;
mod report;
mod steps;
pub mod store;
mod world;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use anyhow::{Result, ensure};

use self::world::{Surveyor, World};
pub use self::{
    choices::{Before, Choices, CrdDecision, Decision},
    footprint::{CrdUse, Footprint, Shipped, Source},
    job::Job,
    plan::{Basis, Entry, Fate, Plan, Stage},
    report::{Outcome, Report, Verdict},
};
use super::{ReleaseId, Session, Via, backup::Backup, helm, olm};

/// How a plan is carried out.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "How it goes")]
pub struct Options {
    /// Remove finalizers that their controller does not. Whatever they were to clean up is then left behind
    #[arg(long)]
    pub strip_finalizers: bool,
    /// Where to save the custom resources [default: a new file in the state folder]
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
    /// Do not save the custom resources
    #[arg(long, conflicts_with = "backup")]
    pub no_backup: bool,
    /// Do not run the chart's own delete hooks
    #[arg(long)]
    pub no_hooks: bool,
    /// Leaves no record of the uninstall on this machine.
    #[arg(skip)]
    pub no_receipt: bool,
}

pub struct Removal<'a> {
    session: &'a Session,
    surveyor: Surveyor<'a>,
    pub plan: Plan,
    pub options: Options,
    world: World,
    backup: Backup,
    /// By UID: why a deletion was refused.
    failures: HashMap<String, String>,
    /// UIDs that did not go within the timeout.
    given_up: HashSet<String>,
    /// UIDs of what goes and owned something that stays.
    guardians: HashSet<String>,
}

/// What is installed under this name, or is half removed.
pub async fn find(session: &Session, release: &ReleaseId, via: Option<Via>) -> Result<Option<Plan>> {
    let stored = store::load(&session.cluster, release).await?;
    let mut footprint = Footprint::new(release);
    let mut is_installed =
        via.is_none_or(|via| via == Via::Helm) && helm::removal::read(session, &mut footprint).await?;
    if !is_installed && via != Some(Via::Helm) {
        footprint = Footprint::new(release);
        is_installed = olm::removal::read(session, &mut footprint).await?;
    }
    // A stored plan is the fuller account, unless the release was installed again since.
    let is_current = |plan: &Plan| {
        footprint.identity.is_empty() || plan.entries.iter().any(|entry| footprint.identity.contains(&entry.uid))
    };
    Ok(match stored.filter(is_current) {
        Some(mut plan) => {
            plan.absorb(footprint);
            Some(plan)
        }
        // Only a CRD chart or a catalog may be left, and those do not say what the release held.
        None => is_installed.then(|| Plan { unrecorded: footprint.package.is_empty(), ..Plan::new(footprint) }),
    })
}

/// The plan for a release that has left no record: from this machine's last uninstall of it, or from its name alone.
pub fn recall(session: &Session, release: &ReleaseId) -> Plan {
    match store::load_receipt(&session.cluster, release) {
        Some(mut plan) => {
            plan.basis = Some("this machine's record of its uninstall".into());
            plan.entries.retain(|entry| entry.fate != Fate::Suspect);
            // The name may have had another life since, so its age decides nothing.
            plan.footprint.earlier_birth = plan.footprint.born.take().or(plan.footprint.earlier_birth);
            plan.history = plan.entries.iter().map(|entry| entry.uid.clone()).collect();
            plan.forget_consent();
            plan
        }
        None => {
            let mut plan = Plan::new(Footprint::new(release));
            plan.unrecorded = true;
            plan
        }
    }
}

impl<'a> Removal<'a> {
    /// Looks at the cluster and judges each object. It changes nothing.
    pub async fn plan(session: &'a Session, mut plan: Plan, choices: Choices, options: Options) -> Result<Self> {
        ensure!(
            plan.footprint.release.name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)),
            "the plan names no valid release"
        );
        let choices = choices.over(&plan.choices);
        if choices != plan.choices {
            // What was kept under other choices is judged anew.
            plan.entries.iter_mut().filter(|entry| entry.fate == Fate::Keep).for_each(|entry| entry.fate = Fate::Ask);
        }
        plan.choices = choices;
        let mut surveyor = Surveyor::new(&session.cluster);
        let mut world = surveyor.look(&plan).await?;
        if learn::learn(&mut plan.footprint, &world) {
            world = surveyor.look(&plan).await?;
            learn::learn(&mut plan.footprint, &world);
        }
        plan.entries.retain(|entry| entry.fate == Fate::Remove || world.object(&entry.uid).is_some());
        plan.history.retain(|uid| world.object(uid).is_none());
        judge::judge(&mut plan, &world, true);
        Ok(Self {
            session,
            surveyor,
            backup: Backup::new(&plan.footprint.release, options.backup.clone()),
            plan,
            options,
            world,
            failures: HashMap::new(),
            given_up: HashSet::new(),
            guardians: HashSet::new(),
        })
    }

    async fn look(&mut self) -> Result<()> {
        self.world = World::default();
        self.world = self.surveyor.look(&self.plan).await?;
        learn::learn(&mut self.plan.footprint, &self.world);
        judge::judge(&mut self.plan, &self.world, false);
        Ok(())
    }

    /// The state of things at the last look.
    pub fn report(&self) -> Report {
        Report::new(&self.plan, &self.world, &self.failures, false)
    }

    /// As [`report`](Self::report), for a look that follows no removal.
    pub fn verify(&self) -> Report {
        let mut report = self.report();
        if !self.pending(|entry, _| entry.basis == Basis::Record).is_empty() {
            report.warnings.push("the release is still installed".into());
        }
        report
    }

    /// Ends an uninstall that has nothing left to remove.
    pub async fn conclude(self) -> Result<Report> {
        match store::load(&self.session.cluster, &self.plan.footprint.release).await? {
            Some(_) => self.run().await,
            None => Ok(self.report()),
        }
    }

    /// What running the plan would do.
    pub fn forecast(&self) -> Report {
        Report::new(&self.plan, &self.world, &self.failures, true)
    }

    /// The entries whose objects exist.
    pub fn present(&self) -> Vec<&Entry> {
        self.plan.entries.iter().filter(|entry| self.world.object(&entry.uid).is_some()).collect()
    }

    /// Whether resources are to go whose finalizers no running operator would handle.
    pub fn would_strand(&self) -> bool {
        !self.operator_runs()
            && !self.pending(|entry, object| entry.basis == Basis::Resource && !object.finalizers.is_empty()).is_empty()
    }
}

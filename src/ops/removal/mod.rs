//! Carries a plan out, and looks at the cluster again after each step. `ownership` decides what is deleted.

mod controllers;
mod copies;
mod delete;
pub mod details;
mod safeguard;
mod site;
mod steps;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;
mod wait;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use anyhow::{Result, ensure};

pub use self::{
    site::{Pace, Site},
    survey::{Surveyor, hide},
};
use crate::{
    cluster::Progress,
    installer::Mandate,
    object::{
        kinds::{ObjectId, some_of},
        listing::Lookup,
        meta::Meta,
    },
    ownership,
    ownership::{Choices, Entry, Plan, Questions, Relation, Report, Snapshot, Stage},
};

pub struct Removal<S> {
    site: S,
    pub plan: Plan,
    snapshot: Snapshot,
    strips_finalizers: bool,
    backup: Option<PathBuf>,
    /// By UID: why a deletion was refused.
    failures: HashMap<String, String>,
    /// UIDs that did not go within the timeout.
    given_up: HashSet<String>,
    /// UIDs of what is deleted and owned something that stays.
    owners_of_kept: HashSet<String>,
    /// How many other releases watched the same resources when the plan was made.
    overlapping: usize,
    /// From when the release is marked as leaving, until its custom resources are gone or that mark is.
    is_draining: bool,
    /// While the pre-delete hooks run: what the installer may do after them.
    after_hooks: Option<Mandate>,
}

/// A slip in `--exclude` would delete what it was to spare. What `--include` names may be gone by now.
fn check_names(site: &impl Site, plan: &Plan, snapshot: &Snapshot, given: &Choices) -> Result<()> {
    let ids = || snapshot.objects().map(|object| &object.id).chain(plan.entries.iter().map(|entry| &entry.id));
    for name in given.include.iter().chain(&given.exclude) {
        let groups: HashSet<_> =
            ids().filter(|id| name.matches(id, plan.inventory.home())).map(ObjectId::group).collect();
        ensure!(groups.len() < 2, "{name} fits objects of several API groups. Write its kind as KIND.GROUP");
        if groups.is_empty() {
            let absence = format!("there is no {name}. Write KIND/NAMESPACE/NAME, with the kind as the plan has it");
            ensure!(!given.exclude.contains(name), absence);
            site.tell(Progress::Warning, &absence);
        }
    }
    Ok(())
}

impl<S: Site> Removal<S> {
    /// Looks at the cluster and decides on each object. It changes nothing.
    pub async fn plan(mut site: S, mut plan: Plan, choices: Choices, strips_finalizers: bool) -> Result<Self> {
        plan.choose(choices.clone());
        let mut snapshot = site.look(&plan).await?;
        if ownership::learn(&mut plan, &snapshot) {
            drop(snapshot);
            snapshot = site.look(&plan).await?;
            ownership::learn(&mut plan, &snapshot);
        }
        let is_gone = |entry: &Entry| matches!(snapshot.look_up(&entry.id, &entry.uid), Lookup::Absent);
        plan.entries.retain(|entry| entry.is_deleted() || !is_gone(entry));
        plan.history.retain(|uid| snapshot.seen(uid).is_none());
        ownership::update(&mut plan, &snapshot, Questions::Ask);
        check_names(&site, &plan, &snapshot, &choices)?;
        Ok(Self {
            overlapping: ownership::count_overlapping(&plan, &snapshot),
            site,
            plan,
            snapshot,
            strips_finalizers,
            backup: None,
            is_draining: false,
            after_hooks: None,
            failures: HashMap::new(),
            given_up: HashSet::new(),
            owners_of_kept: HashSet::new(),
        })
    }

    pub async fn look(&mut self) -> Result<()> {
        // Two at once would double the peak of memory.
        self.snapshot = Snapshot::default();
        self.snapshot = self.site.look(&self.plan).await?;
        if ownership::learn(&mut self.plan, &self.snapshot) {
            self.snapshot = Snapshot::default();
            self.snapshot = self.site.look(&self.plan).await?;
        }
        ownership::update(&mut self.plan, &self.snapshot, Questions::Keep);
        Ok(())
    }

    /// The state of things at the last look.
    pub fn report(&self) -> Report {
        Report { backup: self.backup.clone(), ..Report::new(&self.plan, &self.snapshot, &self.failures, false) }
    }

    /// As [`report`](Self::report), for a look that follows no removal.
    pub fn verify(&self) -> Report {
        let mut report = self.report();
        if self.has_records() {
            report.warnings.push("the release is still installed".into());
        }
        report
    }

    /// What running the plan would do.
    pub fn forecast(&self) -> Report {
        Report::new(&self.plan, &self.snapshot, &self.failures, true)
    }

    /// Lets a later `verify` know what the release held, and what the user said of it.
    pub fn keep_receipt(&self) {
        if let Err(error) = self.site.keep_receipt(&self.plan) {
            let warning = format!("a later `verify` will need --report, since no record can be kept: {error:#}");
            self.site.tell(Progress::Warning, &warning);
        }
    }

    /// The entries whose objects exist.
    pub fn present(&self) -> Vec<&Entry> {
        self.plan.entries.iter().filter(|entry| self.snapshot.seen(&entry.uid).is_some()).collect()
    }

    /// Whether custom resources are to be deleted whose finalizers nothing would handle.
    pub fn would_strand(&self) -> bool {
        let finalized = self.pending(|entry, object| entry.is(Relation::Resource) && !object.finalizers.is_empty());
        !finalized.is_empty() && !self.operator_runs() && !self.strips_finalizers
    }

    /// The live objects that are to be deleted and that `wanted` picks.
    fn pending(&self, wanted: impl Fn(&Entry, &Meta) -> bool) -> Vec<Meta> {
        let live = self.plan.deleted().filter_map(|entry| Some((entry, self.snapshot.seen(&entry.uid)?)));
        live.filter(|(entry, object)| wanted(entry, object)).map(|(_, object)| object.clone()).collect()
    }

    fn has_records(&self) -> bool {
        !self.pending(|entry, _| entry.is(Relation::Record)).is_empty()
    }

    /// Whether a workload of the release had a ready pod at the last look.
    fn operator_runs(&self) -> bool {
        let installed = self.plan.entries.iter().filter(|entry| entry.stage == Stage::Release);
        installed.filter_map(|entry| self.snapshot.workloads.get(&entry.uid)).any(|workload| workload.has_ready_pod)
    }

    /// Such as "Removing a, b and 3 more".
    fn announce(&self, verb: &str, objects: &[Meta]) {
        self.site.tell(Progress::Step, &format!("{verb} {}", some_of(objects.iter().map(|object| &object.id))));
    }
}

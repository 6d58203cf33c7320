//! The steps of an uninstall, in their order. Each looks at the cluster anew, so a rerun picks up wherever the
//! last one ended.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Removal, site::Site};
use crate::{
    installer::Mandate,
    object::{kinds, kinds::key, listing::Lookup, meta::Meta, release::ReleaseId},
    ownership,
    ownership::{Entry, Plan, Questions, Relation, Report, Source, Stage, State, Verdict},
    stored::marker,
};

/// An operator that makes a default resource again and again must not keep the drain going.
const DRAIN_ROUNDS: usize = 3;

impl<S: Site> Removal<S> {
    /// Call it under the release's lock.
    pub async fn run(&mut self) -> Result<Report> {
        self.plan.refuse_open_questions()?;
        // The installer would purge the records that were there before a failed install too.
        let runs_installer = self.has_records() && !self.plan.kept().any(|entry| entry.is(Relation::Record));
        if runs_installer {
            self.site.check_installer().await?;
        }
        let remedy = "Choose a file with --backup, or add --no-backup";
        self.back_up().await.with_context(|| format!("nothing was changed, because the backup failed. {remedy}"))?;
        self.store().await.context("nothing was changed, because the plan cannot be stored in the cluster")?;
        let advice = |plan: &Plan| {
            format!(
                "To go on, run `{}`. To give up, run `dunnage recover {}`",
                plan.command(),
                plan.inventory.release.arguments()
            )
        };
        match self.remove(runs_installer).await {
            Ok(mut report) if report.verdict == Verdict::Leaked => {
                report.warnings.push(format!("the uninstall is unfinished. {}", advice(&self.plan)));
                Ok(report)
            }
            Ok(report) => Ok(report),
            Err(error) => bail!("the uninstall stopped: {error:#}\n{}", advice(&self.plan)),
        }
    }

    async fn remove(&mut self, runs_installer: bool) -> Result<Report> {
        self.pause_controllers().await?;
        self.is_draining = true;
        self.set_state(State::Leaving).await?;
        let drained = self.drain().await;
        if !matches!(drained, Ok(true)) {
            // The operator stays, because only it can finish what holds them.
            self.end_drain().await?;
            drained?;
            self.look().await?;
            let mut report = self.report();
            report.warnings.push("resources are stuck, so the rest was left as it is".into());
            return Ok(report);
        }
        self.is_draining = false;
        self.remove_release(runs_installer).await?;
        self.sweep(Stage::Leftover, Duration::ZERO).await?;
        self.hand_over_crds().await?;
        self.sweep(Stage::Crd, self.site.pace().quiet).await?;
        self.keep_receipt();
        self.remove_last().await?;
        let report = self.report();
        match report.verdict {
            Verdict::Leaked => self.store().await?,
            _ => self.site.forget(&self.plan.inventory.release).await?,
        }
        Ok(report)
    }

    /// For a run that stops in the drain. The operator still runs, so other uninstalls must leave it what it watches.
    pub async fn end_drain(&mut self) -> Result<()> {
        if self.is_draining {
            self.set_state(State::Active).await?;
            self.is_draining = false;
        }
        Ok(())
    }

    /// Two uninstalls at once must not each leave what both watch to the other. Each has marked itself before it looks,
    /// so at least one sees that it is the last.
    async fn take_over_from_leavers(&mut self) -> Result<()> {
        if self.overlapping == 0 {
            return Ok(());
        }
        self.look().await?;
        if ownership::count_overlapping(&self.plan, &self.snapshot) < self.overlapping {
            self.plan.reopen();
            ownership::update(&mut self.plan, &self.snapshot, Questions::Keep);
            self.store().await?;
        }
        Ok(())
    }

    async fn store(&self) -> Result<()> {
        self.despite_dead_webhooks(async || self.site.store(&self.plan).await).await
    }

    /// Tells other releases' uninstalls not to leave a shared namespace to this one.
    async fn set_state(&self, state: State) -> Result<()> {
        let inventory = &self.plan.inventory;
        if !inventory.conventions.annotates && !inventory.conventions.applies {
            return Ok(());
        }
        let patch = marker::state_patch(state);
        for id in marker::ids(inventory) {
            self.despite_dead_webhooks(async || Ok(self.site.patch(&id, &patch).await?)).await?;
        }
        Ok(())
    }

    /// Deletes the custom resources while the operator can still run their finalizers. Says whether they went.
    async fn drain(&mut self) -> Result<bool> {
        self.take_over_from_leavers().await?;
        for _ in 0..DRAIN_ROUNDS {
            let batches = self.drain_batches();
            if batches.is_empty() {
                break;
            }
            for batch in batches.into_values() {
                self.announce("Deleting", &batch);
                if !self.delete_and_wait(&batch).await? {
                    return Ok(false);
                }
            }
            self.look().await?;
        }
        // What could not be listed may still need the operator.
        let is_unknown = |entry: &Entry| matches!(self.snapshot.look_up(&entry.id, &entry.uid), Lookup::Unknown);
        Ok(!self.plan.deleted().any(|entry| entry.is(Relation::Resource) && is_unknown(entry)))
    }

    /// By the order of their CRDs.
    fn drain_batches(&self) -> BTreeMap<i64, Vec<Meta>> {
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for object in self.pending(|entry, _| entry.stage == Stage::Resource) {
            let order = match self.snapshot.crd_of(&self.plan.inventory, object.id.group(), &object.id.kind) {
                Some(crd) => i64::from(crd.order),
                // An operand's finalizer may be the operator's too.
                None if object.finalizers.iter().any(|name| !name.contains("kubernetes.io/")) => i64::MAX,
                None => continue,
            };
            batches.entry(order).or_default().push(object);
        }
        batches
    }

    async fn remove_release(&mut self, runs_installer: bool) -> Result<()> {
        // What was learnt since the plan was made would be lost with the objects that told it.
        self.store().await?;
        self.remove_controllers().await?;
        for kind in self.plan.inventory.conventions.deleted_first {
            let records = self.pending(|entry, _| entry.id.kind == *kind && entry.is(Relation::Installed));
            self.delete_and_wait(&records).await?;
        }
        self.delete(&self.pending(|entry, _| entry.stage == Stage::Webhook)).await?;
        if runs_installer {
            self.run_hooks().await?;
            self.site.run_installer(&self.plan.inventory, &self.mandate()).await?;
        }
        // A pod that still runs could make its operands again.
        let of_kinds = |removal: &Self, kinds: &[&str]| {
            removal.pending(|entry, _| entry.stage == Stage::Release && kinds.contains(&entry.id.kind.as_str()))
        };
        self.delete(&of_kinds(self, &kinds::WORKLOADS)).await?;
        self.look().await?;
        let pods = of_kinds(self, &["Pod", "ReplicaSet"]);
        if !pods.is_empty() {
            self.delete_and_wait(&pods).await?;
            self.look().await?;
        }
        Ok(())
    }

    /// A hook may make a last snapshot, which garbage collection would take with its owner.
    async fn run_hooks(&mut self) -> Result<()> {
        let mandate = self.mandate();
        self.after_hooks = Some(mandate.clone());
        let has_run = self.site.run_pre_delete_hooks(&self.plan.inventory, &mandate).await?;
        self.after_hooks = None;
        if has_run {
            self.look().await?;
            self.safeguard().await?;
        }
        Ok(())
    }

    /// For a run that stops in the pre-delete hooks.
    pub async fn end_hooks(&mut self) -> Result<()> {
        let Some(mandate) = self.after_hooks.take() else { return Ok(()) };
        self.site.leave_unfinished(&self.plan.inventory, &mandate).await
    }

    /// The installer deletes with garbage collection, which an owner of something kept must not set off.
    fn mandate(&self) -> Mandate {
        let shipped = self.plan.inventory.shipped.iter().filter(|shipped| shipped.source == Source::Manifest);
        let manifest: HashSet<_> = shipped.map(|shipped| shipped.id.key()).collect();
        let allowed = self.pending(|entry, _| {
            entry.is(Relation::Installed)
                && entry.stage == Stage::Release
                && manifest.contains(&entry.id.key())
                && !self.owners_of_kept.contains(&entry.uid)
        });
        let spared = self.present().into_iter().filter(|entry| !entry.is_deleted()).map(|entry| entry.id.clone());
        Mandate { allowed: allowed.into_iter().map(|object| object.id).collect(), spared: spared.collect() }
    }

    /// A kept CRD must not go on naming this release: the upgrades of one that stays would not reach it, and the
    /// installer would list a release that is gone.
    async fn hand_over_crds(&self) -> Result<()> {
        let inventory = &self.plan.inventory;
        for kept in self.plan.kept().filter_map(|entry| self.snapshot.seen(&entry.uid)) {
            let label = inventory.listing_label.as_ref().filter(|label| kept.label(label).is_some());
            let metadata = match (self.new_owner_of(kept), label) {
                (Some(ReleaseId { namespace, name }), _) => {
                    json!({"annotations": {key::RELEASE_NAME: name, key::RELEASE_NAMESPACE: namespace}})
                }
                (None, Some(label)) => json!({"labels": {label: null}}),
                (None, None) => continue,
            };
            let patched = self.site.patch(&kept.id, &json!({"metadata": metadata})).await;
            patched.with_context(|| format!("cannot release the {}", kept.id))?;
        }
        Ok(())
    }

    fn new_owner_of(&self, crd: &Meta) -> Option<&ReleaseId> {
        let inventory = &self.plan.inventory;
        // The chart's hook gives a CRD Helm's annotations under any installer.
        let names_it = inventory.is_annotated_on(crd) || (inventory.has_applied(crd) && crd.release().is_some());
        if crd.id.kind != kinds::CRD || !names_it {
            return None;
        }
        let others = self.snapshot.usages.iter().filter(|other| !inventory.is_release(&other.release));
        let others = others.filter(|other| !inventory.ships(&other.source));
        let mut managers =
            others.filter(|other| other.state != State::Done && other.manages.iter().any(|name| crd.id.name == name));
        managers.find(|other| Some(&other.package) == inventory.package.as_ref()).map(|other| &other.release)
    }

    /// Namespaces and then the tracking policy, only if all else has gone: the release's own namespace takes the stored
    /// plan with it, and the policy the proof.
    async fn remove_last(&mut self) -> Result<()> {
        let left = self.pending(|entry, _| entry.stage == Stage::Namespace);
        if left.is_empty() || left.len() < self.pending(|_, _| true).len() {
            return Ok(());
        }
        self.announce("Removing", &left);
        let (namespaces, others): (Vec<_>, Vec<_>) = left.into_iter().partition(|object| object.id.is("", "Namespace"));
        if self.delete_and_wait(&namespaces).await? {
            self.delete_and_wait(&others).await?;
        }
        self.look().await
    }
}

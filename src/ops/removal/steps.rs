//! The steps of an uninstall, in their order. Each looks at the cluster anew, so a rerun picks up wherever the
//! last one ended.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Removal, site::Site};
use crate::{
    cluster::Progress,
    object::{
        kinds,
        kinds::{ObjectId, key},
        listing::Lookup,
        meta::Meta,
        release::ReleaseId,
    },
    ownership::{Entry, Relation, Report, Source, Stage, State, Verdict},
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
        self.set_state(State::Leaving).await?;
        let drained = self.drain().await;
        if !matches!(drained, Ok(true)) {
            // The operator stays, because only it can finish what holds them.
            self.set_state(State::Active).await?;
            drained?;
            self.look().await?;
            let mut report = self.report();
            let stopped = "resources are stuck, so the rest was left as it is. Fix them, and run the uninstall again";
            report.warnings.push(stopped.into());
            return Ok(report);
        }
        self.remove_release(runs_installer).await?;
        self.sweep(Stage::Leftover, Duration::ZERO).await?;
        self.hand_over_crds().await?;
        self.sweep(Stage::Crd, self.site.pace().quiet).await?;
        if let Err(error) = self.site.keep_receipt(&self.plan) {
            let warning = format!("a later `verify` will need --report, since no record can be kept: {error:#}");
            self.site.tell(Progress::Warning, &warning);
        }
        self.remove_namespaces().await?;
        let report = self.report();
        match report.verdict {
            Verdict::Leaked => self.store().await?,
            _ => self.site.forget(&self.plan.inventory.release).await?,
        }
        Ok(report)
    }

    async fn store(&self) -> Result<()> {
        self.despite_dead_webhooks(async || self.site.store(&self.plan).await).await
    }

    /// Tells other releases' uninstalls not to leave a shared namespace to this one.
    async fn set_state(&self, state: State) -> Result<()> {
        let inventory = &self.plan.inventory;
        if !inventory.declared || !inventory.conventions.annotates {
            return Ok(());
        }
        let (id, patch) = (marker::id(&inventory.release), marker::state_patch(state));
        self.despite_dead_webhooks(async || Ok(self.site.patch(&id, &patch).await?)).await
    }

    /// Deletes the custom resources while the operator can still run their finalizers. Says whether they went.
    async fn drain(&mut self) -> Result<bool> {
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
            let order = match self.snapshot.resource_of(&object.id).and_then(|crd| self.plan.inventory.crd(crd)) {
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
        for kind in self.plan.inventory.conventions.deleted_first {
            let records = self.pending(|entry, _| entry.id.kind == *kind && entry.is(Relation::Installed));
            self.delete_and_wait(&records).await?;
        }
        self.delete(&self.pending(|entry, _| entry.stage == Stage::Webhook)).await?;
        if runs_installer {
            self.site.run_installer(&self.plan.inventory, &self.allowed_to_installer()).await?;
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

    /// The installer deletes with garbage collection, which an owner of something kept must not set off.
    fn allowed_to_installer(&self) -> BTreeSet<ObjectId> {
        let shipped = self.plan.inventory.shipped.iter().filter(|shipped| shipped.source == Source::Manifest);
        let manifest: HashSet<_> = shipped.map(|shipped| shipped.id.key()).collect();
        let allowed = self.pending(|entry, _| {
            entry.is(Relation::Installed)
                && entry.stage == Stage::Release
                && manifest.contains(&entry.id.key())
                && !self.owners_of_kept.contains(&entry.uid)
        });
        allowed.into_iter().map(|object| object.id).collect()
    }

    /// Removes all up to a stage, until looks that are `quiet` apart find nothing.
    async fn sweep(&mut self, through: Stage, quiet: Duration) -> Result<()> {
        let pace = self.site.pace();
        let (mut empty_since, mut first_comeback, mut seen) = (None::<Instant>, None::<Instant>, BTreeSet::new());
        loop {
            let batch = self.sweep_batch(through);
            if batch.is_empty() {
                let waited = empty_since.get_or_insert_with(Instant::now).elapsed();
                if waited >= quiet {
                    return Ok(());
                }
                tokio::time::sleep(quiet - waited).await;
            } else {
                let came_back = batch.iter().filter(|object| !seen.insert(object.id.clone())).count() > 0;
                if came_back && first_comeback.get_or_insert_with(Instant::now).elapsed() > pace.timeout {
                    let cause = "something keeps creating it again";
                    self.failures.extend(batch.into_iter().map(|object| (object.uid, cause.to_owned())));
                    return Ok(());
                }
                self.announce("Removing", &batch);
                self.delete_and_wait(&batch).await?;
                empty_since = None;
                if came_back {
                    tokio::time::sleep(pace.quiet / 4).await;
                }
            }
            self.look().await?;
        }
    }

    fn sweep_batch(&self, through: Stage) -> Vec<Meta> {
        let is_open = |uid: &String| !self.failures.contains_key(uid) && !self.given_up.contains(uid);
        let open =
            self.pending(|entry, object| entry.stage <= through && is_open(&entry.uid) && !self.waits_for_crd(object));
        let (mut crds, others): (Vec<_>, Vec<_>) = open.into_iter().partition(|object| object.id.kind == kinds::CRD);
        if !others.is_empty() {
            return others;
        }
        // A CRD takes its resources along, so it is deleted only after a look that shows none.
        crds.retain(|crd| self.snapshot.resources_of(&crd.id.name).next().is_none());
        crds
    }

    /// The installer makes these again for as long as a CRD of the operator exists.
    fn waits_for_crd(&self, object: &Meta) -> bool {
        let is_crd = |uid: &str| self.snapshot.seen(uid).is_some_and(|owner| owner.id.kind == kinds::CRD);
        let comes_last =
            self.plan.inventory.conventions.deleted_after_crds.contains(&(object.id.group(), &object.id.kind));
        object.owners.iter().any(|owner| is_crd(&owner.uid))
            || (comes_last && self.plan.deleted().any(|entry| is_crd(&entry.uid)))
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
        if crd.id.kind != kinds::CRD || !inventory.is_annotated_on(crd) {
            return None;
        }
        let others = self.snapshot.usages.iter().filter(|other| !inventory.is_release(&other.release));
        let mut managers = others.filter(|other| other.state != State::Done && other.manages.contains(&crd.id.name));
        managers.find(|other| Some(&other.package) == inventory.package.as_ref()).map(|other| &other.release)
    }

    /// They go last, and only if all else has: the release's own takes the stored plan with it.
    async fn remove_namespaces(&mut self) -> Result<()> {
        let left = self.pending(|_, _| true);
        if left.is_empty() || left.iter().any(|object| !object.id.is("", "Namespace")) {
            return Ok(());
        }
        self.announce("Removing", &left);
        self.delete_and_wait(&left).await?;
        self.look().await
    }
}

//! The steps of an uninstall, in their order. Each looks at the cluster anew, so a rerun picks up wherever the
//! last one ended.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Basis, Fate, Removal, Report, Source, Stage, Verdict, store};
use crate::{
    cluster::{Meta, absent_as_none},
    lifecycle::{ReleaseId, Via, helm, marker::Marker, some_of},
    object::{kinds, kinds::key},
};

/// How long the cluster must stay free of the release before that is believed.
const QUIET: Duration = Duration::from_secs(1);
/// An operator that makes a default resource again and again must not keep the drain going.
const DRAIN_ROUNDS: usize = 3;

impl Removal<'_> {
    /// Carries the plan out under the release's lock.
    pub async fn run(mut self) -> Result<Report> {
        let (session, release) = (self.session, self.plan.footprint.release.clone());
        let lock = session.lock(&release).await?;
        lock.during(async {
            self.plan.refuse_open_questions()?;
            // The question, or the lock, may have taken long.
            self.look().await?;
            self.run_locked().await
        })
        .await
    }

    pub async fn run_locked(&mut self) -> Result<Report> {
        self.plan.refuse_open_questions()?;
        let (cluster, release) = (&self.session.cluster, self.plan.footprint.release.clone());
        let has_records = !self.pending(|entry, _| entry.basis == Basis::Record).is_empty();
        // Helm would purge the records that were there before a failed install too.
        let keeps_records = self.plan.with(Fate::Keep).any(|entry| entry.basis == Basis::Record);
        // Found before any change, so that its absence leaves the release whole.
        let helm = if has_records && !keeps_records { Some(helm::Helm::find().await?) } else { None };
        self.back_up().await.context(
            "nothing was changed, because the backup failed. Choose a file with --backup, or add --no-backup",
        )?;
        self.save().await.context("nothing was changed, because the plan cannot be stored in the cluster")?;
        self.set_state("leaving").await?;
        let drained = self.drain().await;
        if !matches!(drained, Ok(true)) {
            // The operator stays, because only it can finish what holds them.
            self.set_state("active").await?;
            drained?;
            self.look().await?;
            let mut report = self.report();
            let stopped = "resources are stuck, so the rest was left as it is. Mend them, and run the uninstall again";
            report.warnings.push(stopped.into());
            return Ok(Report { backup: self.backup.path.clone(), ..report });
        }
        self.remove_release(helm.as_ref()).await?;
        self.sweep(Stage::Leftover, Duration::ZERO).await?;
        self.hand_over_crds().await?;
        self.sweep(Stage::Crd, QUIET).await?;
        if !self.options.no_receipt
            && !self.plan.unrecorded
            && let Err(error) = store::save_receipt(cluster, &self.plan)
        {
            self.session.say(format!("A later `verify` will need --report, since no record can be kept: {error:#}"));
        }
        if self.pending(|entry, _| entry.stage < Stage::Namespace).is_empty() {
            // The release's own namespace takes the stored plan with it.
            let namespaces = self.pending(|_, _| true);
            if !namespaces.is_empty() {
                self.session.say(format!("Removing {}", some_of(namespaces.iter().map(|namespace| &namespace.id))));
                self.delete(&namespaces).await?;
                self.await_gone(&namespaces).await?;
                self.look().await?;
            }
        }
        let report = Report { backup: self.backup.path.clone(), ..self.report() };
        if report.verdict == Verdict::Leaked {
            self.save().await?;
        } else {
            store::remove(cluster, &release).await?;
        }
        Ok(report)
    }

    /// Saves what is to go and that neither an install nor an owner would make again.
    pub(super) async fn back_up(&mut self) -> Result<()> {
        if self.options.no_backup {
            return Ok(());
        }
        let crds: Vec<_> = self.plan.footprint.crds.iter().map(|crd| crd.name.as_str()).collect();
        let objects = self.pending(|entry, object| {
            let is_elsewhere = object.id.namespace != self.plan.footprint.release.namespace;
            crds.contains(&self.world.resource_of(&object.id))
                || (entry.basis == Basis::Operand && object.owners.is_empty() && is_elsewhere)
        });
        self.backup.add(self.session, &objects, &crds).await
    }

    async fn save(&self) -> Result<()> {
        self.despite_dead_webhooks(async || store::save(&self.session.cluster, &self.plan).await).await
    }

    /// Tells other releases' uninstalls not to leave a shared namespace to this one.
    async fn set_state(&self, state: &str) -> Result<()> {
        if self.plan.footprint.declared && self.plan.footprint.via == Via::Helm {
            let (marker, patch) =
                (Marker::id(&self.plan.footprint.release), json!({"metadata": {"annotations": {key::STATE: state}}}));
            self.despite_dead_webhooks(async || Ok(absent_as_none(self.session.cluster.patch(&marker, &patch).await)?))
                .await?;
        }
        Ok(())
    }

    /// Deletes the custom resources while the operator can still run their finalizers. Says whether they went.
    async fn drain(&mut self) -> Result<bool> {
        for _ in 0..DRAIN_ROUNDS {
            let order_of = |object: &Meta| {
                self.plan
                    .footprint
                    .crds
                    .iter()
                    .find(|crd| crd.name == self.world.resource_of(&object.id))
                    .map(|crd| crd.order)
            };
            let mut batches = std::collections::BTreeMap::<_, Vec<_>>::new();
            for object in self.pending(|entry, _| entry.stage == Stage::Resource) {
                match order_of(&object) {
                    Some(order) => batches.entry(i64::from(order)).or_default().push(object),
                    // An operand's finalizer may be the operator's too.
                    None if object.finalizers.iter().any(|name| !name.contains("kubernetes.io/")) => {
                        batches.entry(i64::MAX).or_default().push(object)
                    }
                    None => {}
                }
            }
            if batches.is_empty() {
                break;
            }
            for batch in batches.into_values() {
                self.session.say(format!("Deleting {}", some_of(batch.iter().map(|object| &object.id))));
                self.delete(&batch).await?;
                if !self.await_gone(&batch).await? {
                    return Ok(false);
                }
            }
            self.look().await?;
        }
        Ok(true)
    }

    async fn remove_release(&mut self, helm: Option<&helm::Helm>) -> Result<()> {
        // What was learnt since the plan was made would be lost with the objects that told it.
        self.save().await?;
        let footprint = self.plan.footprint.clone();
        if footprint.via != Via::Helm {
            // OLM would put back whatever goes before these, and its webhooks go with them.
            for kind in ["Subscription", crate::object::olm::CSV, "ClusterExtension"] {
                let installers = self.pending(|entry, _| entry.id.kind == kind && entry.basis == Basis::Installed);
                self.delete(&installers).await?;
                self.await_gone(&installers).await?;
            }
        }
        let gates = self.pending(|entry, _| entry.stage == Stage::Gate);
        self.delete(&gates).await?;
        if let Some(helm) = helm {
            let is_for_helm = |entry: &&super::Entry| {
                entry.basis == Basis::Installed && entry.stage == Stage::Release && !self.guardians.contains(&entry.uid)
            };
            let is_named = |entry: &&super::Entry| {
                footprint
                    .shipped
                    .iter()
                    .any(|shipped| shipped.source == Source::Manifest && shipped.id.key() == entry.id.key())
            };
            let allowed: BTreeSet<_> = self
                .plan
                .with(Fate::Remove)
                .filter(is_for_helm)
                .filter(is_named)
                .filter(|entry| self.world.object(&entry.uid).is_some())
                .map(|entry| entry.id.clone())
                .collect();
            for name in [&footprint.release.name].into_iter().chain(&footprint.companions) {
                let release = ReleaseId::new(&footprint.release.namespace, name);
                helm::removal::uninstall(self.session, helm, &release, &allowed, !self.options.no_hooks).await?;
            }
        }
        // A pod that still runs could make its operands again.
        let rest = self.pending(|entry, object| {
            entry.stage == Stage::Release && kinds::WORKLOADS.contains(&object.id.kind.as_str())
        });
        self.delete(&rest).await?;
        self.look().await?;
        let pods = self.pending(|entry, _| {
            entry.stage == Stage::Release && ["Pod", "ReplicaSet"].contains(&entry.id.kind.as_str())
        });
        if !pods.is_empty() {
            self.delete(&pods).await?;
            self.await_gone(&pods).await?;
            self.look().await?;
        }
        Ok(())
    }

    /// Removes all up to a stage, until looks that are `quiet` apart find nothing.
    async fn sweep(&mut self, through: Stage, quiet: Duration) -> Result<()> {
        let timeout = self.session.cluster.access.timeout;
        let (mut empty_since, mut first_comeback, mut seen) = (None::<Instant>, None::<Instant>, BTreeSet::new());
        loop {
            let is_open =
                |object: &Meta| !self.failures.contains_key(&object.uid) && !self.given_up.contains(&object.uid);
            let mut batch = self.pending(|entry, object| entry.stage <= through && is_open(object));
            // A CRD takes its resources along, so it goes only after a look that shows none.
            let others_left = batch.iter().any(|object| object.id.kind != kinds::CRD && !self.waits_for_crd(object));
            batch.retain(|object| {
                if object.id.kind == kinds::CRD {
                    !others_left && !self.has_resources(object)
                } else {
                    !self.waits_for_crd(object)
                }
            });
            if batch.is_empty() {
                let waited = empty_since.get_or_insert_with(Instant::now).elapsed();
                if waited >= quiet {
                    return Ok(());
                }
                tokio::time::sleep(quiet - waited).await;
            } else {
                let came_back = batch.iter().filter(|object| !seen.insert(object.id.clone())).count() > 0;
                if came_back && first_comeback.get_or_insert_with(Instant::now).elapsed() > timeout {
                    self.failures.extend(
                        batch.iter().map(|object| (object.uid.clone(), "something keeps creating it again".to_owned())),
                    );
                    return Ok(());
                }
                self.session.say(format!("Removing {}", some_of(batch.iter().map(|object| &object.id))));
                self.delete(&batch).await?;
                self.await_gone(&batch).await?;
                empty_since = None;
                if came_back {
                    tokio::time::sleep(QUIET / 4).await;
                }
            }
            self.look().await?;
        }
    }

    fn has_resources(&self, crd: &Meta) -> bool {
        self.world.snapshot.objects.iter().any(|object| self.world.resource_of(&object.id) == crd.id.name)
    }

    /// OLM makes these again for as long as a CRD of the operator exists.
    fn waits_for_crd(&self, object: &Meta) -> bool {
        let is_crd = |uid: &str| self.world.object(uid).is_some_and(|owner| owner.id.kind == kinds::CRD);
        let crd_goes = || self.plan.with(Fate::Remove).any(|entry| entry.stage == Stage::Crd && is_crd(&entry.uid));
        object.owners.iter().any(|owner| is_crd(&owner.uid))
            || (object.id.is(crate::object::olm::GROUP, "Operator") && crd_goes())
    }

    /// A kept CRD must not go on naming this release: the upgrades of one that stays would not reach it, and OLM
    /// would list an operator that is gone.
    async fn hand_over_crds(&self) -> Result<()> {
        let footprint = &self.plan.footprint;
        for crd in self.plan.with(Fate::Keep).filter_map(|entry| self.world.object(&entry.uid)) {
            let heir = self.world.markers.iter().find(|marker| {
                marker.state != "done" && marker.package == footprint.package && marker.manages.contains(&crd.id.name)
            });
            let is_ours =
                crd.id.kind == kinds::CRD && crd.release().is_some_and(|release| footprint.is_release(release));
            let label = footprint.operator_label.as_ref().filter(|label| crd.labels().any(|(key, _)| key == *label));
            let metadata = match (heir.filter(|_| is_ours), label) {
                (Some(heir), _) => {
                    json!({
                        "annotations": {
                            key::RELEASE_NAME: heir.release.name,
                            key::RELEASE_NAMESPACE: heir.release.namespace,
                        },
                    })
                }
                (None, Some(label)) => json!({"labels": {label: null}}),
                (None, None) => continue,
            };
            absent_as_none(self.session.cluster.patch(&crd.id, &json!({"metadata": metadata})).await)
                .with_context(|| format!("cannot release the {}", crd.id))?;
        }
        Ok(())
    }
}

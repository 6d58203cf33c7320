//! The changes that a removal makes, each to one object by UID, and the wait for them to take effect.

use std::{
    cell::Cell,
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::FutureExt;
use serde_json::{Value, json};

use super::{
    Removal,
    site::{Pace, Site},
};
use crate::{
    cluster::{ApiError, Progress, ProgressDeadline, concurrently},
    object::{
        json::Json,
        kinds::some_of,
        meta::{Meta, Owner},
    },
    ops::backup::Wanted,
    ownership,
    ownership::{Reference, Relation, Rule, Stage, why_stuck},
};

/// The API server takes a moment to forget a webhook.
const TRIES_AFTER_DEAD_WEBHOOK: usize = 20;

/// Kubernetes's own, which guard data and dependents, and are never stripped.
fn is_protective(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or(finalizer);
    ["orphan", "foregroundDeletion"].contains(&finalizer)
        || domain.ends_with("kubernetes.io")
        || domain.ends_with("apiextensions.k8s.io")
}

impl<S: Site> Removal<S> {
    /// Says whether all have gone.
    pub(super) async fn delete_and_wait(&mut self, objects: &[Meta]) -> Result<bool> {
        self.delete(objects).await?;
        self.await_gone(objects).await
    }

    async fn safeguard(&mut self) -> Result<()> {
        self.back_up().await.context("the uninstall stopped, because what appeared meanwhile cannot be saved")?;
        self.owners_of_kept.extend(self.protect_kept().await?);
        Ok(())
    }

    /// Asks for each deletion. A refusal is noted for the report, and the rest goes on.
    pub(super) async fn delete(&mut self, objects: &[Meta]) -> Result<()> {
        self.safeguard().await?;
        // Deleting a volume's object before its provisioner does could leave the storage behind.
        let reclaimed = self.plan.deleted().filter(|entry| entry.evidence.rule == Rule::BoundVolume);
        let reclaimed: HashSet<_> = reclaimed.map(|entry| entry.uid.clone()).collect();
        let fresh: Vec<_> = objects.iter().filter(|it| !it.deleting && !reclaimed.contains(&it.uid)).collect();
        let delete = async |object: &&Meta| {
            // An operator could have put a reference back, so an owner of something kept orphans its dependents.
            let orphan = self.owners_of_kept.contains(&object.uid);
            self.despite_dead_webhooks(async || Ok(self.site.delete(object, orphan).await?)).await
        };
        let done = Cell::new(0);
        let count = |_: &_| {
            self.site.tell(Progress::Counted { done: done.replace(done.get() + 1) + 1, total: fresh.len() }, "Deleting")
        };
        let replies = concurrently(fresh.iter().map(|object| delete(object).inspect(count))).await;
        for (object, reply) in fresh.into_iter().zip(replies) {
            match reply {
                Ok(()) => self.failures.remove(&object.uid),
                Err(error) => self.failures.insert(object.uid.clone(), format!("it cannot be deleted: {error:#}")),
            };
        }
        Ok(())
    }

    /// Saves what is to be deleted, but for what would be made again from the rest.
    pub(super) async fn back_up(&mut self) -> Result<()> {
        let crds: Vec<_> = self.plan.inventory.crds.iter().map(|crd| crd.name.as_str()).collect();
        let saved = |of_release: bool| {
            self.pending(|entry, object| {
                let is_installed =
                    matches!(entry.evidence.relation, Relation::Record | Relation::Installed | Relation::Named)
                        && entry.stage != Stage::Resource;
                is_installed == of_release && ownership::is_saved(&self.plan, entry, object)
            })
        };
        let wanted = Wanted { installed: saved(true), others: saved(false) };
        self.backup = self.site.back_up(&wanted, &crds).await?;
        Ok(())
    }

    /// Makes a request; if one of the release's own webhooks is dead and rejects it, removes that webhook first.
    pub(super) async fn despite_dead_webhooks<T>(&self, request: impl AsyncFn() -> Result<T>) -> Result<T> {
        for _ in 0..TRIES_AFTER_DEAD_WEBHOOK {
            let error = match request().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let Some(dead) = error.downcast_ref().and_then(ApiError::dead_webhook) else { return Err(error) };
            let holders = self.pending(|entry, _| match self.snapshot.references.get(&entry.uid) {
                Some(Reference::Webhooks(webhooks)) => webhooks.iter().any(|(name, _)| name == dead),
                _ => false,
            });
            if holders.is_empty() {
                return Err(error);
            }
            for holder in &holders {
                self.site.tell(Progress::Step, &format!("Removing the {}, which does not answer", holder.id));
                self.site.delete(holder, false).await?;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        request().await
    }

    pub(super) async fn patch(&self, object: &Meta, mut patch: Value) -> Result<()> {
        patch["metadata"]["uid"] = json!(object.uid);
        self.despite_dead_webhooks(async || Ok(self.site.patch(&object.id, &patch).await?)).await
    }

    /// Cuts what stays loose from owners that are deleted, or garbage collection would take it. Gives their UIDs.
    async fn protect_kept(&self) -> Result<HashSet<String>> {
        let deleted: HashSet<_> = self.plan.deleted().map(|entry| entry.uid.as_str()).collect();
        let staying = self.plan.entries.iter().filter(|entry| !entry.is_deleted());
        let mut owners = HashSet::new();
        for object in staying.filter_map(|entry| self.snapshot.seen(&entry.uid)) {
            let going: Vec<_> = object.owners.iter().filter(|owner| deleted.contains(owner.uid.as_str())).collect();
            if !going.is_empty() {
                let detached = self.detach(object, &going).await;
                detached.with_context(|| {
                    format!("cannot detach the {} from its owner, so the owner was not deleted", object.id)
                })?;
                owners.extend(going.iter().map(|owner| owner.uid.clone()));
            }
        }
        Ok(owners)
    }

    async fn detach(&self, object: &Meta, owners: &[&Owner]) -> Result<()> {
        // A StatefulSet's controller would put the reference back, to itself or to its pod.
        let sets = self.pending(|_, set| {
            set.id.is("apps", "StatefulSet")
                && set.id.namespace == object.id.namespace
                && owners.iter().any(|owner| owner.uid == set.uid || owner.kind == "Pod")
        });
        for set in &sets {
            let retention = json!({"whenDeleted": "Retain", "whenScaled": "Retain"});
            self.patch(set, json!({"spec": {"persistentVolumeClaimRetentionPolicy": retention}})).await?;
        }
        let Some(live) = self.site.get(&object.id).await? else { return Ok(()) };
        let mut references = live["metadata"]["ownerReferences"].list().to_vec();
        references.retain(|reference| !owners.iter().any(|owner| reference["uid"] == owner.uid));
        self.patch(object, json!({"metadata": {"ownerReferences": references}})).await
    }

    /// Which of these very objects are not known to be gone, and why any could not be looked up.
    async fn still_there(&self, objects: &[Meta]) -> (Vec<Meta>, Option<ApiError>) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            groups.entry((object.id.group(), &object.id.kind, object.id.namespace())).or_default().push(object);
        }
        let look_up = async |group: &Vec<&Meta>| {
            let id = &group[0].id;
            // Only a list tries each version, as a custom resource needs while its conversion webhook is dead.
            let is_custom = self.snapshot.resource_of(id).is_some_and(|crd| self.plan.inventory.crd(crd).is_some());
            if group.len() > 1 || is_custom {
                return self.site.list(id).await;
            }
            Ok(self.site.get(id).await?.iter().map(Meta::of).collect())
        };
        let (mut left, mut failure) = (Vec::new(), None);
        for (group, reply) in groups.values().zip(concurrently(groups.values().map(&look_up)).await) {
            let uids: HashSet<_> = group.iter().map(|object| &object.uid).collect();
            match reply {
                Ok(live) => left.extend(live.into_iter().filter(|object| uids.contains(&object.uid))),
                Err(error) => {
                    left.extend(group.iter().copied().cloned());
                    failure = Some(error);
                }
            }
        }
        (left, failure)
    }

    /// Waits for as long as there is progress. Says whether all have gone.
    pub(super) async fn await_gone(&mut self, objects: &[Meta]) -> Result<bool> {
        let Pace { timeout, quiet } = self.site.pace();
        let mut left: Vec<_> = objects.iter().filter(|it| !self.failures.contains_key(&it.uid)).cloned().collect();
        let none_refused = left.len() == objects.len();
        let (mut deadline, mut may_strip) = (ProgressDeadline::new(timeout), self.strips_finalizers);
        let mut next_look = Instant::now() + quiet;
        loop {
            let failure;
            (left, failure) = self.still_there(&left).await;
            let progress = Progress::Counted { done: objects.len() - left.len(), total: objects.len() };
            self.site.tell(progress, &waiting_message(&left, failure.as_ref()));
            if left.is_empty() {
                return Ok(none_refused);
            }
            let is_stalled = deadline.stalled_for() >= quiet;
            let is_hopeless = is_stalled && !self.operator_runs();
            let is_in_time = deadline.wait(left.len()).await;
            if may_strip && failure.is_none() && (is_hopeless || !is_in_time) {
                self.strip_finalizers(&left).await;
                may_strip = is_in_time && left.iter().any(|object| !object.deleting);
                deadline = ProgressDeadline::new(timeout);
            } else if !is_in_time {
                self.given_up.extend(left.into_iter().map(|object| object.uid));
                return Ok(false);
            }
            // A finalizer may make a last snapshot, which garbage collection would take once its owner is gone.
            if self.is_draining && Instant::now() >= next_look {
                let began = Instant::now();
                self.look().await?;
                self.safeguard().await?;
                next_look = Instant::now() + (began.elapsed() * 2).max(quiet);
            }
        }
    }

    async fn strip_finalizers(&mut self, objects: &[Meta]) {
        let is_held = |object: &&Meta| object.deleting && !object.finalizers.iter().all(|name| is_protective(name));
        let held: Vec<_> = objects.iter().filter(is_held).cloned().collect();
        if !held.is_empty() {
            self.announce("Stripping the finalizers of", &held);
        }
        let strip = async |object: &Meta| {
            let protective: Vec<_> = object.finalizers.iter().filter(|name| is_protective(name)).collect();
            self.patch(object, json!({"metadata": {"finalizers": protective}})).await
        };
        let replies = concurrently(held.iter().map(&strip)).await;
        for (object, reply) in held.into_iter().zip(replies) {
            if let Err(error) = reply {
                self.failures.insert(object.uid, format!("its finalizers cannot be stripped: {error:#}"));
            }
        }
    }
}

fn waiting_message(left: &[Meta], failure: Option<&ApiError>) -> String {
    let first = left.iter().find(|object| !object.finalizers.is_empty()).or(left.first());
    let cause = match (failure, first.filter(|first| first.deleting)) {
        (Some(error), _) => format!("; cannot tell whether it has: {error}"),
        (None, Some(first)) => format!("; {}", why_stuck(first)),
        (None, None) => String::new(),
    };
    format!("Waiting for {} to go{cause}", some_of(left.iter().map(|object| &object.id)))
}

//! The changes that a removal makes, each to one object by UID.

use std::{cell::Cell, collections::HashSet, time::Duration};

use anyhow::Result;
use futures::FutureExt;
use serde_json::{Value, json};

use super::{Removal, site::Site};
use crate::{
    cluster::{ApiError, Progress, concurrently},
    object::meta::Meta,
    ownership::{Reference, Rule},
};

/// The API server takes a moment to forget a webhook.
const TRIES_AFTER_DEAD_WEBHOOK: usize = 20;

impl<S: Site> Removal<S> {
    /// Says whether all have gone.
    pub(super) async fn delete_and_wait(&mut self, objects: &[Meta]) -> Result<bool> {
        self.delete(objects).await?;
        self.await_gone(objects).await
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
}

//! The changes that a removal makes, each to one object by UID, and the wait for them to take effect.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Entry, Fate, Removal, Stage, report::why_stuck};
use crate::{
    cluster::{ApiError, Meta, Patience, Reply, absent_as_none, concurrently},
    lifecycle::some_of,
    object::json::Json,
};

/// Kubernetes's own, which guard data and dependents, and are never stripped.
fn is_protective(finalizer: &str) -> bool {
    ["orphan", "foregroundDeletion"].contains(&finalizer)
        || finalizer
            .split('/')
            .next()
            .is_some_and(|domain| domain.ends_with("kubernetes.io") || domain.ends_with("apiextensions.k8s.io"))
}

impl Removal<'_> {
    /// Makes a request; if one of the release's own webhooks is dead and rejects it, removes that webhook first.
    pub(super) async fn despite_dead_webhooks<T>(&self, request: impl AsyncFn() -> Result<T>) -> Result<T> {
        let mut tries = 0;
        loop {
            let error = match request().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let name = error.downcast_ref::<crate::cluster::ApiError>().and_then(|error| error.dead_webhook());
            let holds_it = |entry: &&Entry| {
                self.world
                    .details
                    .get(&entry.uid)
                    .is_some_and(|gate| gate["webhooks"].list().iter().any(|webhook| webhook["name"].as_str() == name))
            };
            let gates: Vec<_> =
                self.plan.with(Fate::Remove).filter(|entry| entry.stage == Stage::Gate).filter(holds_it).collect();
            tries += 1;
            // The API server takes a moment to forget a webhook.
            if gates.is_empty() || tries > 20 {
                return Err(error);
            }
            for gate in gates {
                self.session.say(format!("Removing the {}, which does not answer", gate.id));
                self.session.cluster.delete(&gate.id, &gate.uid, false).await?;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn patch(&self, object: &Meta, mut patch: Value) -> Result<()> {
        patch["metadata"]["uid"] = json!(object.uid);
        self.despite_dead_webhooks(async || {
            Ok(absent_as_none(self.session.cluster.patch(&object.id, &patch).await).map(drop)?)
        })
        .await
    }

    /// Cuts what stays loose from owners that go, or garbage collection would take it. Gives those owners' UIDs.
    pub(super) async fn protect_kept(&self) -> Result<HashSet<String>> {
        let going: HashSet<_> = self.plan.with(Fate::Remove).map(|entry| entry.uid.as_str()).collect();
        let kept = self
            .plan
            .entries
            .iter()
            .filter(|entry| entry.fate != Fate::Remove)
            .filter_map(|entry| self.world.object(&entry.uid));
        let mut owners = HashSet::new();
        for object in kept.filter(|object| object.owners.iter().any(|owner| going.contains(owner.uid.as_str()))) {
            for owner in object.owners.iter().filter(|owner| going.contains(owner.uid.as_str())) {
                owners.insert(owner.uid.clone());
                // Its controller would put the reference back.
                let sets = self
                    .plan
                    .with(Fate::Remove)
                    .filter(|set| set.id.is("apps", "StatefulSet") && set.id.namespace == object.id.namespace);
                for set in sets
                    .filter(|set| set.uid == owner.uid || owner.kind == "Pod")
                    .filter_map(|set| self.world.object(&set.uid))
                {
                    self.patch(set, json!({
                        "spec": {
                            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
                        },
                    })).await?;
                }
            }
            let detach = async {
                let live = self.session.cluster.get(&object.id).await?.unwrap_or_default();
                let others: Value = live["metadata"]["ownerReferences"]
                    .list()
                    .iter()
                    .filter(|owner| !going.contains(owner["uid"].text()))
                    .cloned()
                    .collect();
                self.patch(object, json!({"metadata": {"ownerReferences": others}})).await
            };
            detach.await.with_context(|| {
                format!("cannot detach the {} from its owner, so the owner was not deleted", object.id)
            })?;
        }
        Ok(owners)
    }

    /// The live objects that are to go and that `wanted` picks.
    pub(super) fn pending(&self, wanted: impl Fn(&Entry, &Meta) -> bool) -> Vec<Meta> {
        let live = self.plan.with(Fate::Remove).filter_map(|entry| Some((entry, self.world.object(&entry.uid)?)));
        live.filter(|(entry, object)| wanted(entry, object)).map(|(_, object)| object.clone()).collect()
    }

    /// Asks for each deletion. A refusal is noted for the report, and the rest goes on.
    pub(super) async fn delete(&mut self, objects: &[Meta]) -> Result<()> {
        self.back_up().await.context("the uninstall stopped, because what appeared meanwhile cannot be saved")?;
        self.guardians.extend(self.protect_kept().await?);
        let fresh: Vec<_> = objects.iter().filter(|object| !object.deleting).collect();
        let delete = async |object: &&Meta| {
            // An operator could have put a reference back, so an owner of something kept orphans its dependents.
            let orphan = self.guardians.contains(&object.uid);
            let id = self.stored_version_of(object);
            self.despite_dead_webhooks(async || Ok(self.session.cluster.delete(&id, &object.uid, orphan).await?)).await
        };
        let replies = concurrently(fresh.iter().map(&delete)).await;
        for (object, reply) in fresh.into_iter().zip(replies) {
            match reply {
                Ok(()) => drop(self.failures.remove(&object.uid)),
                Err(error) => {
                    drop(self.failures.insert(object.uid.clone(), format!("it cannot be deleted: {error:#}")))
                }
            }
        }
        Ok(())
    }

    fn stored_version_of(&self, object: &Meta) -> crate::object::kinds::ObjectId {
        let mut id = object.id.clone();
        if let Some(kind) = self.session.cluster.kind(id.group(), &id.kind) {
            id.api_version = kind.api_version(kind.version());
        }
        id
    }

    /// Which of these very objects are not known to be gone, and why any could not be looked up.
    async fn still_there(&self, objects: &[Meta]) -> (Vec<Meta>, Option<ApiError>) {
        let cluster = &self.session.cluster;
        let mut lists = BTreeMap::<_, HashMap<_, _>>::new();
        for object in objects {
            lists
                .entry((object.id.group(), &object.id.kind, &object.id.namespace))
                .or_default()
                .insert(&object.uid, object);
        }
        let list = async |((group, kind, namespace), wanted): (
            &(&str, &String, &String),
            &HashMap<&String, &Meta>,
        )|
               -> Reply<Vec<Meta>> {
            let mut found = match (cluster.kind(group, kind), wanted.values().next()) {
                (Some(_), Some(only))
                    if wanted.len() == 1 && !self.world.crds.contains_key(self.world.resource(group, kind)) =>
                {
                    cluster.get(&only.id).await?.iter().map(Meta::of).collect()
                }
                (Some(kind), _) => cluster.list_metadata(&kind, namespace, "").await?,
                (None, _) => Vec::new(),
            };
            found.retain(|object| wanted.contains_key(&object.uid));
            Ok(found)
        };
        let (mut left, mut failure) = (Vec::new(), None);
        for (wanted, reply) in lists.values().zip(concurrently(lists.iter().map(&list)).await) {
            match reply {
                Ok(found) => left.extend(found),
                Err(error) => {
                    left.extend(wanted.values().copied().cloned());
                    failure = Some(error);
                }
            }
        }
        (left, failure)
    }

    /// Waits for as long as there is progress. Says whether all have gone.
    pub(super) async fn await_gone(&mut self, objects: &[Meta]) -> Result<bool> {
        let timeout = self.session.cluster.access.timeout;
        let mut left: Vec<_> =
            objects.iter().filter(|object| !self.failures.contains_key(&object.uid)).cloned().collect();
        let none_refused = left.len() == objects.len();
        let mut patience = Patience::new(timeout);
        let mut may_strip = self.options.strip_finalizers;
        loop {
            let failure;
            (left, failure) = self.still_there(&left).await;
            let Some(first) = left.iter().find(|object| !object.finalizers.is_empty()).or(left.first()) else {
                return Ok(none_refused);
            };
            if patience.stalled_for() >= Duration::from_secs(1) {
                let cause = match &failure {
                    Some(error) => format!("; cannot tell whether it has: {error}"),
                    None if first.deleting => format!("; {}", why_stuck(first)),
                    None => String::new(),
                };
                self.session.say(format!("Waiting for {} to go{cause}", some_of(left.iter().map(|object| &object.id))));
            }
            let is_hopeless = !self.operator_runs() && patience.stalled_for() >= Duration::from_secs(1);
            let is_patient = patience.wait(left.len()).await;
            if may_strip && failure.is_none() && (is_hopeless || !is_patient) {
                self.strip_finalizers(&left).await;
                (may_strip, patience) =
                    (is_patient && left.iter().any(|object| !object.deleting), Patience::new(timeout));
            } else if !is_patient {
                self.given_up.extend(left.into_iter().map(|object| object.uid));
                return Ok(false);
            }
        }
    }

    async fn strip_finalizers(&mut self, objects: &[Meta]) {
        let held: Vec<_> = objects
            .iter()
            .filter(|object| object.deleting && !object.finalizers.iter().all(|name| is_protective(name)))
            .collect();
        if !held.is_empty() {
            self.session.say(format!("Stripping the finalizers of {}", some_of(held.iter().map(|object| &object.id))));
        }
        let strip = |object: &&Meta| {
            let protective: Vec<_> = object.finalizers.iter().filter(|name| is_protective(name)).collect();
            let (object, patch) = ((*object).clone(), json!({"metadata": {"finalizers": protective}}));
            let this = &*self;
            async move { this.patch(&object, patch).await }
        };
        let replies = concurrently(held.iter().map(strip)).await;
        for (object, error) in held.into_iter().zip(replies).filter_map(|(object, reply)| Some((object, reply.err()?)))
        {
            self.failures.insert(object.uid.clone(), format!("its finalizers cannot be stripped: {error:#}"));
        }
    }

    /// Whether a workload of the release had a ready pod at the last look.
    pub(super) fn operator_runs(&self) -> bool {
        let workloads = self
            .plan
            .entries
            .iter()
            .filter(|entry| entry.stage == Stage::Release)
            .filter_map(|entry| self.world.details.get(&entry.uid));
        workloads.into_iter().any(|workload| {
            ["readyReplicas", "numberReady"].iter().any(|field| workload["status"][field].as_u64() > Some(0))
        })
    }
}

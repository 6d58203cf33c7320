//! What becomes of an install or upgrade that fails.

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{
    Record,
    deploy::{Deployment, Part},
    rollback,
    rollback::Review,
};
use crate::{
    cluster::Meta,
    lifecycle::{Via, backup::Backup, change, change::Began, revert},
    object::{
        json::{Json, object},
        kinds::{ObjectId, key},
    },
};

impl Part<'_> {
    fn last_revision(&self) -> Option<u64> {
        self.history.last().map(Record::revision)
    }
}

impl Deployment<'_> {
    /// Undoes what it may. Gives the failure with what became of it.
    pub(super) async fn clean_up(&self, failure: anyhow::Error, began: Began, backup: Option<Backup>) -> anyhow::Error {
        let left = |why: &str| anyhow!("{failure:#}\n{why}.{}", revert::advice(backup.as_ref()));
        match self.mark_failed(&failure).await {
            Ok(true) if self.request.options.keep_on_failure => return left("The release was left as it is"),
            Ok(true) => {}
            Ok(false) => return left("Another client changed the release meanwhile, so nothing was undone"),
            Err(error) => return left(&format!("The release was left as it is, because {error:#}")),
        }
        // Before the earlier operator is back, and acts on resources that lack their fields.
        let schemas = self.revert_schemas(backup.as_ref()).await;
        if self.is_upgrade() {
            return anyhow!("{failure:#}{}{schemas}", self.roll_back().await);
        }
        let failure = change::undo(self.session, &self.request.release, Via::Helm, began, failure).await;
        self.give_crds_back().await;
        if let Err(error) = self.restore_history().await {
            return anyhow!("{failure:#}\nThe earlier revision is now called superseded: {error:#}{schemas}");
        }
        anyhow!("{failure:#}{schemas}")
    }

    /// Helm has called it deployed, or was stopped while it was pending. Says whether every new revision is this run's.
    async fn mark_failed(&self, failure: &anyhow::Error) -> Result<bool> {
        let cluster = &self.session.cluster;
        for part in &self.parts {
            let newest = Record::history(cluster, &part.release).await?.pop();
            let Some(mut record) = newest.filter(|record| Some(record.revision()) > part.last_revision()) else {
                continue;
            };
            if !record.was_begun_by_us() {
                return Ok(false);
            }
            if part.release == self.request.release || record.status() != "deployed" {
                record.mark_failed(cluster, failure.to_string().lines().next().unwrap_or_default()).await?;
            }
        }
        Ok(true)
    }

    /// Gives a line for the failure's message.
    async fn revert_schemas(&self, backup: Option<&Backup>) -> String {
        let is_breaking = self.parts.iter().flat_map(|part| &part.crds).any(|change| change.is_breaking());
        let Some(saved) = backup.filter(|_| is_breaking) else { return String::new() };
        self.session.say("Putting back the CRDs that had breaking changes");
        let cause = match revert::revert(self.session, &saved.contents, false).await {
            Ok(results) => match results.into_iter().find(|result| result.outcome == "failed") {
                Some(failed) => format!("{}: {}", failed.id, failed.reason),
                None => {
                    return "\nThe CRDs that had breaking changes are as they were, with their resources' fields."
                        .into();
                }
            },
            Err(error) => format!("{error:#}"),
        };
        format!("\nThe breaking changes to CRDs could not be undone ({cause}).{}", revert::advice(backup))
    }

    /// Gives a line for the failure's message.
    async fn roll_back(&self) -> String {
        let Some(main) = self.parts.last() else { return String::new() };
        let Some(good) = main.history.iter().rfind(|record| record.status() == "deployed").map(Record::revision) else {
            return String::new();
        };
        let roll_back = async {
            let history = Record::history(&self.session.cluster, &main.release).await?;
            if history.last().map(Record::revision) != main.last_revision() {
                self.session.say(format!("Rolling the upgrade back to revision {good}"));
                let no_wait = self.request.options.no_wait;
                rollback::apply(self.session, self.helm, &main.release, history, good, Review::None, no_wait).await?;
            }
            anyhow::Ok(())
        };
        match roll_back.await {
            Ok(()) => format!("\nThe release is back at revision {good}; what its CRDs gained, they keep."),
            Err(error) => format!("\nRolling back to revision {good} failed too: {error:#}"),
        }
    }

    /// Helm called the last revision before this run superseded, and what superseded it is gone.
    async fn restore_history(&self) -> Result<()> {
        let cluster = &self.session.cluster;
        for (part, earlier) in self.parts.iter().filter_map(|part| Some((part, part.history.last()?))) {
            if let Some(mut record) = Record::history(cluster, &part.release).await?.pop()
                && record.revision() == earlier.revision()
            {
                record.body["info"] = earlier.body["info"].clone();
                record.store(cluster).await?;
            }
        }
        Ok(())
    }

    /// A CRD that a failed install adopted names its earlier owner again.
    async fn give_crds_back(&self) {
        for live in self.parts.iter().flat_map(|part| &part.crds).filter_map(|change| change.live.as_ref()) {
            let earlier = |field: &str, keys: &[&str]| {
                object(keys.iter().map(|key| (*key, live["metadata"][field][key].clone())))
            };
            let labels = earlier("labels", &[key::MANAGED_BY, key::PACKAGE]);
            let annotations = earlier(
                "annotations",
                &[key::RELEASE_NAME, key::RELEASE_NAMESPACE, key::VERSION, key::DIGEST, key::RESOURCE_POLICY],
            );
            let patch = json!({"metadata": {"uid": Meta::of(live).uid, "labels": labels, "annotations": annotations}});
            if let Err(error) = self.session.cluster.patch_at(&ObjectId::of(live), "?fieldManager=helm", &patch).await {
                self.session.say(format!("Cannot give the CRD {} back to its owner: {error}", live.name()));
            }
        }
    }
}

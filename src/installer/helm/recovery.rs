//! Ends a pending revision whose client is gone.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{record::Record, rollback, rollback::Review};
use crate::{
    cluster::{Cluster, Session, readiness},
    object::{kinds::ObjectId, release::ReleaseId},
};

/// Longer than Helm takes between two steps.
const STILLNESS: Duration = Duration::from_secs(3);

/// Says what it did. Unless it is a dry run, call it under the release's lock.
pub async fn recover(session: &Session, release: &ReleaseId, stale_after: Duration, dry_run: bool) -> Result<String> {
    let cluster = &session.cluster;
    let mut history = Record::history(cluster, release).await?;
    let good = history.iter().rfind(|record| record.is_deployed()).map(Record::revision);
    let pending = history.last_mut().with_context(|| format!("the release {release} is gone"))?;
    if !pending.is_pending() {
        return Ok(format!("The release {release} is {}, and needs no recovery.", pending.status()));
    }
    ensure_abandoned(cluster, pending, stale_after).await?;
    let outcome = match good {
        Some(good) => format!("rolled back to revision {good}"),
        None => "marked failed; upgrade it, or uninstall it".into(),
    };
    if dry_run {
        return Ok(format!("The release {release} would be {outcome}."));
    }
    tokio::time::sleep(STILLNESS).await;
    // This write fails if the client has touched the record meanwhile.
    let marked = pending.mark_failed(cluster, "its client ended before it did").await;
    marked.context("a client still runs, so nothing was changed")?;
    if let Some(good) = good {
        rollback::apply(session, release, &history, good, Review::None, false).await?;
    }
    Ok(format!("The release {release} was {outcome}."))
}

async fn ensure_abandoned(cluster: &Cluster, pending: &Record, stale_after: Duration) -> Result<()> {
    let age = cluster.now().duration_since(pending.meta().created).unsigned_abs();
    if age >= stale_after {
        return Ok(());
    }
    ensure!(
        pending.was_begun_by_us(),
        "revision {} has been {} for only {} s, so its client may still run. Wait; or, if you know that it is gone, add \
         --stale-after 0s",
        pending.revision(),
        pending.status(),
        age.as_secs()
    );
    let is_running =
        |job: Value| ["Complete", "Failed"].iter().all(|end| readiness::condition(&job, end, "True").is_none());
    for job in pending.hooks(cluster)?.iter().map(|hook| ObjectId::of(&hook.object)).filter(|id| id.kind == "Job") {
        let remedy = "Wait for it, or add --stale-after 0s";
        ensure!(!cluster.get(&job).await?.is_some_and(is_running), "its hook {} still runs. {remedy}", job.name);
    }
    Ok(())
}

//! What Helm's records and the CRDs need after an install or upgrade has failed.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    part::Part,
    record::{Record, Section},
    rollback,
    rollback::Review,
};
use crate::{
    cluster::{Cluster, Session},
    object::{kinds::key, meta::Meta},
};

/// Helm has called it deployed, or was stopped while it was pending. Says whether every new revision is this run's.
pub async fn mark(cluster: &Cluster, parts: &[Part], failure: &anyhow::Error) -> Result<bool> {
    for (index, part) in parts.iter().enumerate() {
        let newest = Record::history(cluster, &part.release).await?.pop();
        let Some(mut record) = newest.filter(|record| Some(record.revision()) > part.last_revision()) else { continue };
        if !record.was_begun_by_us() {
            return Ok(false);
        }
        // A CRD chart that was deployed is in order.
        if index + 1 == parts.len() || !record.is_deployed() {
            record.mark_failed(cluster, failure.to_string().lines().next().unwrap_or_default()).await?;
        }
    }
    Ok(true)
}

/// Gives the revision that runs again, if one ever worked.
pub async fn roll_back(session: &Session, part: &Part, no_wait: bool) -> Result<Option<u64>> {
    let Some(good) = part.history.iter().rfind(|record| record.is_deployed()).map(Record::revision) else {
        return Ok(None);
    };
    let history = Record::history(&session.cluster, &part.release).await?;
    if history.last().map(Record::revision) != part.last_revision() {
        session.say(format!("Rolling the upgrade back to revision {good}"));
        let rolled_back = rollback::apply(session, &part.release, &history, good, Review::None, no_wait).await;
        rolled_back.with_context(|| format!("Rolling back to revision {good} failed too"))?;
    }
    Ok(Some(good))
}

/// Helm called the last revision before this run superseded, and what superseded it is gone.
pub async fn restore_history(cluster: &Cluster, part: &Part) -> Result<()> {
    if let Some(earlier) = part.history.last()
        && let Some(mut record) = Record::history(cluster, &part.release).await?.pop()
        && record.revision() == earlier.revision()
        && record.copy(Section::Status, earlier)
    {
        record.store(cluster).await?;
    }
    Ok(())
}

/// A CRD that a failed install adopted names its earlier owner again.
pub async fn give_crds_back(cluster: &Cluster, part: &Part) -> Result<()> {
    for live in part.crds.iter().filter_map(|change| change.live.as_ref()).map(Meta::of) {
        let labels = [key::MANAGED_BY, key::PACKAGE].map(|key| (key, live.label(key)));
        let annotations = [key::RELEASE_NAME, key::RELEASE_NAMESPACE, key::VERSION, key::DIGEST, key::RESOURCE_POLICY]
            .map(|key| (key, live.annotation(key)));
        let metadata =
            json!({"uid": live.uid, "labels": BTreeMap::from(labels), "annotations": BTreeMap::from(annotations)});
        let patched = cluster.patch_at(&live.id, "?fieldManager=helm", &json!({"metadata": metadata})).await;
        patched.with_context(|| format!("cannot give the {} back to its owner", live.id))?;
    }
    Ok(())
}

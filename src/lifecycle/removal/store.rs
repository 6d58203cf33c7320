//! Where a plan is kept: in the cluster while the uninstall is unfinished, and on this machine once it is done.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Basis, Fate, Plan};
use crate::{
    cluster::Cluster,
    lifecycle::{ReleaseId, state},
    object::{
        digest,
        json::Json,
        kinds::{ObjectId, key},
    },
};

/// A ConfigMap holds 1 MiB.
const LIMIT: usize = 1_000_000;

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::new("v1", "ConfigMap", &release.namespace, &format!("dunnage.plan.{}", release.name))
}

pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Option<Plan>> {
    let id = id(release);
    let Some(stored) = cluster.get(&id).await.with_context(|| format!("cannot read the {id}"))? else {
        return Ok(None);
    };
    let decode = || {
        anyhow::Ok(serde_json::from_slice(&digest::gunzip(
            &BASE64_STANDARD.decode(stored["binaryData"]["plan.json.gz"].text())?,
        )?)?)
    };
    Plan::read(
        decode().with_context(|| format!("the {id} is damaged: delete it, and run this again"))?,
        &format!("the {id}"),
    )
    .map(Some)
}

pub async fn save(cluster: &Cluster, plan: &Plan) -> Result<()> {
    let (release, id) = (&plan.footprint.release, id(&plan.footprint.release));
    let mut packed = digest::gzip(&serde_json::to_vec(plan)?)?;
    if packed.len() > LIMIT {
        // These are found again by their kind and their owners.
        let mut smaller = plan.clone();
        smaller
            .entries
            .retain(|entry| entry.fate != Fate::Remove || !matches!(entry.basis, Basis::Resource | Basis::Owned));
        packed = digest::gzip(&serde_json::to_vec(&smaller)?)?;
    }
    let metadata = json!({"name": id.name, "namespace": id.namespace, "labels": {key::BOOKKEEPING: release.name}});
    let object = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "binaryData": {"plan.json.gz": BASE64_STANDARD.encode(packed)},
    });
    match cluster.apply(&object, "dunnage", false).await {
        // The namespace is gone or going, so there is nowhere to keep it.
        Err(error) if error.code == 404 || error.message.contains("being terminated") => Ok(()),
        reply => Ok(reply.map(drop)?),
    }
}

pub async fn remove(cluster: &Cluster, release: &ReleaseId) -> Result<()> {
    if let Some(stored) = cluster.get(&id(release)).await? {
        cluster.delete(&id(release), stored["metadata"]["uid"].text(), false).await?;
    }
    Ok(())
}

fn receipt_name(release: &ReleaseId) -> String {
    format!("{}.{}.json", release.namespace, release.name)
}

/// Lets a later `verify` know what the release held.
pub fn save_receipt(cluster: &Cluster, plan: &Plan) -> Result<()> {
    let folder = state::create_folder(cluster)?;
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    std::fs::write(&file, serde_json::to_vec(plan)?)?;
    file.persist(folder.join(receipt_name(&plan.footprint.release)))?;
    Ok(())
}

pub fn load_receipt(cluster: &Cluster, release: &ReleaseId) -> Option<Plan> {
    let stored =
        serde_json::from_slice(&std::fs::read(state::folder(cluster).ok()?.join(receipt_name(release))).ok()?).ok()?;
    Plan::read(stored, "the receipt").ok()
}

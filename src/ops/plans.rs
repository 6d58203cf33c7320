//! Where a plan is kept: in the cluster while the uninstall is unfinished, and on this machine once it is done.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::state;
use crate::{
    cluster::{Cluster, Refusal},
    installer,
    installer::Installer,
    object::{
        digest,
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        release::ReleaseId,
    },
    ownership::{Plan, Relation},
    stored::{Via, plan::StoredPlan},
};

/// A ConfigMap holds 1 MiB.
const LIMIT: usize = 1_000_000;
const FILE: &str = "plan.json.gz";

/// A plan, with the installer whose release it is about.
#[derive(Clone)]
pub struct Found {
    pub installer: &'static dyn Installer,
    pub plan: Plan,
}

impl Found {
    pub fn open(stored: StoredPlan) -> Self {
        let installer = installer::of(stored.via());
        Self { plan: stored.open(installer.conventions()), installer }
    }
}

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::core("ConfigMap", &release.namespace, &format!("dunnage.plan.{}", release.name))
}

/// The releases whose uninstall is unfinished.
pub async fn list(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<ReleaseId>> {
    let release = |stored: Value| {
        let meta = Meta::of(&stored);
        Some(ReleaseId::new(meta.id.namespace()?, meta.label(key::BOOKKEEPING)?))
    };
    let listed = cluster.list_as("", "ConfigMap", namespace, Some(key::BOOKKEEPING), release).await;
    Ok(listed.context("cannot list the unfinished uninstalls")?.into_iter().flatten().collect())
}

pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Option<Found>> {
    let id = id(release);
    let Some(stored) = cluster.get(&id).await.with_context(|| format!("cannot read the {id}"))? else {
        return Ok(None);
    };
    let decode = || {
        let packed = BASE64_STANDARD.decode(stored["binaryData"][FILE].text())?;
        anyhow::Ok(serde_json::from_slice(&digest::gunzip(&packed)?)?)
    };
    let document = decode().with_context(|| format!("the {id} is damaged: delete it, and run this again"))?;
    Ok(Some(Found::open(StoredPlan::read(document, &format!("the {id}"))?)))
}

pub async fn save(cluster: &Cluster, plan: &Plan, via: Via) -> Result<()> {
    let release = &plan.inventory.release;
    let pack = |plan: Plan| anyhow::Ok(digest::gzip(&serde_json::to_vec(&StoredPlan::new(plan, via))?)?);
    let mut packed = pack(plan.clone())?;
    if packed.len() > LIMIT {
        // These are found again by their kind and their owners.
        let mut smaller = plan.clone();
        smaller
            .entries
            .retain(|entry| !entry.is_deleted() || !(entry.is(Relation::Resource) || entry.is(Relation::Owned)));
        packed = pack(smaller)?;
    }
    let object = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": id(release).name, "namespace": release.namespace, "labels": {key::BOOKKEEPING: release.name}},
        "binaryData": {FILE: BASE64_STANDARD.encode(packed)},
    });
    match cluster.apply(&object, "dunnage", false).await {
        // The namespace is gone or going, so there is nowhere to keep it.
        Err(error) if error.code == 404 || error.refusal == Refusal::NamespaceTerminating => Ok(()),
        reply => Ok(reply.map(drop)?),
    }
}

pub async fn remove(cluster: &Cluster, release: &ReleaseId) -> Result<()> {
    if let Some(stored) = cluster.get(&id(release)).await? {
        cluster.delete(&id(release), stored.uid(), false).await?;
    }
    Ok(())
}

fn receipt_name(release: &ReleaseId) -> String {
    format!("{}.{}.json", release.namespace, release.name)
}

/// Lets a later `verify` know what the release held.
pub fn save_receipt(cluster: &Cluster, plan: &Plan, via: Via) -> Result<()> {
    let folder = state::create_folder(cluster)?;
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    std::fs::write(&file, serde_json::to_vec(&StoredPlan::new(plan.clone(), via))?)?;
    file.persist(folder.join(receipt_name(&plan.inventory.release)))?;
    Ok(())
}

pub fn load_receipt(cluster: &Cluster, release: &ReleaseId) -> Result<Option<Found>> {
    let path = state::folder(cluster)?.join(receipt_name(release));
    if !path.exists() {
        return Ok(None);
    }
    let place = path.display().to_string();
    let document = serde_json::from_slice(&std::fs::read(&path)?).with_context(|| format!("{place} is damaged"))?;
    Ok(Some(Found::open(StoredPlan::read(document, &place)?)))
}

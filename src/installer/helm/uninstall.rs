//! Makes Helm remove only what the plan allows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{command::Helm, record::Record};
use crate::{
    cluster::Session,
    object::{json::Json, kinds::ObjectId, release::ReleaseId},
};

/// Helm deletes whatever its record names, by name. So the record is first cut down to `allowed`.
pub async fn run(session: &Session, release: &ReleaseId, allowed: &BTreeSet<ObjectId>, run_hooks: bool) -> Result<()> {
    let cluster = &session.cluster;
    let Some(mut record) = Record::history(cluster, release).await?.pop() else { return Ok(()) };
    let allowed: BTreeSet<_> = allowed.iter().map(ObjectId::key).collect();
    let mut manifest = record.manifest(cluster)?;
    manifest.retain(|object| allowed.contains(&ObjectId::of(object).key()));
    for object in &mut manifest {
        // Helm fails on a version that the cluster no longer serves.
        if let Some(kind) = cluster.kind(ObjectId::of(object).group(), object.kind()) {
            object["apiVersion"] = kind.api_version(kind.version()).into();
        }
    }
    record.set_manifest(&manifest)?;
    record.drop_our_hooks();
    record.store(cluster).await?;
    session.say(format!("Removing the Helm release {release}"));
    let mut arguments = Helm::on("uninstall", release, &cluster.access);
    arguments.push("--ignore-not-found".into());
    if !run_hooks {
        arguments.push("--no-hooks".into());
    }
    let remedy = "the uninstall stopped. Run it again; if one of the chart's hooks is the cause, add --no-hooks";
    Helm::find().await?.run(arguments).await.context(remedy).map(drop)
}

//! Applies an install's objects, and follows OLM v1 until it has the version.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use semver::Version;
use serde_json::{Value, json};

use super::{
    extension::{Extension, V1, id},
    objects,
};
use crate::{
    change::wait,
    cluster::readiness,
    installer::olm::deploy::OlmDeployment,
    object::{json::Json, kinds::ObjectId},
};

/// OLM takes the next edge at once. If it rests for this long, there is none.
const REST: Duration = Duration::from_secs(20);
/// OLM gives every failure that it will retry one reason, so only these words tell its CRD check apart.
const UNSAFE_CRD: &str = "validating upgrade for CRD";

pub fn installed_version(deployment: &OlmDeployment<'_>) -> Option<Version> {
    Extension::of(deployment.installed.as_ref()?).version?.parse().ok()
}

pub async fn run(deployment: &OlmDeployment<'_>) -> Result<()> {
    let (waits, mut to_narrow) = (!deployment.request.options.no_wait, Vec::new());
    for settled in objects::of(deployment) {
        let object =
            if deployment.installed.is_some() { widened(deployment, &settled).await? } else { settled.clone() };
        deployment.create_or_update(&object).await?;
        // Until then, an upgrade would be resolved against the catalog of before.
        if object.kind() == "ClusterCatalog" && waits && deployment.installed.is_some() {
            await_catalog(deployment, &ObjectId::of(&object)).await?;
        }
        if object != settled {
            to_narrow.push(settled);
        }
    }
    if !waits {
        return Ok(());
    }
    await_version(deployment).await?;
    for settled in &to_narrow {
        deployment.create_or_update(settled).await?;
    }
    wait::until_ready(deployment.session, &deployment.workloads()).await
}

/// With what only the time of an upgrade needs.
async fn widened(deployment: &OlmDeployment<'_>, settled: &Value) -> Result<Value> {
    let (request, mut object) = (&deployment.request, settled.clone());
    match settled.kind() {
        // OLM must also be able to delete what only the earlier version has.
        "ClusterRole" | "Role" => {
            let live = deployment.session.cluster.get(&ObjectId::of(settled)).await?.unwrap_or_default();
            let earlier = live["rules"].list().iter().filter(|rule| !settled["rules"].list().contains(rule));
            earlier.for_each(|rule| object.push_to("rules", rule.clone()));
        }
        "ClusterCatalog" if request.catalog.has_moving_tag() => {
            object["spec"]["source"]["image"]["pollIntervalMinutes"] = json!(1)
        }
        "ClusterExtension" => {
            // One version is reached only from its direct predecessor. Within a range, OLM goes on from edge to edge.
            if let Some(installed) = installed_version(deployment) {
                let range = format!(">={installed}, <={}", deployment.model.spec.version);
                object["spec"]["source"]["catalog"]["version"] = range.into();
            }
            if request.options.allow_breaking {
                object["spec"]["install"] = json!({"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}});
            }
        }
        _ => {}
    }
    Ok(object)
}

/// The condition `Progressing`, once OLM has seen the latest spec.
fn progress(object: &Value) -> Option<&Value> {
    let is_current = |condition: &&Value| {
        condition["type"] == "Progressing" && condition["observedGeneration"] == object["metadata"]["generation"]
    };
    object["status"]["conditions"].list().iter().find(is_current)
}

/// Fails if OLM has given up, or its time is.
fn keep_waiting(
    deployment: &OlmDeployment<'_>,
    started: Instant,
    id: &ObjectId,
    progress: Option<&Value>,
) -> Result<()> {
    let state = progress.map_or("it has not begun".into(), readiness::explain);
    ensure!(progress.is_none_or(|progress| progress["status"] != "False"), "OLM failed to install the {id}: {state}");
    if state.contains(UNSAFE_CRD) {
        bail!("OLM refuses to change a CRD, and stays at its version: {state}. To make it, add --allow-breaking");
    }
    deployment.keep_waiting(started, &format!("the {id}"), &state)
}

async fn await_catalog(deployment: &OlmDeployment<'_>, id: &ObjectId) -> Result<()> {
    let (cluster, started) = (&deployment.session.cluster, Instant::now());
    let mut changes = cluster.changes([(V1, "ClusterCatalog", None)]);
    loop {
        let catalog = cluster.get(id).await?.unwrap_or_default();
        if progress(&catalog).is_some_and(|progress| progress["reason"] == "Succeeded") {
            return Ok(());
        }
        keep_waiting(deployment, started, id, progress(&catalog))?;
        changes.next().await;
    }
}

async fn await_version(deployment: &OlmDeployment<'_>) -> Result<()> {
    let (cluster, id, wanted) =
        (&deployment.session.cluster, id(&deployment.request.release), &deployment.model.spec.version);
    let catalog_id = objects::catalog_id(deployment);
    let mut changes = cluster.changes([(V1, "ClusterExtension", None)]);
    let (started, mut last_change) = (Instant::now(), (Value::Null, Instant::now()));
    loop {
        let extension = cluster.get(&id).await?.unwrap_or_default();
        let Extension { version, is_installed, .. } = Extension::of(&extension);
        if is_installed && version == Some(wanted) {
            return Ok(());
        }
        if last_change.0 != extension["status"] {
            last_change = (extension["status"].clone(), Instant::now());
        }
        let is_resting = progress(&extension).is_some_and(|progress| progress["reason"] == "Succeeded")
            && last_change.1.elapsed() > REST;
        if let Some(version) = version.filter(|_| is_resting) {
            bail!(
                "the catalog has no way from {version} to {wanted}: publish {wanted}, and name that catalog with --catalog"
            );
        }
        // Of a catalog that cannot be pulled, the extension says only that it is not served.
        let catalog = cluster.get(&catalog_id).await?.unwrap_or_default();
        match progress(&catalog).filter(|progress| progress["reason"] != "Succeeded") {
            Some(trouble) => keep_waiting(deployment, started, &catalog_id, Some(trouble))?,
            None => keep_waiting(deployment, started, &id, progress(&extension))?,
        }
        changes.next().await;
    }
}

//! Follows a Subscription, and approves its plans one by one.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures::StreamExt;
use serde_json::{Value, json};

use super::views::Subscription;
use crate::{
    change::wait::Waiter,
    cluster::readiness,
    installer::olm::deploy::OlmDeployment,
    object::{
        json::Json,
        kinds::ObjectId,
        olm::{API, CSV, GROUP},
    },
};

/// OLM may resolve against what it has cached of the catalog before.
const SETTLING: Duration = Duration::from_secs(15);

/// Approves the plans that lead to this version, until its CSV has succeeded or OLM gives a reason why not.
pub async fn follow(deployment: &OlmDeployment<'_>) -> Result<()> {
    let (session, release) = (deployment.session, &deployment.request.release);
    let (cluster, wanted) = (&session.cluster, deployment.manifests[0].name());
    let workloads = deployment.workloads();
    let waiter = Waiter::new(session, &workloads).await;
    let (started, mut refused) = (Instant::now(), HashMap::new());
    let mut last_hope = started;
    let mut changes = cluster
        .changes(["Subscription", "InstallPlan", CSV].map(|kind| (GROUP, kind, Some(release.namespace.as_str()))));
    loop {
        let subscription = Subscription::get(cluster, release).await?.context("the Subscription has been deleted")?;
        let get = async |kind: &str, name: Option<&str>| match name.filter(|name| !name.is_empty()) {
            Some(name) => cluster.get(&ObjectId::new(API, kind, Some(&release.namespace), name)).await,
            None => Ok(None),
        };
        let csv = get(CSV, Some(wanted)).await?.unwrap_or_default();
        let plan = get("InstallPlan", subscription.install_plan.as_deref()).await?.unwrap_or_default();
        let is_replacing = get(CSV, csv["spec"]["replaces"].as_str()).await?.is_some();
        let (is_installed, unresolved) =
            (subscription.installed_csv.as_deref() == Some(wanted), subscription.unresolved.clone());
        if unresolved.is_none() || subscription.lacks_catalog {
            last_hope = Instant::now();
        }
        let stated = || {
            [&csv["status"]]
                .into_iter()
                .chain(plan["status"]["conditions"].list())
                .map(readiness::explain)
                .find(|cause| !cause.is_empty())
        };
        match (csv["status"]["phase"].text(), plan["status"]["phase"].text()) {
            ("Succeeded", _) if is_installed && !is_replacing => {
                return if deployment.request.options.no_wait { Ok(()) } else { waiter.until_ready(&workloads).await };
            }
            // OLM passes through this while it rolls the pods, and goes on by itself.
            ("Failed", _) if csv["status"]["reason"] == "ComponentUnhealthy" => {}
            ("Failed", _) | (_, "Failed") => bail!("OLM failed to install {wanted}: {}", stated().unwrap_or_default()),
            (_, "Complete") if deployment.request.options.no_wait && is_installed => {
                return Ok(());
            }
            ("", "RequiresApproval") if plan["spec"]["approved"] != true => {
                approve(deployment, &subscription, &plan).await?
            }
            _ if last_hope.elapsed() > SETTLING && csv.is_null() => {
                bail!("OLM cannot resolve {wanted}: {}", unresolved.unwrap_or_default())
            }
            _ => {}
        }
        for id in &workloads {
            if let Some(workload) = cluster.get(id).await?.filter(|_| !csv.is_null()) {
                waiter.fail_if_hopeless(&workload, &mut refused).await?;
            }
        }
        let state = stated().or(unresolved).unwrap_or("it has not made a plan".into());
        deployment.keep_waiting(started, wanted, &state)?;
        changes.next().await;
    }
}

/// The CRDs were checked for this version. A plan is not approved if it would go past it, or upgrade another operator.
async fn approve(deployment: &OlmDeployment<'_>, subscription: &Subscription, plan: &Value) -> Result<()> {
    let (cluster, spec) = (&deployment.session.cluster, &deployment.model.spec);
    let next = subscription.current_csv.as_deref().context("OLM has made a plan for no version")?;
    let version = next.split_once(".v").and_then(|(_, version)| semver::Version::parse(version).ok());
    ensure!(
        next == deployment.manifests[0].name()
            || version
                .is_some_and(|version| semver::Version::parse(&spec.version).is_ok_and(|wanted| version < wanted)),
        "the catalog leads to {next}, and not to version {}: use that version's spec",
        spec.version
    );
    let others = Subscription::list(cluster, Some(&deployment.request.release.namespace)).await?;
    let is_upgraded = |other: &&Subscription| {
        other.meta.uid != subscription.meta.uid
            && other.installed_csv.is_some()
            && other.current_csv != other.installed_csv
            && plan["spec"]["clusterServiceVersionNames"].texts().any(|csv| Some(csv) == other.current_csv.as_deref())
    };
    if let Some(other) = others.iter().find(is_upgraded) {
        bail!("OLM's plan would also upgrade the {}: approve that first, or use another namespace", other.meta.id);
    }
    cluster.patch(&ObjectId::of(plan), &json!({"spec": {"approved": true}})).await?;
    Ok(())
}

//! Follows a Subscription, and approves its plans one by one.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use serde_json::{Value, json};

use super::{V0, deploy::Deployment, subscription::id};
use crate::{
    cluster::readiness,
    lifecycle::wait::Waiter,
    object::{
        json::Json,
        kinds::ObjectId,
        olm::{API, CSV},
    },
};

/// OLM reports a failed resolution until it has connected to a new catalog.
const SETTLING: Duration = Duration::from_secs(15);

/// Approves the plans that lead to this version, until its CSV has succeeded or OLM gives a reason why not.
pub async fn follow(deployment: &Deployment<'_>) -> Result<()> {
    let (session, release) = (deployment.session, &deployment.request.release);
    let (cluster, wanted) = (&session.cluster, deployment.manifests[0].name());
    let workloads = deployment.workloads();
    let waiter = Waiter::new(session, &workloads).await;
    let (started, mut refused) = (Instant::now(), HashMap::new());
    let mut changes =
        cluster.changes(["Subscription", "InstallPlan", CSV].map(|kind| (V0, kind, release.namespace.as_str())));
    loop {
        let subscription = cluster.get(&id(release)).await?.unwrap_or_default();
        let csv = cluster.get(&ObjectId::new(API, CSV, &release.namespace, wanted)).await?.unwrap_or_default();
        let plan = match subscription["status"]["installPlanRef"]["name"].as_str() {
            Some(name) => {
                cluster.get(&ObjectId::new(API, "InstallPlan", &release.namespace, name)).await?.unwrap_or_default()
            }
            None => Value::Null,
        };
        let replaced = ObjectId::new(API, CSV, &release.namespace, csv["spec"]["replaces"].text());
        let is_replacing = !replaced.name.is_empty() && cluster.get(&replaced).await?.is_some();
        let unresolved = ["ResolutionFailed", "BundleUnpackFailed"]
            .iter()
            .find_map(|name| readiness::condition(&subscription, name, "True"))
            .map(readiness::explain);
        let stated = || {
            [&csv["status"]]
                .into_iter()
                .chain(plan["status"]["conditions"].list())
                .map(readiness::explain)
                .find(|cause| !cause.is_empty())
        };
        match (csv["status"]["phase"].text(), plan["status"]["phase"].text()) {
            ("Succeeded", _) if subscription["status"]["installedCSV"] == wanted && !is_replacing => {
                return if deployment.request.options.no_wait { Ok(()) } else { waiter.until_ready(&workloads).await };
            }
            // OLM passes through this while it rolls the pods, and goes on by itself.
            ("Failed", _) if csv["status"]["reason"] == "ComponentUnhealthy" => {}
            ("Failed", _) | (_, "Failed") => bail!("OLM failed to install {wanted}: {}", stated().unwrap_or_default()),
            (_, "Complete")
                if deployment.request.options.no_wait && subscription["status"]["installedCSV"] == wanted =>
            {
                return Ok(());
            }
            ("", "RequiresApproval") if plan["spec"]["approved"] != true => {
                approve(deployment, &subscription, &plan).await?
            }
            _ if unresolved.is_some() && started.elapsed() > SETTLING && csv.is_null() => {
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
async fn approve(deployment: &Deployment<'_>, subscription: &Value, plan: &Value) -> Result<()> {
    let (cluster, spec) = (&deployment.session.cluster, &deployment.request.model.spec);
    let next = subscription["status"]["currentCSV"].text();
    let version = next.split_once(".v").and_then(|(_, version)| semver::Version::parse(version).ok());
    ensure!(
        next == deployment.manifests[0].name()
            || version
                .is_some_and(|version| semver::Version::parse(&spec.version).is_ok_and(|wanted| version < wanted)),
        "the catalog leads to {next}, and not to version {}: use that version's spec",
        spec.version
    );
    let others = cluster.list(V0, "Subscription", &deployment.request.release.namespace, "").await?;
    let is_upgraded = |other: &&Value| {
        let status = &other["status"];
        other.name() != subscription.name()
            && !status["installedCSV"].is_blank()
            && status["currentCSV"] != status["installedCSV"]
            && plan["spec"]["clusterServiceVersionNames"].list().contains(&status["currentCSV"])
    };
    if let Some(other) = others.iter().find(is_upgraded) {
        bail!(
            "OLM's plan would also upgrade the {}: approve that first, or use another namespace",
            ObjectId::of(other)
        );
    }
    cluster.patch(&ObjectId::of(plan), &json!({"spec": {"approved": true}})).await?;
    Ok(())
}

//! Makes Helm remove only what the plan allows, and takes back an uninstall that is given up.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::{
    command::Helm,
    record::{ONLY_HOOKS_RAN, Record},
    rollback,
    rollback::Review,
};
use crate::{
    change::wait,
    cluster::{Cluster, Session, concurrently, readiness},
    installer::contract::Mandate,
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        pod::Pod,
        release::ReleaseId,
    },
};

const LOG_LINES: usize = 20;
const PRE_DELETE: &str = "pre-delete";
const POST_DELETE: &str = "post-delete";

/// Helm has no command for this, so it uninstalls a record that tells it to keep everything. Says whether any ran.
pub async fn run_pre_delete_hooks(session: &Session, release: &ReleaseId, mandate: &Mandate) -> Result<bool> {
    let cluster = &session.cluster;
    let mut history = Record::history(cluster, release).await?;
    let Some(mut record) = history.pop() else { return Ok(false) };
    hold(cluster, &mut record, &BTreeSet::new(), &mandate.spared, Some(POST_DELETE))?;
    let has_any = record.hooks(cluster)?.iter().any(|hook| hook.events.iter().any(|event| event == PRE_DELETE));
    if !has_any || record.status() == "uninstalled" {
        return Ok(false);
    }
    record.note_deployed(&history);
    record.store(cluster).await?;
    session.say(format!("Running the pre-delete hooks of {release}"));
    run_helm(cluster, release, &record, &["--keep-history", "--description", ONLY_HOOKS_RAN]).await?;
    leave_unfinished(cluster, release, mandate).await.map(|()| true)
}

/// Someone may go on with plain Helm, which must not then keep everything.
pub async fn leave_unfinished(cluster: &Cluster, release: &ReleaseId, mandate: &Mandate) -> Result<()> {
    let Some(mut record) = Record::history(cluster, release).await?.pop() else { return Ok(()) };
    hold(cluster, &mut record, &mandate.allowed, &mandate.spared, None)?;
    record.store(cluster).await
}

/// Follows [`run_pre_delete_hooks`].
pub async fn run(session: &Session, release: &ReleaseId, mandate: &Mandate, run_hooks: bool) -> Result<()> {
    let cluster = &session.cluster;
    let Some(mut record) = Record::history(cluster, release).await?.pop() else { return Ok(()) };
    hold(cluster, &mut record, &mandate.allowed, &mandate.spared, Some(PRE_DELETE))?;
    record.store(cluster).await?;
    session.say(format!("Removing the Helm release {release}"));
    run_helm(cluster, release, &record, if run_hooks { &[] } else { &["--no-hooks"] }).await
}

/// Helm deletes whatever its record names, by name. So the record first tells it to keep all that is not `allowed`.
fn hold(
    cluster: &Cluster,
    record: &mut Record,
    allowed: &BTreeSet<ObjectId>,
    spared: &BTreeSet<ObjectId>,
    skipped_event: Option<&str>,
) -> Result<()> {
    let allowed: BTreeSet<_> = allowed.iter().map(ObjectId::key).collect();
    let mut manifest = record.manifest(cluster)?;
    for object in &mut manifest {
        // Helm fails on a version that the cluster no longer serves.
        if let Some(kind) = cluster.kind(ObjectId::of(object).group(), object.kind()) {
            object["apiVersion"] = kind.api_version(kind.version()).into();
        }
    }
    record.hold_back(manifest, |object| !allowed.contains(&ObjectId::of(object).key()))?;
    let is_spared = |object: &Value| {
        let id = ObjectId::of(object);
        !["Job", "Pod"].contains(&object.kind()) && spared.iter().any(|spared| spared.key() == id.key())
    };
    record.skip_hooks(cluster, |object, event| {
        skipped_event == Some(event) || Meta::of(object).label(key::OUR_HOOK).is_some() || is_spared(object)
    })
}

async fn run_helm(cluster: &Cluster, release: &ReleaseId, record: &Record, flags: &[&str]) -> Result<()> {
    let mut arguments = Helm::on("uninstall", release, &cluster.access);
    arguments.extend(["--ignore-not-found"].iter().chain(flags).map(Into::into));
    let Err(error) = Helm::find().await?.run(arguments).await else { return Ok(()) };
    let logs = logs(cluster, &delete_hooks(cluster, record).await.unwrap_or_default()).await;
    let has_hooks = !flags.contains(&"--no-hooks");
    let remedy = if has_hooks { "\nIf one of the chart's hooks is the cause, add --no-hooks" } else { "" };
    Err(anyhow!("{error:#}{logs}{remedy}"))
}

/// The Jobs and Pods that an uninstall has started, as they are now.
async fn delete_hooks(cluster: &Cluster, record: &Record) -> Result<Vec<Value>> {
    let hooks = record.hooks(cluster)?;
    let runs = hooks.iter().filter(|hook| hook.events.iter().any(|event| event.ends_with("-delete")));
    let ids = runs.map(|hook| ObjectId::of(&hook.object)).filter(|id| ["Job", "Pod"].contains(&id.kind.as_str()));
    let live = concurrently(ids.map(async |id| cluster.get(&id).await)).await;
    Ok(live.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

async fn logs(cluster: &Cluster, hooks: &[Value]) -> String {
    let mut text = String::new();
    for hook in hooks {
        let pods = wait::pods_of(cluster, hook).await;
        let Some(pod) = pods.iter().max_by_key(|pod| pod["metadata"]["creationTimestamp"].text()) else { continue };
        for container in Pod::of(pod).map(Pod::containers).unwrap_or_default() {
            let log = cluster.log(pod, container.name(), LOG_LINES).await.unwrap_or_default();
            if !log.is_empty() {
                text += &format!("\nThe log of the hook {}:", ObjectId::of(hook));
                text.extend(log.lines().map(|line| format!("\n    {line}")));
            }
        }
    }
    text
}

fn is_running(hook: &Value) -> bool {
    match hook.kind() {
        "Pod" => !["Succeeded", "Failed"].contains(&hook["status"]["phase"].text()),
        _ => {
            ["Complete", "Failed", "FailureTarget"].iter().all(|end| readiness::condition(hook, end, "True").is_none())
        }
    }
}

/// Whether Helm has begun to uninstall it, under dunnage or by itself.
pub async fn is_unfinished(cluster: &Cluster, release: &ReleaseId) -> Result<bool> {
    Ok(Record::history(cluster, release).await?.last().is_some_and(|record| record.status() == "uninstalling"))
}

/// Makes the record whole, and has Helm put back what is missing from its manifest.
pub async fn give_up(session: &Session, release: &ReleaseId) -> Result<()> {
    let cluster = &session.cluster;
    let mut history = Record::history(cluster, release).await?;
    let (newest, earlier) = history.split_last_mut().with_context(|| format!("the release {release} is gone"))?;
    for hook in delete_hooks(cluster, newest).await? {
        let id = ObjectId::of(&hook);
        ensure!(!is_running(&hook), "its hook {id} still runs, and may delete more. Wait for it, or delete it");
    }
    let manifest = newest.manifest(cluster)?;
    let ids: Vec<_> = manifest.iter().map(ObjectId::of).filter(|id| id.kind != kinds::CRD).collect();
    let is_whole = concurrently(ids.iter().map(|id| cluster.get(id))).await.iter().all(|it| !matches!(it, Ok(None)));
    let has_begun = newest.status() == "uninstalling";
    if let Some(record) = earlier.iter_mut().find(|record| newest.noted_as_deployed(record) && !record.is_deployed()) {
        record.set_status("deployed", "The uninstall of a later revision was given up");
        record.store(cluster).await?;
    }
    // Helm has overwritten its status. If an earlier revision is the deployed one, this one had failed.
    let had_failed = earlier.iter().any(Record::is_deployed);
    if has_begun {
        newest.set_status(if had_failed { "failed" } else { "deployed" }, "Its uninstall was given up");
    }
    newest.let_go(cluster)?;
    newest.store(cluster).await?;
    if !has_begun && is_whole {
        return Ok(());
    }
    // To its own revision, since going back to an earlier one would delete what only this has.
    let revision = newest.revision();
    match rollback::apply(session, release, &history, revision, Review::None, true).await {
        Err(error) if had_failed => session.warn(format!("its last upgrade had failed, and still does: {error:#}")),
        applied => applied?,
    }
    Ok(())
}

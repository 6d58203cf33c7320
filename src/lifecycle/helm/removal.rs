//! What Helm's records say that a release owns, and how Helm is made to remove only what the plan allows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Helm, Record, record};
use crate::{
    cluster::Meta,
    lifecycle::{
        ReleaseId, Session,
        marker::Marker,
        removal::{Footprint, Job, Source},
    },
    object::{
        json::Json,
        kinds::{ObjectId, key},
        yaml,
    },
};

/// Adds every revision of the release and of its CRD charts. Says whether it has any.
pub async fn read(session: &Session, footprint: &mut Footprint) -> Result<bool> {
    let (cluster, release) = (&session.cluster, footprint.release.clone());
    let mut history = Record::history(cluster, &release).await?;
    let marker = cluster.get(&Marker::id(&release)).await.context("cannot read the release's marker")?;
    let marker = marker.filter(Marker::is_one);
    let found = !history.is_empty();
    footprint.born = Record::birth(&history).or(marker.as_ref().map(|marker| Meta::of(marker).created));
    footprint.package = history.last().map(|record| record.chart("name").to_owned()).unwrap_or_default();
    let own_revisions = history.len();
    let companions = cluster
        .list_as(
            "",
            "Secret",
            &release.namespace,
            &format!("owner=helm,{}={}", key::COMPANION_OF, release.name),
            |secret| Meta::of(&secret),
        )
        .await?;
    for companion in Record::newest(&companions).into_keys() {
        history.extend(Record::history(cluster, &companion).await?);
        footprint.companions.insert(companion.name);
    }
    footprint.identity =
        history.iter().map(Record::meta).chain(marker.iter().map(Meta::of)).map(|object| object.uid).collect();
    let mut stored_marker = None;
    for (index, record) in history.iter().enumerate() {
        let manifest = record.manifest(cluster)?;
        if let Some(marker) = Marker::among(&manifest) {
            // A hook applied them, so no manifest holds them.
            Marker::of(marker)
                .manages
                .iter()
                .for_each(|crd| footprint.ship(ObjectId::crd(crd), Source::Manifest, true));
            if index < own_revisions {
                stored_marker = Some(marker.clone());
            }
        }
        footprint.add(&manifest, Source::Manifest);
        footprint.add(&record.folder_crds(), Source::Folder);
        let hooks = record.hooks(cluster)?;
        footprint.add(&hooks.iter().map(|(_, object)| object.clone()).collect::<Vec<_>>(), Source::Hook);
        let everything: Vec<_> = manifest.iter().chain(hooks.iter().map(|(_, object)| object)).collect();
        for (hook, object) in &hooks {
            let time = |field: &str| hook["last_run"][field].text().parse().ok();
            let ran = time("started_at").zip(time("completed_at"));
            footprint
                .add_job(Job::of(object).map(|job| job.run_as_hook(object, &everything, record.meta().created, ran)));
            let events: Vec<_> = hook["events"].texts().filter(|event| event.ends_with("-delete")).collect();
            if index + 1 == own_revisions
                && !events.is_empty()
                && matches!(object.kind(), "Job" | "Pod")
                && object["metadata"]["labels"][key::OUR_HOOK].is_null()
            {
                footprint.hooks.insert(format!("{} ({})", ObjectId::of(object), events.join(", ")));
            }
        }
        footprint.has_subcharts |= !record.body["chart"]["metadata"]["dependencies"].is_blank()
            || record.body["manifest"].text().contains("/charts/");
    }
    if let Some(marker) = marker.as_ref().or(stored_marker.as_ref()) {
        footprint.declare(marker)?;
    }
    Ok(found || marker.is_some() || !footprint.companions.is_empty())
}

/// Adds a chart as `helm template` rendered it, for a release whose records are gone.
pub fn read_rendered(footprint: &mut Footprint, objects: &[Value], folder_crds: &[Value]) -> Result<()> {
    let (hooks, manifest): (Vec<_>, Vec<_>) = objects.iter().cloned().partition(record::is_hook);
    footprint.add(&manifest, Source::Manifest);
    footprint.add(&hooks, Source::Hook);
    footprint.add(folder_crds, Source::Folder);
    hooks.iter().for_each(|hook| footprint.add_job(Job::of(hook)));
    manifest.iter().filter(|object| Marker::is_one(object)).take(1).try_for_each(|marker| footprint.declare(marker))
}

/// Helm deletes whatever its record names, by name. So the record is first cut down to `allowed`.
pub async fn uninstall(
    session: &Session,
    helm: &Helm,
    release: &ReleaseId,
    allowed: &BTreeSet<ObjectId>,
    run_hooks: bool,
) -> Result<()> {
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
    record.body["manifest"] = yaml::write_stream(&manifest)?.into();
    record.drop_our_hooks();
    record.store(cluster).await?;
    session.say(format!("Removing the Helm release {release}"));
    let mut arguments = Helm::on("uninstall", release, &cluster.access);
    arguments.push("--ignore-not-found".into());
    arguments.extend((!run_hooks).then(|| "--no-hooks".into()));
    helm.run(arguments)
        .await
        .context("the uninstall stopped. Run it again; if one of the chart's hooks is the cause, add --no-hooks")?;
    Ok(())
}

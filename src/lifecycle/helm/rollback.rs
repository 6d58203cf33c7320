//! Going back to an earlier revision, and out of a pending one. CRDs never go back: an old schema drops newer data.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{
    Helm, Record,
    deploy::{current, refuse_if_pending},
};
use crate::{
    cluster::{Cluster, Meta, readiness},
    lifecycle::{
        ReleaseId, Session, change::Preview, list, marker::Marker, olm, preflight, preflight::Intent, wait::Waiter,
    },
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        yaml,
    },
};

/// Longer than Helm takes between two steps.
const STILLNESS: Duration = Duration::from_secs(3);

pub struct Rollback<'a> {
    session: &'a Session,
    release: ReleaseId,
    history: Vec<Record>,
    pub revision: u64,
    pub preview: Preview,
}

impl<'a> Rollback<'a> {
    /// Changes nothing. Without a revision, it is the last earlier one that worked.
    pub async fn prepare(session: &'a Session, release: &ReleaseId, revision: Option<u64>) -> Result<Self> {
        let cluster = &session.cluster;
        let history = Record::history(cluster, release).await?;
        refuse_if_pending(release, &history)?;
        let Some((newest, earlier)) = history.split_last() else {
            ensure!(!olm::deploy::is_installed(session, release).await, "OLM installed {release}, and has no rollback");
            bail!(list::absence(session, release).await);
        };
        let is_wanted = |record: &&Record| {
            revision.map_or(["superseded", "deployed"].contains(&record.status()), |wanted| record.revision() == wanted)
        };
        let target = earlier
            .iter()
            .rfind(is_wanted)
            .with_context(|| format!("the release {release} has no such earlier revision: see `helm history`"))?;
        let (mut objects, mut previous) = (target.manifest(cluster)?, newest.manifest(cluster)?);
        let hooks = hook_ids(cluster, target)?;
        previous.retain(|object| !hooks.iter().any(|hook| hook.key() == ObjectId::of(object).key()));
        objects.retain(|object| object.kind() != kinds::CRD);
        let mut preview = Preview::default();
        let intent = Intent {
            release,
            objects: &objects,
            previous: &previous,
            crds: Vec::new(),
            new_namespaces: Default::default(),
        };
        preview.differences = intent.check(cluster, &mut preview.findings).await;
        preflight::stranding::check(cluster, &previous, &objects, false, &mut preview.findings).await;
        if let Some(marker) = Marker::among(&objects) {
            preflight::check_overlap(cluster, &Marker::of(marker), true, &mut preview.findings).await;
        }
        Ok(Self { session, release: release.clone(), revision: target.revision(), history, preview })
    }

    pub async fn run(self, helm: &Helm, no_wait: bool) -> Result<()> {
        self.preview.findings.refuse()?;
        let Self { session, release, history, revision, .. } = self;
        let lock = session.lock(&release).await?;
        lock.during(async {
            let newest = |history: &[Record]| history.last().map(|record| record.meta().uid);
            let is_unchanged = newest(&Record::history(&session.cluster, &release).await?) == newest(&history);
            ensure!(is_unchanged, "something else changed the release {release} meanwhile: run this again");
            apply(session, helm, &release, history, revision, Review::Shown, no_wait).await
        })
        .await
    }
}

/// Whether someone has seen what a rollback deletes.
#[derive(Clone, Copy, PartialEq)]
pub enum Review {
    Shown,
    None,
}

fn hook_ids(cluster: &Cluster, record: &Record) -> Result<Vec<ObjectId>> {
    Ok(record.hooks(cluster)?.iter().map(|(_, hook)| ObjectId::of(hook)).collect())
}

/// The newest revision's objects, without those that Helm must not delete for being absent from `target`.
async fn sparing(session: &Session, newest: &Record, target: &Record, review: Review) -> Result<Vec<Value>> {
    let cluster = &session.cluster;
    let (wanted, hooks) = (target.manifest(cluster)?, hook_ids(cluster, target)?);
    let mut manifest = Vec::new();
    for object in newest.manifest(cluster)? {
        let id = ObjectId::of(&object);
        let is_dropped = id.kind != kinds::CRD && !wanted.iter().any(|other| ObjectId::of(other).key() == id.key());
        let mut is_spared = is_dropped && hooks.iter().any(|hook| hook.key() == id.key());
        if is_dropped && !is_spared && review == Review::None {
            let live = cluster.get(&id).await?.as_ref().map(Meta::of);
            is_spared = live.is_some_and(|live| kinds::holds_data(&id) || live.created < newest.meta().created);
        }
        if is_spared {
            session.say(format!("Keeping the {id}, which revision {} does not manage", target.revision()));
        } else {
            manifest.push(object);
        }
    }
    Ok(manifest)
}

/// The CRDs of `manifest` as they are now, so that applying them changes nothing.
async fn as_they_are(cluster: &Cluster, manifest: &[Value]) -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for mut crd in manifest.iter().filter(|object| object.kind() == kinds::CRD).cloned() {
        let Some(live) = cluster.get(&ObjectId::of(&crd)).await? else { continue };
        // A dunnage chart's hook has taken it out of Helm's hands.
        if live.annotation(key::DIGEST).is_empty() {
            crd["spec"] = live["spec"].clone();
            crds.push(crd);
        }
    }
    Ok(crds)
}

/// Helm applies the old record as it stands, and deletes what only the newest has. So, for that moment, the old
/// one is given today's CRDs, and the newest loses what must stay.
pub async fn apply(
    session: &Session,
    helm: &Helm,
    release: &ReleaseId,
    history: Vec<Record>,
    revision: u64,
    review: Review,
    no_wait: bool,
) -> Result<()> {
    let cluster = &session.cluster;
    let newest = history.last().context("the release has no revision")?;
    let original = history.iter().find(|record| record.revision() == revision).context("that revision is gone")?;
    let (mut current, mut target) = (newest.clone(), original.clone());
    let manifest = sparing(session, newest, original, review).await?;
    let mut objects = target.manifest(cluster)?;
    let had_crds = objects.iter().any(|object| object.kind() == kinds::CRD);
    objects.retain(|object| object.kind() != kinds::CRD);
    let ids: Vec<_> = objects.iter().map(ObjectId::of).collect();
    let crds = as_they_are(cluster, &manifest).await?;
    if had_crds || !crds.is_empty() {
        target.body["manifest"] = yaml::write_stream(crds.iter().chain(&objects))?.into();
    }
    target.drop_our_hooks();
    target.store(cluster).await?;
    if manifest.len() < newest.manifest(cluster)?.len() {
        current.body["manifest"] = yaml::write_stream(&manifest)?.into();
        current.store(cluster).await?;
    }
    let waiter = Waiter::new(session, &ids).await;
    let mut arguments = Helm::on("rollback", release, &cluster.access);
    arguments.push(revision.to_string().into());
    arguments.extend((helm.major >= 4 && target.body["apply_method"] == "ssa").then(|| "--force-conflicts".into()));
    let rolled_back = helm.run(arguments).await;
    for mut record in Record::history(cluster, release).await? {
        let before = record.body.clone();
        if let Some(whole) = [original, newest].into_iter().find(|whole| whole.revision() == record.revision()) {
            record.body["manifest"] = whole.body["manifest"].clone();
        }
        // The new record needs the hooks too, for a later plain `helm uninstall`.
        if record.revision() == revision || record.revision() > newest.revision() {
            record.body["hooks"] = original.body["hooks"].clone();
        }
        if record.body != before {
            record.store(cluster).await?;
        }
    }
    rolled_back?;
    if no_wait { Ok(()) } else { waiter.until_ready(&ids).await }
}

/// Ends a pending revision whose client is gone. Says what it did.
pub async fn recover(
    session: &Session,
    helm: &Helm,
    release: &ReleaseId,
    stale_after: Duration,
    dry_run: bool,
) -> Result<String> {
    let cluster = &session.cluster;
    let recover = async {
        let mut history = Record::history(cluster, release).await?;
        let Some(pending) = history.last() else { bail!(list::absence(session, release).await) };
        if !pending.status().starts_with("pending") {
            return Ok(format!("The release {release} is {}, and needs no recovery.", pending.status()));
        }
        let age = cluster.now().duration_since(pending.meta().created).unsigned_abs();
        let is_ours = pending.was_begun_by_us();
        let cause = format!(
            "revision {} has been {} for only {} s, so its client may still run",
            pending.revision(),
            pending.status(),
            age.as_secs()
        );
        ensure!(is_ours || age >= stale_after, "{cause}. Wait; or, if you know that it is gone, add --stale-after 0s");
        for (_, hook) in pending.hooks(cluster)?.iter().filter(|(_, hook)| hook.kind() == "Job" && age < stale_after) {
            let is_running = |job: serde_json::Value| {
                ["Complete", "Failed"].iter().all(|end| readiness::condition(&job, end, "True").is_none())
            };
            ensure!(
                !cluster.get(&ObjectId::of(hook)).await?.is_some_and(is_running),
                "its hook {} still runs. Wait for it, or add --stale-after 0s",
                hook.name()
            );
        }
        let good = current(&history).filter(|record| record.status() == "deployed").map(Record::revision);
        let outcome = good.map_or("marked failed; upgrade it, or uninstall it".to_owned(), |good| {
            format!("rolled back to revision {good}")
        });
        if dry_run {
            return Ok(format!("The release {release} would be {outcome}."));
        }
        tokio::time::sleep(STILLNESS).await;
        let Some(pending) = history.last_mut() else { bail!("the release {release} is gone") };
        // This write fails if the client has touched the record meanwhile.
        pending
            .mark_failed(cluster, "its client ended before it did")
            .await
            .context("a client still runs, so nothing was changed")?;
        if let Some(good) = good {
            apply(session, helm, release, history, good, Review::None, false).await?;
        }
        Ok(format!("The release {release} was {outcome}."))
    };
    if dry_run {
        return recover.await;
    }
    session.lock(release).await?.during(recover).await
}

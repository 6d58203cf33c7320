//! Going back to an earlier revision, and out of a pending one. CRDs never go back: an old schema drops newer data.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::{
    Helm, Record,
    deploy::{BEGUN_BY_US, current, refuse_if_pending},
};
use crate::{
    cluster::readiness,
    data::{
        json::Json,
        kinds::{self, ObjectId},
        yaml,
    },
    lifecycle::{
        ReleaseId, Session,
        change::Preview,
        list,
        marker::Marker,
        olm,
        preflight::{self, Intent},
        wait::Waiter,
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
        let (mut objects, previous) = (target.manifest(cluster)?, newest.manifest(cluster)?);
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
        for marker in objects.iter().filter(|object| Marker::is_one(object)) {
            preflight::check_overlap(cluster, &Marker::of(marker), true, &mut preview.findings).await;
        }
        Ok(Self { session, release: release.clone(), revision: target.revision(), history, preview })
    }

    pub async fn run(self, helm: &Helm, no_wait: bool) -> Result<()> {
        self.preview.findings.refuse()?;
        let Self { session, release, history, revision, .. } = self;
        let lock = session.lock(&release).await?;
        lock.during(apply(session, helm, &release, history, revision, no_wait)).await
    }
}

/// Helm applies the old record as it stands. So, for that moment, the record is given today's CRDs.
pub async fn apply(
    session: &Session,
    helm: &Helm,
    release: &ReleaseId,
    history: Vec<Record>,
    revision: u64,
    no_wait: bool,
) -> Result<()> {
    let cluster = &session.cluster;
    let newest = history.last().context("the release has no revision")?;
    let mut target =
        history.iter().find(|record| record.revision() == revision).context("that revision is gone")?.clone();
    let original = target.body.clone();
    let (crds, objects): (Vec<_>, Vec<_>) =
        target.manifest(cluster)?.into_iter().partition(|object| object.kind() == kinds::CRD);
    let mut manifest = newest.manifest(cluster)?;
    manifest.retain(|object| object.kind() == kinds::CRD);
    let ids: Vec<_> = objects.iter().map(ObjectId::of).collect();
    if manifest != crds {
        target.body["manifest"] = yaml::write_stream(manifest.iter().chain(&objects))?.into();
    }
    target.drop_our_hooks();
    target.store(cluster).await?;
    let waiter = Waiter::new(session, &ids).await;
    let mut arguments = Helm::on("rollback", release, &cluster.access);
    arguments.push(revision.to_string().into());
    arguments.extend((helm.major >= 4 && target.body["apply_method"] == "ssa").then(|| "--force-conflicts".into()));
    let rolled_back = helm.run(arguments).await;
    // Both records need the hooks again, for a later plain `helm uninstall`.
    for mut record in Record::history(cluster, release)
        .await?
        .into_iter()
        .filter(|record| record.revision() == revision || record.revision() > newest.revision())
    {
        record.body["hooks"] = original["hooks"].clone();
        if record.revision() == revision {
            record.body["manifest"] = original["manifest"].clone();
        }
        record.store(cluster).await?;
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
        let age = Timestamp::now().duration_since(pending.meta().created).unsigned_abs();
        let is_ours = pending.meta().label(BEGUN_BY_US) == pending.revision().to_string();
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
            apply(session, helm, release, history, good, false).await?;
        }
        Ok(format!("The release {release} was {outcome}."))
    };
    if dry_run {
        return recover.await;
    }
    session.lock(release).await?.during(recover).await
}

//! `install` and `upgrade`, whichever installer does them: checked first, and undone if they fail.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;

use super::{
    backup::Backup, list, lock, managed, plans, restored::Restored, revert, track, track::Tracker, undo, undo::Began,
    unless_interrupted,
};
use crate::{
    cluster::{ProgressDeadline, Session},
    installer,
    installer::{Deployment, Installer, Request},
    object::{
        kinds::{ObjectId, key},
        release::ReleaseId,
    },
    stored::Via,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    pub release: String,
    pub namespace: String,
    pub via: Via,
    pub package: String,
    pub version: String,
}

/// An install or upgrade that has been checked, and has changed nothing yet.
pub struct Change<'a> {
    session: &'a Session,
    installer: &'static dyn Installer,
    release: ReleaseId,
    keep_on_failure: bool,
    tracker: Option<Tracker>,
    pub deployment: Box<dyn Deployment + 'a>,
}

impl<'a> Change<'a> {
    pub async fn prepare(session: &'a Session, via: Option<Via>, request: Request<'a>) -> Result<Self> {
        let (release, keep_on_failure) = (request.release.clone(), request.options.keep_on_failure);
        if let Some(unfinished) = plans::load(&session.cluster, &release).await? {
            bail!(
                "an uninstall of {release} is unfinished: finish it with `{}`, or give it up with `dunnage recover {}`",
                unfinished.plan.command(),
                release.arguments()
            );
        }
        managed::refuse_to_fight(session, &release).await?;
        let is_tracked = request.options.track;
        let installer = installer::for_deployment(&session.cluster, &release, via).await?;
        if request.package.is_none() && !installer.has(&session.cluster, &release).await? {
            bail!(
                "{}. To install it, name a spec with -f or a chart with --chart",
                list::absence(session, &release).await
            );
        }
        let deployment = installer.prepare(session, request).await?;
        let mut change = Self { session, installer, release, keep_on_failure, tracker: None, deployment };
        change.prepare_tracking(is_tracked).await.context("nothing was changed")?;
        Ok(change)
    }

    pub async fn prepare_tracking(&mut self, is_asked: bool) -> Result<()> {
        self.tracker =
            Tracker::prepare(&self.session.cluster, &self.release, &self.deployment.objects(), is_asked).await?;
        Ok(())
    }

    pub async fn run(mut self) -> Result<Changed> {
        self.deployment.preview().findings.refuse()?;
        let (session, release) = (self.session, self.release.clone());
        let mut began = Began::now(&session.cluster, &*self.deployment)?;
        if self.deployment.needs_namespace() {
            create_namespace(session, &release).await?;
        }
        let work = async {
            began.before.uids = self.deployment.begin().await?;
            let backup = revert::save(session, &release, self.deployment.crds().into_iter()).await?;
            match unless_interrupted(self.apply()).await {
                Ok(()) => Ok(()),
                Err(failure) => {
                    bail!("{failure:#}\n{}", self.clean_up(&failure, began, backup.as_ref()).await.join("\n"))
                }
            }
        };
        lock(session, &release).await?.during(Box::pin(work)).await?;
        let (package, version) = self.deployment.package();
        let ReleaseId { namespace, name } = release;
        Ok(Changed {
            release: name,
            namespace,
            via: self.installer.via(),
            package: package.into(),
            version: version.into(),
        })
    }

    async fn apply(&mut self) -> Result<()> {
        if self.deployment.needs_namespace() {
            // Admission could not be asked before the namespace existed.
            self.deployment.check().await?;
            self.deployment.preview().findings.refuse()?;
        }
        if let Some(tracker) = &self.tracker {
            tracker.apply(self.session).await?;
        }
        self.deployment.apply().await?;
        let crds: Vec<_> = self.deployment.crds().into_iter().map(|change| &change.new).collect();
        track::until_kinds_are_read(&self.session.cluster, &self.release, &crds).await;
        Ok(())
    }

    /// Undoes what it may. Gives a line on each thing that became of the release.
    async fn clean_up(&self, failure: &anyhow::Error, began: Began, backup: Option<&Backup>) -> Vec<String> {
        if let Some(why) = self.reason_to_leave(failure).await {
            return [format!("The release was left as it is{why}.")]
                .into_iter()
                .chain(revert::advice(backup))
                .collect();
        }
        // Before the earlier operator is back, and acts on resources that lack their fields.
        let schemas = self.revert_schemas(backup).await;
        let mut lines = Vec::new();
        if self.deployment.is_upgrade() {
            lines.push(match self.deployment.roll_back().await {
                Ok(Some(revision)) => {
                    format!("The release is back at revision {revision}; what its CRDs gained, they keep.")
                }
                Ok(None) => "The release had failed before this upgrade too, so it was left as it is.".into(),
                Err(error) => format!("{error:#}"),
            });
        } else {
            lines.push(undo::remove(self.session, self.installer, &self.release, began).await);
            lines.extend(self.deployment.put_back().await.err().map(|error| format!("But: {error:#}")));
        }
        [lines, schemas].concat()
    }

    /// How the sentence that says so ends.
    async fn reason_to_leave(&self, failure: &anyhow::Error) -> Option<String> {
        match self.deployment.mark_failed(failure).await {
            Err(error) => Some(format!(", because {error:#}")),
            Ok(false) => Some(", because another client changed it meanwhile".into()),
            Ok(true) if self.keep_on_failure => Some(String::new()),
            Ok(true) if self.deployment.is_upgrade() => {
                self.deployment.obstacle_to_rollback().map(|obstacle| format!(", because {obstacle}"))
            }
            Ok(true) => None,
        }
    }

    async fn revert_schemas(&self, backup: Option<&Backup>) -> Vec<String> {
        let Some(saved) = backup.filter(|_| self.deployment.crds().iter().any(|change| change.is_breaking())) else {
            return Vec::new();
        };
        self.session.say("Putting back the CRDs that had breaking changes");
        let cause = match revert::revert(self.session, &saved.contents, false).await {
            Ok(results) => match results.into_iter().find(Restored::has_failed) {
                Some(failed) => format!("{}: {}", failed.id, failed.reason),
                None => {
                    return vec![
                        "The CRDs that had breaking changes are as they were, with their resources' fields.".into(),
                    ];
                }
            },
            Err(error) => format!("{error:#}"),
        };
        [format!("The breaking changes to CRDs could not be undone ({cause}).")]
            .into_iter()
            .chain(revert::advice(backup))
            .collect()
    }
}

async fn create_namespace(session: &Session, release: &ReleaseId) -> Result<()> {
    let cluster = &session.cluster;
    let metadata = json!({"name": release.namespace, "annotations": {key::CREATED_FOR: release.to_string()}});
    match cluster.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}), false).await {
        Err(error) if error.code != 409 => {
            return Err(error).with_context(|| format!("cannot create the namespace {}", release.namespace));
        }
        _ => {}
    }
    // No pod is admitted, even in a dry run, before this exists.
    let account = ObjectId::core("ServiceAccount", &release.namespace, "default");
    let mut deadline = ProgressDeadline::new(Duration::from_secs(5));
    while cluster.get(&account).await.is_ok_and(|account| account.is_none()) && deadline.wait(1).await {}
    Ok(())
}

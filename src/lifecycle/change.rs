//! What installs, upgrades and rollbacks have in common, whichever installer does them.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{
    ReleaseId, Session, Via,
    crds::CrdChange,
    diff::Difference,
    preflight,
    preflight::Findings,
    removal,
    removal::{Before, Choices, Outcome, Removal, Verdict},
    some_of,
};
use crate::{
    cluster::{Lock, Patience},
    object::kinds::{ObjectId, key},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CrdPolicy {
    /// Create what is absent, upgrade what is the release's, and use another's if it is compatible.
    Auto,
    /// Take the CRDs over, and nothing else.
    Adopt,
    /// Leave CRDs alone.
    Skip,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// What to do with CRDs [default: auto]
    #[arg(long, value_name = "POLICY")]
    pub crds: Option<CrdPolicy>,
    /// Create the namespace if it is missing. An uninstall removes it if nothing else lives there
    #[arg(long)]
    pub create_namespace: bool,
    /// Accept changes to CRDs that may break their users, or another chart. Resources are saved first
    #[arg(long)]
    pub allow_breaking: bool,
    /// Accept that another release of the operator watches the same namespaces
    #[arg(long)]
    pub allow_overlap: bool,
    /// Do not wait for the release to be ready
    #[arg(long)]
    pub no_wait: bool,
    /// Leave a failed release as it is, for debugging
    #[arg(long)]
    pub keep_on_failure: bool,
}

/// What a change would do, and what stands against it.
#[derive(Default)]
pub struct Preview {
    pub findings: Findings,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    pub release: String,
    pub namespace: String,
    pub via: Via,
    pub package: String,
    pub version: String,
}

impl Changed {
    pub fn new(release: ReleaseId, via: Via, package: &str, version: &str) -> Self {
        Self {
            release: release.name,
            namespace: release.namespace,
            via,
            package: package.into(),
            version: version.into(),
        }
    }
}

/// What an install must remember to be undone.
pub struct Began {
    /// By the server's clock, in whole seconds as its timestamps are.
    at: Timestamp,
    /// Those that must outlast it, however young they are.
    pub uids: BTreeSet<String>,
    new_crds: Vec<String>,
    new_namespace: bool,
}

fn namespace_id(release: &ReleaseId) -> ObjectId {
    ObjectId::new("v1", "Namespace", "", &release.namespace)
}

/// Checks that the release has somewhere to go. Says whether its namespace is still to be created.
pub async fn check_ground(
    session: &Session,
    release: &ReleaseId,
    options: &Options,
    findings: &mut Findings,
) -> Result<bool> {
    let cluster = &session.cluster;
    if removal::store::load(cluster, release).await?.is_some() {
        bail!(
            "an uninstall of {release} is unfinished: run `dunnage uninstall {}` first. To give it up, as to let the \
             operator finish its finalizers, delete the {}",
            release.arguments(),
            removal::store::id(release)
        );
    }
    match cluster.get(&namespace_id(release)).await {
        Ok(None) if options.create_namespace => {
            preflight::check_permissions(cluster, &[("create", "", "namespaces", "")], findings).await
        }
        Ok(None) => findings
            .error(format!("the namespace {} does not exist. Create it, or add --create-namespace", release.namespace)),
        Ok(Some(namespace)) if namespace["status"]["phase"] == "Terminating" => {
            bail!("the namespace {} is being deleted: try again once it is gone", release.namespace)
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Creates the namespace if need be, and takes the release's lock.
pub async fn begin<'a>(
    session: &'a Session,
    release: &ReleaseId,
    crds: impl Iterator<Item = &CrdChange>,
    new_namespace: bool,
) -> Result<(Began, Lock<'a>)> {
    let new_crds = crds.filter(|change| change.live.is_none()).map(|change| change.id().name).collect();
    let at = Timestamp::from_second(session.cluster.now().as_second())?;
    let began = Began { at, uids: BTreeSet::new(), new_crds, new_namespace };
    if new_namespace {
        create_namespace(session, release).await?;
    }
    Ok((began, session.lock(release).await?))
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
    let (account, mut patience) =
        (ObjectId::new("v1", "ServiceAccount", &release.namespace, "default"), Patience::new(Duration::from_secs(5)));
    while cluster.get(&account).await.is_ok_and(|account| account.is_none()) && patience.wait(1).await {}
    Ok(())
}

/// Ends with an error when the user presses Ctrl-C, so that the caller can clean up. A second press ends the process.
pub async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        result = work => result,
        Ok(()) = tokio::signal::ctrl_c() => {
            tokio::spawn(async { tokio::signal::ctrl_c().await.map(|()| std::process::exit(130)) });
            Err(anyhow!("interrupted"))
        }
    }
}

/// Removes what a failed install created, and only that. Gives the failure with what became of it.
pub async fn undo(
    session: &Session,
    release: &ReleaseId,
    via: Via,
    began: Began,
    failure: anyhow::Error,
) -> anyhow::Error {
    session.say("Undoing the install");
    let remove = async {
        let mut plan = removal::find(session, release, Some(via))
            .await?
            .unwrap_or_else(|| removal::Plan::new(removal::Footprint::new(release)));
        (plan.footprint.via, plan.unrecorded) = (via, false);
        // If the only records are of an earlier life under this name, nothing has run that could make anything.
        plan.footprint.born = plan.footprint.born.filter(|born| *born >= began.at).or(Some(session.cluster.now()));
        for crd in &began.new_crds {
            plan.footprint.ship(ObjectId::crd(crd), removal::Source::Folder, false);
        }
        let choices = Choices {
            undoing: Some(began.new_crds),
            keep_namespace: !began.new_namespace,
            before: Some(Before { began: began.at, uids: began.uids }),
            ..Choices::default()
        };
        // The chart's delete hooks expect a release that worked, and may delete what was there before.
        let options = removal::Options { no_backup: true, no_hooks: true, ..removal::Options::default() };
        Removal::plan(session, plan, choices, options).await?.run_locked().await
    };
    let advice = format!("run `dunnage uninstall {}`", release.arguments());
    let ending = match remove.await {
        Ok(report) if report.verdict == Verdict::Leaked => {
            format!(
                "These remain: {}; {advice}",
                some_of(report.objects.iter().filter(|line| line.outcome == Outcome::Leaked).map(|line| &line.id))
            )
        }
        Ok(report) if report.verdict == Verdict::Unverified => {
            "What the install created was removed, as far as could be seen".to_owned()
        }
        Ok(_) => "What the install created was removed".to_owned(),
        Err(error) => format!("Undoing it failed too ({error:#}); {advice}"),
    };
    anyhow!("{failure:#}\n{ending}.")
}

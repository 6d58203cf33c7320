//! Removes what a failed install created, and only that.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{plans::Found, uninstall, uninstall::Uninstall};
use crate::{
    cluster::{Cluster, Session},
    installer::{Deployment, Installer},
    object::{
        kinds::{ObjectId, some_of},
        release::ReleaseId,
    },
    ownership::{Before, Choices, Inventory, Outcome, Plan, Report, Source, Verdict},
};

/// What an install must remember to be undone.
pub struct Began {
    pub before: Before,
    new_crds: Vec<String>,
    new_namespace: bool,
}

impl Began {
    pub fn now(cluster: &Cluster, deployment: &dyn Deployment) -> Result<Self> {
        let new_crds = deployment.crds().into_iter().filter(|change| change.live.is_none());
        Ok(Self {
            // In whole seconds, as the server's timestamps are.
            before: Before { began: Timestamp::from_second(cluster.now().as_second())?, uids: BTreeMap::new() },
            new_crds: new_crds.map(|change| change.id().name.into()).collect(),
            new_namespace: deployment.needs_namespace(),
        })
    }
}

/// Call it under the release's lock. Gives a sentence on what became of the install.
pub async fn remove(session: &Session, installer: &'static dyn Installer, release: &ReleaseId, began: Began) -> String {
    session.say("Undoing the install");
    let advice = format!("run `dunnage uninstall {}`", release.arguments());
    let report = match run(session, installer, release, began).await {
        Ok(report) => report,
        Err(error) => return format!("Undoing it failed too ({error:#}); {advice}."),
    };
    match report.verdict {
        Verdict::Leaked => {
            format!("These remain: {}; {advice}.", some_of(report.with(Outcome::Leaked).map(|line| &line.id)))
        }
        Verdict::Unverified => "What the install created was removed, as far as could be seen.".into(),
        Verdict::Clean => "What the install created was removed.".into(),
    }
}

async fn run(
    session: &Session,
    installer: &'static dyn Installer,
    release: &ReleaseId,
    began: Began,
) -> Result<Report> {
    let found = installer.inventory(&session.cluster, release).await?;
    let mut inventory = found.unwrap_or_else(|| Inventory::new(release, installer.conventions()));
    // If the only records are of an earlier life under this name, nothing has run that could make anything.
    let installed_at = inventory.installed_at.filter(|at| *at >= began.before.began);
    inventory.installed_at = installed_at.or(Some(session.cluster.now()));
    began.new_crds.iter().for_each(|crd| inventory.ship(ObjectId::crd(crd), Source::Folder, false));
    let choices = Choices {
        undoing: Some(began.new_crds),
        keep_namespace: !began.new_namespace,
        before: Some(began.before),
        ..Choices::default()
    };
    // The chart's delete hooks expect a release that worked, and may delete what was there before.
    let options = uninstall::Options { no_hooks: true, ..uninstall::Options::default() };
    let found = Found { installer, plan: Plan::new(inventory) };
    Uninstall::plan(session, found, choices, options).await?.removal.run().await
}

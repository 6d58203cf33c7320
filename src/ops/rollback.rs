//! `rollback` and `recover`, which only Helm has, but for giving up an uninstall.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{list, lock, managed, plans, plans::Found, unless_interrupted};
use crate::{
    cluster::{Session, absent_as_none},
    installer,
    installer::helm::{recovery, rollback::Rollback, uninstall},
    object::release::ReleaseId,
    ownership::State,
    stored::{Via, marker},
};

async fn ensure_helm_has(session: &Session, release: &ReleaseId) -> Result<()> {
    for installer in installer::ALL {
        if installer.has(&session.cluster, release).await? {
            let name = installer.conventions().name;
            ensure!(installer.via() == Via::Helm, "{name} installed {release}, and has no rollback");
            return Ok(());
        }
    }
    bail!(list::absence(session, release).await)
}

/// Changes nothing.
pub async fn prepare<'a>(session: &'a Session, release: &ReleaseId, revision: Option<u64>) -> Result<Rollback<'a>> {
    managed::refuse_to_fight(session, release).await?;
    ensure_helm_has(session, release).await?;
    Rollback::prepare(session, release, revision).await
}

pub async fn run(session: &Session, release: &ReleaseId, rollback: Rollback<'_>, no_wait: bool) -> Result<()> {
    rollback.preview.findings.refuse()?;
    lock(session, release).await?.during(unless_interrupted(Box::pin(rollback.run(no_wait)))).await
}

/// Says what it did.
pub async fn recover(session: &Session, release: &ReleaseId, stale_after: Duration, dry_run: bool) -> Result<String> {
    let cluster = &session.cluster;
    let unfinished = plans::load(cluster, release).await?;
    if unfinished.is_some() || uninstall::is_unfinished(cluster, release).await? {
        return give_up_uninstall(session, release, unfinished, dry_run).await;
    }
    ensure_helm_has(session, release).await?;
    let recover = recovery::recover(session, release, stale_after, dry_run);
    if dry_run { recover.await } else { lock(session, release).await?.during(recover).await }
}

async fn give_up_uninstall(
    session: &Session,
    release: &ReleaseId,
    stored: Option<Found>,
    dry_run: bool,
) -> Result<String> {
    let cluster = &session.cluster;
    let installer = stored.as_ref().map_or(installer::of(Via::Helm), |found| found.installer);
    if dry_run {
        return Ok(format!("The uninstall of {release} would be given up."));
    }
    let work = async {
        let is_there = installer.has(cluster, release).await?;
        if is_there && installer.via() == Via::Helm {
            uninstall::give_up(session, release).await?;
        }
        let inventory = stored.as_ref().map(|found| &found.plan.inventory);
        if is_there && [Via::Helm, Via::Manifests].contains(&installer.via()) {
            for id in inventory.map_or_else(|| vec![marker::id(release)], marker::ids) {
                absent_as_none(cluster.patch(&id, &marker::state_patch(State::Active)).await)?;
            }
        }
        if let Some(inventory) = inventory {
            managed::resume(cluster, inventory).await?;
        }
        if let Some(found) = stored.as_ref().filter(|_| !is_there) {
            plans::save_receipt(cluster, &found.plan, installer.via())?;
        }
        plans::remove(cluster, release).await?;
        let is_left = installer.via() == Via::Manifests || inventory.is_some_and(|it| it.records_in.is_some());
        let state = match is_there {
            _ if is_left => "is left as it is",
            true => "is whole again",
            false => "was gone already",
        };
        let advice =
            if stored.is_some() { " `dunnage restore` brings back what it deleted, from its backup." } else { "" };
        Ok(format!("The uninstall was given up, and the release {release} {state}.{advice}"))
    };
    lock(session, release).await?.during(Box::pin(work)).await
}
